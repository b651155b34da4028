{{- if .Values.gateway.enabled }}
{{- $gateway := .Values.gateway }}
{{- $name := printf "%s-gateway" (include "otelrdma.name" .) }}
{{- $labels := include "otelrdma.labels" (list . (dict "app.kubernetes.io/name" "otelrdma-gateway")) }}
{{- $config := include "otelrdma.gatewayConfig" . }}
{{- $isScraped := eq (include "otelrdma.scraped" .) "gateway" }}
{{- if and $isScraped (gt (int $gateway.replicas) 1) }}
{{- fail "gateway.replicas must be 1 without otlp.endpoint: an agent that moved to another replica would be scraped from both" }}
{{- end }}
{{- if and $isScraped (eq (int $gateway.otlpPort) (int $gateway.metricsPort)) }}
{{- fail "gateway.otlpPort and gateway.metricsPort must differ" }}
{{- end }}
{{- $env := dict "POD_IP" (dict "valueFrom" (dict "fieldRef" (dict "fieldPath" "status.podIP"))) }}
{{- range $variable, $value := $gateway.extraEnv }}
{{- $_ := set $env $variable $value }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- $labels | nindent 4 }}
data:
  config.yaml: |
    {{- $config | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  selector:
    {{- include "otelrdma.gatewaySelector" . | nindent 4 }}
  ports:
    - {name: otlp, port: {{ int $gateway.otlpPort }}, targetPort: otlp, protocol: TCP, appProtocol: grpc}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  replicas: {{ int $gateway.replicas }}
  # Even during an upgrade, there is only one of those that are scraped.
  strategy:
    type: RollingUpdate
    rollingUpdate: {{ ternary "{maxSurge: 0, maxUnavailable: 1}" "{maxSurge: 1, maxUnavailable: 0}" $isScraped }}
  selector:
    matchLabels:
      {{- include "otelrdma.gatewaySelector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "otelrdma.gatewaySelector" . | nindent 8 }}
      annotations:
        # The Collector reads its configuration once, so a change has to bring new pods.
        checksum/config: {{ sha256sum $config | quote }}
        {{- if and $isScraped (not (include "otelrdma.hasPodMonitor" .)) }}
        prometheus.io/scrape: "true"
        prometheus.io/port: "{{ int $gateway.metricsPort }}"
        {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- with $gateway.nodeSelector }}
      nodeSelector:
        {{- include "otelrdma.textMap" . | nindent 8 }}
      {{- end }}
      {{- range $key, $value := merge (pick $gateway "affinity" "tolerations") (pick .Values "imagePullSecrets") }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: collector
          image: {{ include "otelrdma.image" (list $gateway.image.repository $gateway.image.tag) | quote }}
          imagePullPolicy: {{ $gateway.image.pullPolicy }}
          args: [--config=/etc/gateway/config.yaml]
          env:
            {{- include "otelrdma.env" $env | nindent 12 }}
          ports:
            - {name: otlp, containerPort: {{ int $gateway.otlpPort }}, protocol: TCP}
            {{- if $isScraped }}
            - {name: metrics, containerPort: {{ int $gateway.metricsPort }}, protocol: TCP}
            {{- end }}
          readinessProbe:
            tcpSocket: {port: {{ int $gateway.otlpPort }}}
          {{- with $gateway.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            runAsGroup: 65534
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - {name: config, mountPath: /etc/gateway, readOnly: true}
            {{- with $gateway.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        {{- with $gateway.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
