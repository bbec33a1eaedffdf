{{- define "sidecar.agentContainer" -}}
{{- $agent := dict "name" "agent" -}}
{{- if include "sidecar.runsExample" . -}}
  {{- $agent = merge $agent (include "sidecar.exampleAgent" . | fromYaml) -}}
{{- else -}}
  {{- $_ := set $agent "image" .Values.agent.image -}}
{{- end -}}
{{- $env := include "sidecar.mergedEnv" (list (include "sidecar.agentEnv" .) .Values.agent.env) | fromYamlArray -}}
{{- $given := omit .Values.agent "image" "label" "shutdownSeconds" "env" | deepCopy -}}
{{ mergeOverwrite $agent $given (dict "env" $env) | toYaml }}
{{- end }}

{{- define "sidecar.pod" -}}
{{- $spec := .Values.pod.spec | default dict -}}
metadata:
  labels:
    {{- $ours := printf "%s\n%s" (include "sidecar.selectorLabels" .) (include "sidecar.podLabels" .) | fromYaml }}
    {{- merge $ours (.Values.pod.labels | default dict) | toYaml | nindent 4 }}
  annotations:
    {{- $ours := dict "kubectl.kubernetes.io/default-container" (.Values.agent.name | default "agent") }}
    {{- mergeOverwrite $ours (.Values.pod.annotations | default dict) | toYaml | nindent 4 }}
spec:
  restartPolicy: {{ $spec.restartPolicy | default (eq .Values.workload "Job" | ternary "Never" "Always") }}
  terminationGracePeriodSeconds: {{ include "sidecar.gracePeriod" . }}
  initContainers:
    {{- include "sidecar.container" . | nindent 4 }}
    {{- with $spec.initContainers }}{{ toYaml . | nindent 4 }}{{ end }}
  containers:
    - {{ include "sidecar.agentContainer" . | indent 6 | trim }}
    {{- with $spec.containers }}{{ toYaml . | nindent 4 }}{{ end }}
  volumes:
    {{- include "sidecar.volumes" . | nindent 4 }}
    {{- with $spec.volumes }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- with omit $spec "restartPolicy" "initContainers" "containers" "volumes" }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}

{{- if eq .Values.workload "Deployment" }}
apiVersion: apps/v1
kind: Deployment
{{ include "sidecar.metadata" (list . .Release.Name dict) }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "sidecar.selectorLabels" . | nindent 6 }}
  template:
    {{- include "sidecar.pod" . | nindent 4 }}
{{- else if eq .Values.workload "Job" }}
apiVersion: batch/v1
kind: Job
{{ include "sidecar.metadata" (list . .Release.Name dict) }}
spec:
  {{- with .Values.job }}{{ toYaml . | nindent 2 }}{{ end }}
  template:
    {{- include "sidecar.pod" . | nindent 4 }}
{{- end }}
