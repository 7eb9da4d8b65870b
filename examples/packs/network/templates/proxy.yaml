apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftDeployment
metadata:
  name: {{ .Release.Name }}-proxy
  annotations:
    # Players leave through the proxy before the servers behind it stop.
    packs.skerry.dev/deletion-priority: "1"
spec:
  replicas: {{ .Values.proxies }}
  hostnames: [{{ .Values.hostname | quote }}]
  template:
    spec:
      type: VELOCITY
      version: latest
      memory: 512Mi
      maxPlayers: 200
      proxyProtocol: true
      # A new world joins the list while the proxies run.
      backends:
        - selector:
            matchLabels:
              {{- include "network.label" . | nindent 14 }}
              games.example.com/role: lobby
          fallback: true
        - selector:
            matchLabels:
              {{- include "network.label" . | nindent 14 }}
      files:
        - path: velocity.toml
          text: {{ dict "motd" .Values.motd | toToml | quote }}
