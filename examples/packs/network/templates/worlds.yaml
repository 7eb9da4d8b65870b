{{- range .Values.worlds }}
---
apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftStatefulSet
metadata:
  name: {{ $.Release.Name }}-{{ . }}
  labels:
    {{- include "network.label" $ | nindent 4 }}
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
{{- end }}
