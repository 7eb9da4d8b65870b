# A network over two edges: a Velocity proxy and a lobby on edge-1, and a world on edge-2 that sleeps until a player
# types "/server survival-1". Apply this on the hub. Set eula only if you accept https://aka.ms/MinecraftEULA.
apiVersion: v1
kind: Namespace
metadata:
  name: network
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedNamespace
metadata:
  name: network
  namespace: network
spec:
  placement:
    clusterSelector: {}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedMinecraftDeployment
metadata:
  name: proxy
  namespace: network
spec:
  placement:
    clusters: [{name: edge-1}]
  template:
    spec:
      hostnames: [network.example.com, survival.network.example.com]
      template:
        spec:
          type: VELOCITY
          version: latest
          memory: 512Mi
          maxPlayers: 200
          # The router passes on each player's own address.
          proxyProtocol: true
          backends:
            - selector:
                matchLabels: {network: main, role: lobby}
              fallback: true
            - selector:
                matchLabels: {network: main, role: survival}
              forcedHosts: [survival.network.example.com]
            - selector:
                matchLabels: {network: main}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedMinecraftDeployment
metadata:
  name: lobby
  namespace: network
spec:
  placement:
    clusters: [{name: edge-1}]
  template:
    metadata:
      labels: {network: main, role: lobby}
    spec:
      template:
        spec:
          version: "1.21.4"
          type: PAPER
          eula: true
          configurationMode: PAPER_VELOCITY
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedMinecraftStatefulSet
metadata:
  name: survival
  namespace: network
spec:
  placement:
    clusters: [{name: edge-2}]
  template:
    metadata:
      labels: {network: main, role: survival}
    spec:
      sleep:
        idleTimeout: 15m
      template:
        spec:
          version: "1.21.4"
          type: PAPER
          eula: true
          memory: 2Gi
          configurationMode: PAPER_VELOCITY
      volumeClaimTemplates:
        - metadata: {name: data}
          spec:
            accessModes: [ReadWriteOnce]
            resources:
              requests: {storage: 5Gi}
