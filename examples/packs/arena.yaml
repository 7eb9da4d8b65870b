apiVersion: games.example.com/v1alpha1
kind: Arena
metadata:
  name: duels
spec:
  hostname: duels.example.com
  servers: 2
  motd: Duels
