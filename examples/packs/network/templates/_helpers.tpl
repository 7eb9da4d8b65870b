{{/* The server settings of the lobbies and the worlds. */}}
{{- define "network.backend" -}}
type: PAPER
version: {{ .Values.version | quote }}
eula: {{ .Values.eula }}
configurationMode: PAPER_VELOCITY
{{- end }}

{{- define "network.velocity" -}}
{{- $servers := dict "lobby" (printf "%s-lobby:25565" .Release.Name) "try" (list "lobby") }}
{{- range .Values.worlds }}
{{- $_ := set $servers . (printf "%s-%s:25565" $.Release.Name .) }}
{{- end }}
{{- dict "motd" .Values.motd "servers" $servers | toToml }}
{{- end }}
