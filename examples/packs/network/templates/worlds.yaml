{{- range .Values.worlds }}
---
apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftStatefulSet
metadata:
  name: {{ $.Release.Name }}-{{ . }}
spec:
  template:
    spec:
      {{- include "network.backend" $ | nindent 6 }}
      memory: {{ $.Values.worldMemory | quote }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: {{ $.Values.worldStorage | quote }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $.Release.Name }}-{{ . }}
spec:
  selector:
    minecraft.skerry.dev/server: {{ $.Release.Name }}-{{ . }}-1
  ports: [{port: 25565}]
{{- end }}
