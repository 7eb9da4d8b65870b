apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-proxy
data:
  velocity.toml: {{ include "network.velocity" . | quote }}
---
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
      template:
        metadata:
          annotations:
            # A new world rolls the proxies out, which waits for their players.
            games.example.com/config: {{ include "network.velocity" . | sha256sum | quote }}
        spec:
          containers:
            - name: proxy
              volumeMounts:
                - {name: config, mountPath: /config}
          volumes:
            - name: config
              configMap:
                name: {{ .Release.Name }}-proxy
