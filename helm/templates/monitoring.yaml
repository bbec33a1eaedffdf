{{- $name := include "sidecar.name" . }}
{{- $monitoring := .Values.monitoring }}

{{- if $monitoring.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "sidecar.metadata" (list . $name $monitoring.labels) }}
spec:
  {{- if $monitoring.podMonitor.allReleases }}
  namespaceSelector: {any: true}
  selector:
    matchExpressions:
      - {key: {{ include "sidecar.podLabels" . | fromYaml | keys | first }}, operator: Exists}
  {{- else }}
  selector:
    matchLabels:
      {{- include "sidecar.podLabels" . | nindent 6 }}
  {{- end }}
  podMetricsEndpoints:
    - port: sidecar-ops
      interval: {{ $monitoring.podMonitor.intervalSeconds }}s
{{- end }}

{{- if $monitoring.rules.enabled }}
{{- $rules := .Files.Get "files/rules.yaml" }}
{{- with $monitoring.rules.docsUrl }}
{{- $rules = replace "runbook_url: " (printf "runbook_url: %s/" (trimSuffix "/" .)) $rules }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "sidecar.metadata" (list . $name $monitoring.labels) }}
spec:
  {{- $rules | trim | nindent 2 }}
{{- end }}

{{- if $monitoring.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "files/*.json" }}
---
apiVersion: v1
kind: ConfigMap
{{ include "sidecar.metadata" (list $ (printf "%s-%s" $name (base $path | trimSuffix ".json")) $monitoring.dashboards.labels) }}
data:
  sidecar-{{ base $path }}: {{ $.Files.Get $path | quote }}
{{- end }}
{{- end }}
