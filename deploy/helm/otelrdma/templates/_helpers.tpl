{{/* The name of the release's objects. It leaves room for "-gateway" in the 63 characters that a Service's name may have. */}}
{{- define "otelrdma.name" -}}
{{- $name := ternary .Release.Name (printf "%s-otelrdma" .Release.Name) (contains "otelrdma" .Release.Name) -}}
{{- $name | replace "." "-" | trunc 55 | trimSuffix "-" -}}
{{- end -}}

{{- define "otelrdma.agentSelector" -}}
app.kubernetes.io/name: otelrdma
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end -}}

{{- define "otelrdma.gatewaySelector" -}}
app.kubernetes.io/name: otelrdma-gateway
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end -}}

{{/* The labels of an object. It takes a list of the chart's context and the user's labels, which go before ours. */}}
{{- define "otelrdma.labels" -}}
{{- $root := first . -}}
{{- $own := dict
  "app.kubernetes.io/part-of" "otelrdma"
  "app.kubernetes.io/instance" $root.Release.Name
  "app.kubernetes.io/version" $root.Chart.AppVersion
  "app.kubernetes.io/managed-by" $root.Release.Service
-}}
{{- include "otelrdma.textMap" (mergeOverwrite $own (last . | default dict)) -}}
{{- end -}}

{{/*
A value as the text that was typed. YAML and --set make numbers of some, and Go would print 20260101 as 2.0260101e+07.
One with a fraction is refused, because 1.10 has already become 1.1 here.
*/}}
{{- define "otelrdma.text" -}}
{{- if not (kindIs "float64" .) -}}
{{- toString . -}}
{{- else if eq . (floor .) -}}
{{- int64 . -}}
{{- else -}}
{{- fail (printf "the value %v was read as a number, which may have cost it a digit; put it in quotation marks" .) -}}
{{- end -}}
{{- end -}}

{{/* A map whose values Kubernetes takes only as strings. */}}
{{- define "otelrdma.textMap" -}}
{{- $texts := dict -}}
{{- range $key, $value := . -}}
{{- $_ := set $texts $key (include "otelrdma.text" $value) -}}
{{- end -}}
{{- toYaml $texts -}}
{{- end -}}

{{/* An image's name, from a list of its repository and its tag. Either may hold a digest. */}}
{{- define "otelrdma.image" -}}
{{- $repository := first . -}}
{{- $tag := include "otelrdma.text" (last .) -}}
{{- if contains "@" $repository -}}
{{- $repository -}}
{{- else -}}
{{- print $repository (ternary "@" ":" (hasPrefix "sha256:" $tag)) $tag -}}
{{- end -}}
{{- end -}}

{{/* A container's env, from a map in the form of extraEnv. */}}
{{- define "otelrdma.env" -}}
{{- $variables := list -}}
{{- range $name, $value := . -}}
{{- if kindIs "map" $value -}}
{{- $variables = append $variables (dict "name" $name "valueFrom" $value.valueFrom) -}}
{{- else -}}
{{- $variables = append $variables (dict "name" $name "value" (include "otelrdma.text" $value)) -}}
{{- end -}}
{{- end -}}
{{- toYaml $variables -}}
{{- end -}}

{{/* What Prometheus scrapes: "agent", "gateway", or nothing. */}}
{{- define "otelrdma.scraped" -}}
{{- if not .Values.otlp.endpoint -}}
{{- ternary "gateway" "agent" .Values.gateway.enabled -}}
{{- end -}}
{{- end -}}

{{/* Not empty if an object of the Prometheus Operator is wanted. It takes a list of the context, the kind and its "enabled". */}}
{{- define "otelrdma.wants" -}}
{{- $isKnown := (first .).Capabilities.APIVersions.Has (printf "monitoring.coreos.com/v1/%s" (index . 1)) -}}
{{- $enabled := toString (last .) -}}
{{- if or (eq $enabled "true") (and (eq $enabled "auto") $isKnown) -}}
true
{{- end -}}
{{- end -}}

{{- define "otelrdma.hasPodMonitor" -}}
{{- if include "otelrdma.scraped" . -}}
{{- include "otelrdma.wants" (list . "PodMonitor" .Values.podMonitor.enabled) -}}
{{- end -}}
{{- end -}}

{{- define "otelrdma.hasPrometheusRule" -}}
{{- include "otelrdma.wants" (list . "PrometheusRule" .Values.prometheusRule.enabled) -}}
{{- end -}}
