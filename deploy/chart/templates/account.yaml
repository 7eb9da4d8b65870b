{{- if eq .Release.Namespace "skerry-system" }}
{{- fail "Skerry makes and removes skerry-system itself: install the chart in another namespace, such as skerry-installer" }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-installer
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Name }}-installer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}-installer, namespace: {{ .Release.Namespace | quote }}}
