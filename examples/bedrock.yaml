# A fleet for players of both editions. Those of Bedrock Edition get an address from one of the hub's pools, such as pool.yaml.
# Apply it on the cluster that is to run it. Set eula only if you accept https://aka.ms/MinecraftEULA.
apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftDeployment
metadata:
  name: crossplay
spec:
  hostnames: [crossplay.example.com]
  template:
    spec:
      # Geyser joins as the newest Java client. An older version also needs the plugin ViaVersion.
      version: "26.2"
      type: PAPER
      eula: true
      memory: 2Gi
      maxPlayers: 20
      proxyProtocol: true
      bedrock: {}
      properties:
        motd: For both editions
        # Bedrock players cannot sign their chat.
        enforce-secure-profile: "false"
