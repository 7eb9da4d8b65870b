kind:
  group: games.example.com
  name: Arena
  schema:
    required: [hostname]
    properties:
      hostname: {type: string}
      servers: {type: integer, minimum: 0, maximum: 10, default: 1}
      motd: {type: string, default: An arena}
kustomize:
  overlays:
    - kind: MinecraftDeployment
      name: arena
      bindings:
        - {from: spec.servers, to: spec.replicas}
        - from: spec.hostname
          to: spec.hostnames[0]
        - from: spec.motd
          to: spec.template.spec.template.spec.containers[0].env[name=MOTD].value
statusFields:
  - name: players
    from: {kind: MinecraftDeployment}
    path: status.playerCount
    column: integer
