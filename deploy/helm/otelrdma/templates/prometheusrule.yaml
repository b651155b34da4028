{{- if include "otelrdma.hasPrometheusRule" . }}
{{- /* The file is only parsed and never run as a template, so Prometheus's own templates in it stay as they are. */}}
{{- $shipped := .Files.Get "files/rules.yaml" | fromYaml }}
{{- if not (hasKey $shipped "groups") }}
{{- fail "files/rules.yaml is missing. It is a link to deploy/prometheus/rules.yaml, so copy the chart with 'helm package'" }}
{{- end }}
{{- $disabled := .Values.prometheusRule.disabledAlerts | default list }}
{{- $disabled = ternary $disabled (list $disabled) (kindIs "slice" $disabled) }}
{{- $runbook := .Values.prometheusRule.runbookURL }}
{{- $alerts := list }}
{{- $groups := list }}
{{- range $group := $shipped.groups }}
  {{- $rules := list }}
  {{- range $rule := $group.rules }}
    {{- with $rule.alert }}
      {{- $alerts = append $alerts . }}
    {{- end }}
    {{- $url := dig "annotations" "runbook_url" "" $rule }}
    {{- if and $runbook $url }}
      {{- $_ := set $rule.annotations "runbook_url" (printf "%s#%s" $runbook (splitList "#" $url | last)) }}
    {{- end }}
    {{- if not (has $rule.alert $disabled) }}
      {{- $rules = append $rules $rule }}
    {{- end }}
  {{- end }}
  {{- if $rules }}
    {{- $groups = append $groups (set $group "rules" $rules) }}
  {{- end }}
{{- end }}
{{- range $disabled }}
  {{- if not (has . $alerts) }}
    {{- fail (printf "prometheusRule.disabledAlerts has %q, which is not one of %s" . (uniq $alerts | sortAlpha | join ", ")) }}
  {{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "otelrdma.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "otelrdma.labels" (list . .Values.prometheusRule.labels) | nindent 4 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
