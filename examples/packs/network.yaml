# Set eula only if you accept https://aka.ms/MinecraftEULA.
apiVersion: games.example.com/v1alpha1
kind: MinecraftNetwork
metadata:
  name: friends
spec:
  hostname: play.example.com
  version: "1.21.4"
  eula: true
  lobbies: 2
  worlds: [survival, creative]
