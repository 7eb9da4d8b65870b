{{/* The server settings of the lobbies and the worlds. */}}
{{- define "network.backend" -}}
type: PAPER
version: {{ .Values.version | quote }}
eula: {{ .Values.eula }}
configurationMode: PAPER_VELOCITY
{{- end }}

{{/* The label by which the proxy selects them. */}}
{{- define "network.label" -}}
games.example.com/network: {{ .Release.Name | quote }}
{{- end }}
