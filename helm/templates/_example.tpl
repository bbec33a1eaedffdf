{{- define "sidecar.runsExample" -}}
{{ if and (ne .Values.workload "none") (not .Values.agent.image) }}true{{ end }}
{{- end }}

{{- define "sidecar.examplePort" -}}
{{ add1 .Values.ports.data }}
{{- end }}

{{/* A provider of its own, so that no real key is ever sent to the fake one. */}}
{{- define "sidecar.exampleConfig" -}}
providers:
  example:
    api: anthropic
    base_url: http://127.0.0.1:{{ include "sidecar.examplePort" . }}
models:
  example:
    provider: example
    model: example-model
    price: {input: 3, output: 15, cache_read: 0.3, cache_write: 3.75}
{{- end }}

{{- define "sidecar.exampleAgent" -}}
image: {{ include "sidecar.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
command: [python3, -c, {{ .Files.Get "files/example_agent.py" | quote }}]
args: ["{{ include "sidecar.examplePort" . }}", "{{ eq .Values.workload "Job" | ternary 3 0 }}"]
resources:
  requests: {cpu: 10m, memory: 48Mi}
  limits: {memory: 128Mi}
securityContext:
  readOnlyRootFilesystem: true
{{- end }}
