# A Velocity proxy in front of a lobby fleet and a lasting world. Skerry generates the forwarding secret,
# and lists the servers as "lobby" and "world-1". Set eula only if you accept https://aka.ms/MinecraftEULA.
apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftDeployment
metadata:
  name: proxy
spec:
  replicas: 2
  hostnames: [network.example.com]
  template:
    spec:
      type: VELOCITY
      version: latest
      memory: 512Mi
      maxPlayers: 200
      # The router passes on each player's own address.
      proxyProtocol: true
      backends:
        # Players arrive here, and come back here if their server stops.
        - selector:
            matchLabels: {network: main, role: lobby}
          fallback: true
        - selector:
            matchLabels: {network: main}
      files:
        - path: velocity.toml
          text: |
            motd = "<green>Our network"
---
apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftDeployment
metadata:
  name: lobby
  labels: {network: main, role: lobby}
spec:
  replicas: 2
  template:
    spec:
      version: "1.21.4"
      type: PAPER
      eula: true
      configurationMode: PAPER_VELOCITY
---
apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftStatefulSet
metadata:
  name: world
  labels: {network: main}
spec:
  template:
    spec:
      version: "1.21.4"
      type: PAPER
      eula: true
      memory: 4Gi
      configurationMode: PAPER_VELOCITY
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
