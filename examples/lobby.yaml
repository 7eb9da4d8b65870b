# Two lobby servers on every edge. Apply this on the hub.
apiVersion: v1
kind: Namespace
metadata:
  name: games
---
# Objects in a namespace go only to the clusters that the namespace goes to.
apiVersion: types.kubefed.io/v1beta1
kind: FederatedNamespace
metadata:
  name: games
  namespace: games
spec:
  placement:
    clusterSelector: {}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedMinecraftDeployment
metadata:
  name: lobby
  namespace: games
spec:
  placement:
    clusterSelector:
      matchLabels:
        fleet.skerry.dev/role: edge
  template:
    spec:
      replicas: 2
      # What players type as the server address.
      hostnames: [localhost, 127.0.0.1, lobby.example.com]
      template:
        spec:
          maxPlayers: 20
          template:
            spec:
              containers:
                - name: lobby
                  image: skerry-lobby
                  imagePullPolicy: IfNotPresent
                  env:
                    - name: MOTD
                      value: Welcome to Skerry
