apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftDeployment
metadata:
  name: {{ .Release.Name }}-lobby
spec:
  replicas: {{ .Values.lobbies }}
  template:
    spec:
      {{- include "network.backend" . | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-lobby
spec:
  selector:
    minecraft.skerry.dev/deployment: {{ .Release.Name }}-lobby
    minecraft.skerry.dev/open: "true"
  ports: [{port: 25565}]
