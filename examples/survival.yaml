# One lasting world that sleeps when nobody plays, and is backed up every night.
# Apply it on the cluster that is to run it. Set eula only if you accept https://aka.ms/MinecraftEULA.
apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftServer
metadata:
  name: survival
spec:
  version: "1.21.4"
  type: PAPER
  eula: true
  memory: 4Gi
  maxPlayers: 10
  properties:
    difficulty: hard
    motd: Our world
  storage:
    size: 20Gi
  hostnames: [survival.example.com]
  sleep:
    idleTimeout: 15m
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: backups
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 50Gi
---
apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftBackup
metadata:
  name: survival-nightly
spec:
  server: survival
  schedule: "0 4 * * *"
  timeZone: Europe/Oslo
  keep: 7
  storage:
    volume:
      claimName: backups
