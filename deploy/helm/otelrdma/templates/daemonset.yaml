{{- $mounts := list }}
{{- $volumes := list }}
{{- $root := ternary "/host" "" .Values.owners }}
{{- range include "otelrdma.hostPaths" . | fromYamlArray }}
{{- $mounts = append $mounts (dict "name" .name "mountPath" (print $root .path) "readOnly" true) }}
{{- $volumes = append $volumes (dict "name" .name "hostPath" (dict "path" .path)) }}
{{- end }}
{{- with .Values.webConfig.secretName }}
{{- $mounts = append $mounts (dict "name" "web-config" "mountPath" "/etc/otelrdma/web" "readOnly" true) }}
{{- $volumes = append $volumes (dict "name" "web-config" "secret" (dict "secretName" .)) }}
{{- end }}

{{- /* A Prometheus without the operator commonly finds its targets by these. */}}
{{- $annotations := dict }}
{{- if and (eq (include "otelrdma.scraped" .) "agent") (not (include "otelrdma.hasPodMonitor" .)) }}
{{- $annotations = dict "prometheus.io/scrape" true "prometheus.io/port" .Values.port }}
{{- if .Values.webConfig.secretName }}
{{- $_ := set $annotations "prometheus.io/scheme" .Values.webConfig.scrape.scheme }}
{{- end }}
{{- end }}
{{- range $key, $value := .Values.podAnnotations }}
{{- $_ := set $annotations $key $value }}
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "otelrdma.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "otelrdma.labels" (list . (dict "app.kubernetes.io/name" "otelrdma")) | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "otelrdma.agentSelector" . | nindent 6 }}
  {{- with .Values.updateStrategy }}
  updateStrategy:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  template:
    metadata:
      labels:
        {{- include "otelrdma.textMap" (merge (include "otelrdma.agentSelector" . | fromYaml) (.Values.podLabels | default dict)) | nindent 8 }}
      {{- with $annotations }}
      annotations:
        {{- include "otelrdma.textMap" . | nindent 8 }}
      {{- end }}
    spec:
      # Port counters, netdevs, RDS and SDP all belong to the host's network namespace.
      hostNetwork: true
      {{- if .Values.owners }}
      # Netlink names only the processes that are in the agent's own PID namespace.
      hostPID: true
      {{- end }}
      dnsPolicy: ClusterFirstWithHostNet
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- with .Values.nodeSelector }}
      nodeSelector:
        {{- include "otelrdma.textMap" . | nindent 8 }}
      {{- end }}
      {{- range $key, $value := pick .Values "affinity" "imagePullSecrets" "priorityClassName" "serviceAccountName" "tolerations" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: otelrdma
          image: {{ include "otelrdma.image" (list .Values.image.repository (.Values.image.tag | default .Chart.AppVersion)) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            {{- include "otelrdma.agentArgs" . | nindent 12 }}
          env:
            {{- include "otelrdma.agentEnv" . | nindent 12 }}
          {{- if eq (include "otelrdma.scraped" .) "agent" }}
          ports:
            - {name: metrics, containerPort: {{ int .Values.port }}, protocol: TCP}
          {{- end }}
          livenessProbe:
            {{- include "otelrdma.agentProbe" . | nindent 12 }}
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            {{- include "otelrdma.agentSecurityContext" . | nindent 12 }}
          {{- with concat $mounts (.Values.extraVolumeMounts | default list) }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with concat $volumes (.Values.extraVolumes | default list) }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
