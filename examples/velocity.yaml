# A Velocity proxy in front of a lobby fleet and a lasting world. Skerry generates the forwarding secret.
# Set eula only if you accept https://aka.ms/MinecraftEULA.
apiVersion: v1
kind: ConfigMap
metadata:
  name: velocity
data:
  velocity.toml: |
    motd = "<green>Our network"

    [servers]
    lobby = "lobby:25565"
    world = "world:25565"
    try = ["lobby"]
---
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
      template:
        spec:
          containers:
            - name: proxy
              volumeMounts:
                - {name: config, mountPath: /config}
          volumes:
            - name: config
              configMap: {name: velocity}
---
apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftDeployment
metadata:
  name: lobby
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
---
apiVersion: v1
kind: Service
metadata:
  name: lobby
spec:
  selector:
    minecraft.skerry.dev/deployment: lobby
    # Leaves out servers that are draining or in game.
    minecraft.skerry.dev/open: "true"
  ports: [{port: 25565}]
---
apiVersion: v1
kind: Service
metadata:
  name: world
spec:
  selector:
    minecraft.skerry.dev/server: world-1
  ports: [{port: 25565}]
