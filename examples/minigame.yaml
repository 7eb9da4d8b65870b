# A pool of spare arenas. A matchmaker creates a claim for each match, and deletes it afterwards.
# Set eula only if you accept https://aka.ms/MinecraftEULA.
apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftDeployment
metadata:
  name: arena
spec:
  template:
    spec:
      version: "1.21.4"
      type: PAPER
      eula: true
      memory: 1Gi
      maxPlayers: 8
      properties:
        gamemode: adventure
      drainTimeout: 30m
---
apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftServerAutoscaler
metadata:
  name: arena
spec:
  targetDeployment: arena
  type: SERVER
  buffer: 2
  maxReplicas: 20
  schedules:
    - name: weekend-evenings
      start: "0 17 * * FRI,SAT"
      duration: 7h
      timeZone: Europe/Oslo
      buffer: 6
---
apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftServerClaim
metadata:
  name: match-1
spec:
  deployment: arena
  hostnames: [match-1.example.com]
