apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftDeployment
metadata:
  name: {{ .Release.Name }}-lobby
  labels:
    {{- include "network.label" . | nindent 4 }}
    games.example.com/role: lobby
spec:
  replicas: {{ .Values.lobbies }}
  template:
    spec:
      {{- include "network.backend" . | nindent 6 }}
