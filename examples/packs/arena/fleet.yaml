apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftDeployment
metadata:
  name: arena
spec:
  replicas: 1
  template:
    spec:
      template:
        spec:
          containers:
            - name: game
              # The lab's own small server.
              image: skerry-lobby
