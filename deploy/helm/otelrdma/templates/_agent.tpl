{{- define "otelrdma.agentArgs" -}}
- run
{{- if eq (include "otelrdma.scraped" .) "agent" }}
{{- /* This is the node's address, and the one that Prometheus and the kubelet call. The brackets are for IPv6. */}}
- "--listen=[$(POD_IP)]:{{ int .Values.port }}"
{{- else }}
- --listen=127.0.0.1:{{ int .Values.port }}
{{- end }}
{{- /* This is a flag, so that a top run by "kubectl exec" reads everything at once. */}}
{{- with .Values.slowInterval }}
- --slow-interval={{ . }}
{{- end }}
{{- if .Values.webConfig.secretName }}
{{- if eq (include "otelrdma.scraped" .) "gateway" }}
{{- fail "webConfig protects the agents' port, but Prometheus would scrape the gateway; protect that with a NetworkPolicy, or with tls in gateway.exporter" }}
{{- end }}
- {{ printf "--web-config-file=/etc/otelrdma/web/%s" .Values.webConfig.key | quote }}
{{- end }}
{{- range .Values.extraArgs }}
- {{ include "otelrdma.text" . | quote }}
{{- end }}
{{- end -}}

{{/* What is read and expected is in variables and not in flags, so that a command run by "kubectl exec" has it too. */}}
{{- define "otelrdma.agentEnv" -}}
{{- $env := dict "OTELRDMA_NODE_NAME" (dict "valueFrom" (dict "fieldRef" (dict "fieldPath" "spec.nodeName"))) -}}
{{- if eq (include "otelrdma.scraped" .) "agent" -}}
{{- $_ := set $env "POD_IP" (dict "valueFrom" (dict "fieldRef" (dict "fieldPath" "status.podIP"))) -}}
{{- else -}}
{{- $_ := set $env "OTEL_METRIC_EXPORT_INTERVAL" (mul .Values.intervalSeconds 1000) -}}
{{- end -}}
{{- if .Values.gateway.enabled -}}
{{- $service := printf "%s-gateway.%s.svc" (include "otelrdma.name" .) .Release.Namespace -}}
{{- $_ := set $env "OTEL_EXPORTER_OTLP_ENDPOINT" (printf "http://%s:%d" $service (int .Values.gateway.otlpPort)) -}}
{{- $_ := set $env "OTEL_EXPORTER_OTLP_PROTOCOL" "grpc" -}}
{{- else if .Values.otlp.endpoint -}}
{{- $_ := set $env "OTEL_EXPORTER_OTLP_ENDPOINT" .Values.otlp.endpoint -}}
{{- with .Values.otlp.protocol -}}
{{- $_ := set $env "OTEL_EXPORTER_OTLP_PROTOCOL" . -}}
{{- end -}}
{{- end -}}
{{- if .Values.owners -}}
{{- $env = merge $env (dict "OTELRDMA_ROOT" "/host" "OTELRDMA_OWNERS" true "OTELRDMA_EBPF" true) -}}
{{- end -}}
{{- if .Values.optics -}}
{{- $_ := set $env "OTELRDMA_OPTICS" true -}}
{{- end -}}
{{- if or .Values.neighbors.ethernet .Values.neighbors.infiniband -}}
{{- $_ := set $env "OTELRDMA_NEIGHBORS" true -}}
{{- end -}}
{{- with .Values.peaks -}}
{{- $_ := set $env "OTELRDMA_PEAKS" . -}}
{{- end -}}
{{- with .Values.expected.ports -}}
{{- $_ := set $env "OTELRDMA_EXPECTED_PORTS" . -}}
{{- end -}}
{{- with .Values.expected.speed -}}
{{- $speed := include "otelrdma.text" . -}}
{{- if regexMatch "^[0-9]{1,9}$" $speed -}}
{{- fail (printf "expected.speed is %s bits a second, which no port has; write it with a unit, as in 400G" $speed) -}}
{{- end -}}
{{- $_ := set $env "OTELRDMA_EXPECTED_SPEED" $speed -}}
{{- end -}}
{{- with .Values.expected.firmware -}}
{{- $globs := list -}}
{{- range ternary . (list .) (kindIs "slice" .) -}}
{{- $globs = append $globs (include "otelrdma.text" .) -}}
{{- end -}}
{{- $_ := set $env "OTELRDMA_EXPECTED_FIRMWARE" (join "," $globs) -}}
{{- end -}}
{{- range $name, $value := .Values.extraEnv -}}
{{- $_ := set $env $name $value -}}
{{- end -}}
{{- include "otelrdma.env" $env -}}
{{- end -}}

{{/* /healthz reads no device. Behind a web configuration it may need a password or a certificate, which the kubelet lacks. */}}
{{- define "otelrdma.agentProbe" -}}
{{- $target := dict "port" (int .Values.port) -}}
{{- if ne (include "otelrdma.scraped" .) "agent" -}}
{{- $_ := set $target "host" "127.0.0.1" -}}
{{- end -}}
{{- if .Values.webConfig.secretName -}}
tcpSocket: {{ toJson $target }}
{{- else -}}
httpGet: {{ set $target "path" "/healthz" | toJson }}
{{- end }}
timeoutSeconds: 5
{{- end -}}

{{/* Kubernetes gives capabilities only to a container's root, so whatever needs one needs that user too. */}}
{{- define "otelrdma.agentSecurityContext" -}}
{{- $capabilities := list -}}
{{- if .Values.owners -}}
{{- /* SYS_PTRACE finds the pods' network namespaces. SYS_ADMIN enters them, and loads eBPF. */ -}}
{{- $capabilities = list "SYS_PTRACE" "SYS_ADMIN" -}}
{{- end -}}
{{- if .Values.optics -}}
{{- $capabilities = append $capabilities "NET_ADMIN" -}}
{{- end -}}
{{- if .Values.neighbors.ethernet -}}
{{- $capabilities = append $capabilities "NET_RAW" -}}
{{- end -}}
readOnlyRootFilesystem: true
{{- if .Values.neighbors.infiniband }}
runAsUser: 0
privileged: true
{{- else }}
{{- if $capabilities }}
runAsUser: 0
{{- else }}
runAsNonRoot: true
runAsUser: 65534
runAsGroup: 65534
{{- end }}
capabilities:
  drop: [ALL]
  {{- with $capabilities }}
  add: {{ toJson . }}
  {{- end }}
seccompProfile:
  type: RuntimeDefault
{{- if .Values.owners }}
{{- /* The default profile forbids the use of both of its capabilities. */}}
appArmorProfile:
  type: Unconfined
{{- else }}
allowPrivilegeEscalation: false
{{- end }}
{{- end }}
{{- end -}}

{{/* The host's directories that the agent needs below its root, as a list of names and paths. */}}
{{- define "otelrdma.hostPaths" -}}
{{- if .Values.owners }}
- {name: sys, path: /sys}
- {name: proc, path: /proc}
{{- /* The names of pods and containers are in the names of their logs. No log is opened. */}}
- {name: pod-logs, path: /var/log/pods}
- {name: container-logs, path: /var/log/containers}
{{- end }}
{{- if .Values.neighbors.infiniband }}
- {name: devices, path: /dev/infiniband}
{{- end }}
{{- end -}}
