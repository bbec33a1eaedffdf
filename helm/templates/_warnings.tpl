{{/* A list of sentences. `helm install` prints them, and the ConfigMap has them for `helm template`. */}}
{{- define "sidecar.warnings" -}}
{{- $config := include "sidecar.config" . | fromYaml }}

{{- $hasFleet := false }}
{{- range concat (include "sidecar.ownEnv" . | fromYamlArray) (.Values.env | default list) }}
  {{- if eq .name (include "sidecar.fleetVariable" $) }}{{ $hasFleet = true }}{{ end }}
{{- end }}
{{- $perPod := list }}
{{- range list "budgets.per_day_usd" "budgets.per_owner_usd" "admission.per_domain" "admission.per_owner" }}
  {{- $path := splitList "." . }}
  {{- if not (kindIs "invalid" (dig (first $path) (last $path) nil $config)) }}{{ $perPod = append $perPod . }}{{ end }}
{{- end }}
{{- if and $perPod (not $hasFleet) }}
- >-
  without a fleet, these hold for each pod alone and start afresh with every new pod: {{ join ", " $perPod }}.
  Set fleet.url or fleet.secret to share them.
{{- end }}

{{- $needed := add .Values.monitoring.podMonitor.intervalSeconds 10 }}
{{- if and .Values.monitoring.podMonitor.enabled (lt (dig "linger" 0 $config | int) (int $needed)) }}
- >-
  a pod may leave before its last scrape, and its spend would be missing from the dashboards.
  Set config.linger to {{ $needed }} or more.
{{- end }}
{{- end }}
