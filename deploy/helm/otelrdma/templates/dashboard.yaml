{{- if .Values.dashboard.enabled }}
{{- $dashboard := .Files.Get "files/dashboard.json" }}
{{- if not (hasPrefix "{" $dashboard) }}
{{- fail "files/dashboard.json is missing. It is a link to deploy/grafana/dashboard.json, so copy the chart with 'helm package'" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "otelrdma.name" . }}-dashboard
  namespace: {{ .Values.dashboard.namespace | default .Release.Namespace | quote }}
  labels:
    {{- include "otelrdma.labels" (list . .Values.dashboard.labels) | nindent 4 }}
  {{- with .Values.dashboard.annotations }}
  annotations:
    {{- include "otelrdma.textMap" . | nindent 4 }}
  {{- end }}
data:
  # The sidecar puts the dashboards of all charts into one directory, under their keys.
  otelrdma.json: {{ toJson $dashboard }}
{{- end }}
