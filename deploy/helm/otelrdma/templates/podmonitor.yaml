{{- if include "otelrdma.hasPodMonitor" . }}
{{- $isGateway := .Values.gateway.enabled }}
{{- $relabelings := .Values.podMonitor.relabelings | default list }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "otelrdma.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "otelrdma.labels" (list . .Values.podMonitor.labels) | nindent 4 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include (ternary "otelrdma.gatewaySelector" "otelrdma.agentSelector" $isGateway) . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      {{- if $isGateway }}
      {{- /* A scrape can just miss an export, and the alerts need a sample a minute. */}}
      interval: {{ min .Values.intervalSeconds 30 }}s
      # Each series has the job and the instance of its agent.
      honorLabels: true
      honorTimestamps: true
      {{- else }}
      interval: {{ int .Values.intervalSeconds }}s
      {{- /* The alerts and the dashboard take the instance for the host. */}}
      {{- $relabelings = prepend $relabelings (dict "action" "replace" "sourceLabels" (list "__meta_kubernetes_pod_node_name") "targetLabel" "instance") }}
      {{- if .Values.webConfig.secretName }}
      {{- range $key, $value := .Values.webConfig.scrape }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- end }}
      {{- end }}
      {{- with $relabelings }}
      relabelings:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.podMonitor.metricRelabelings }}
      metricRelabelings:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
