{{/* The name of the gateway's exporter. Without a protocol it goes by the endpoint, as the agent does. */}}
{{- define "otelrdma.gatewayExporter" -}}
{{- $otlp := .Values.otlp -}}
{{- $looksLikeHTTP := regexMatch "^https?://[^/]*(:4318/?$|/.)" $otlp.endpoint -}}
{{- if not $otlp.endpoint -}}
prometheus
{{- else if or (eq (toString $otlp.protocol) "http/protobuf") (and (not $otlp.protocol) $looksLikeHTTP) -}}
otlp_http
{{- else -}}
otlp_grpc
{{- end -}}
{{- end -}}

{{- define "otelrdma.gatewayExporterSettings" -}}
{{- $exporter := include "otelrdma.gatewayExporter" . -}}
{{- if eq $exporter "prometheus" -}}
endpoint: "[${env:POD_IP}]:{{ int .Values.gateway.metricsPort }}"
{{- /* Without their own times, the last values of a dead agent would look fresh until they expire. */}}
send_timestamps: true
metric_expiration: 3m
without_scope_info: true
{{- /* These resource attributes become labels, and so are on the alerts. */}}
resource_constant_labels:
  included: [cluster, node, team]
{{- else if eq $exporter "otlp_http" -}}
endpoint: {{ quote .Values.otlp.endpoint }}
{{- else -}}
{{- /* This exporter insists on a port, where the agent takes gRPC's default. */ -}}
{{- $endpoint := trimSuffix "/" .Values.otlp.endpoint -}}
endpoint: {{ ternary $endpoint (print $endpoint ":443") (regexMatch ":[0-9]+$" $endpoint) | quote }}
tls:
  insecure: {{ hasPrefix "http://" $endpoint }}
{{- end -}}
{{- end -}}

{{/* The agents have put the names of nodes and pods on everything, so the gateway adds nothing and needs no API access. */}}
{{- define "otelrdma.gatewayConfig" -}}
{{- $exporter := include "otelrdma.gatewayExporter" . -}}
{{- $settings := include "otelrdma.gatewayExporterSettings" . | fromYaml -}}
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: "[${env:POD_IP}]:{{ int .Values.gateway.otlpPort }}"
        keepalive:
          server_parameters:
            max_connection_age: 10m # This makes agents spread out over new gateways.
processors:
  memory_limiter:
    check_interval: 1s
    limit_percentage: 80
    spike_limit_percentage: 20
  batch:
    send_batch_size: 2000
    send_batch_max_size: 2000 # This keeps a request under 4 MiB.
exporters:
  {{ $exporter }}:
    {{- mergeOverwrite $settings (.Values.gateway.exporter | default dict) | toYaml | nindent 4 }}
service:
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, batch]
      exporters: [{{ $exporter }}]
{{- end -}}
