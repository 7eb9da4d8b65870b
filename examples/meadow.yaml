# A small lasting world for trying moves in the lab. Apply this on the hub, after lobby.yaml, which federates its namespace.
apiVersion: types.kubefed.io/v1beta1
kind: FederatedMinecraftServer
metadata:
  name: meadow
  namespace: games
spec:
  # Name another cluster here, and the world moves there.
  placement:
    clusters:
      - name: edge-1
  template:
    spec:
      hostnames: [meadow.localhost]
      storage:
        size: 1Gi
      drainSettle: 2s
      template:
        spec:
          containers:
            - name: game
              image: skerry-lobby
              imagePullPolicy: IfNotPresent
