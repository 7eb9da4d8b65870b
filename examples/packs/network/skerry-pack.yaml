kind:
  group: games.example.com
  name: MinecraftNetwork
  shortNames: [mcnet]
statusFields:
  - name: players
    from: {kind: MinecraftDeployment, name: "*-proxy"}
    path: status.playerCount
    column: integer
