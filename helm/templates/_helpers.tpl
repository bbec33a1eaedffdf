{{- define "sidecar.name" -}}
{{ .Release.Name }}-sidecar
{{- end }}

{{- define "sidecar.selectorLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the context, the object's name and its further labels. */}}
{{- define "sidecar.metadata" -}}
{{- $ := index . 0 -}}
metadata:
  name: {{ index . 1 | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "sidecar.selectorLabels" $ | nindent 4 }}
    app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
    app.kubernetes.io/managed-by: {{ $.Release.Service }}
    {{- with index . 2 }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}

{{- define "sidecar.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* The user's config, plus the example agent's provider while there is one. */}}
{{- define "sidecar.config" -}}
{{- $config := dict -}}
{{- range $key, $value := .Values.config -}}
  {{- if not (kindIs "invalid" $value) }}{{ $_ := set $config $key (deepCopy $value) }}{{ end -}}
{{- end -}}
{{- if include "sidecar.runsExample" . -}}
  {{- $config = mergeOverwrite (include "sidecar.exampleConfig" . | fromYaml) $config -}}
{{- end -}}
{{ toYaml $config }}
{{- end }}

{{/*
256 MiB are for the process with all its tables full. Queued and running calls may each hold `max_held_mb`, and a body
exists twice while it is rewritten.
*/}}
{{- define "sidecar.memoryLimit" -}}
{{- $held := include "sidecar.config" . | fromYaml | dig "limits" "max_held_mb" 256 | default 256 -}}
{{ mulf $held 4 | addf 256 | ceil | int }}Mi
{{- end }}

{{- define "sidecar.fleetVariable" -}}
{{ include "sidecar.config" . | fromYaml | dig "fleet" "url_env" "SIDECAR_FLEET_URL" }}
{{- end }}

{{- define "sidecar.ownEnv" -}}
- name: SIDECAR_AGENT
  value: {{ .Values.agent.label | default .Release.Name | quote }}
{{- range $variable, $_ := .Values.keys }}
- name: {{ $variable }}_FILE
  value: /var/run/sidecar-keys/{{ $variable }}
{{- end }}
{{- if .Values.fleet.secret }}
- name: {{ include "sidecar.fleetVariable" . }}
  valueFrom:
    secretKeyRef: {name: {{ .Values.fleet.secret | quote }}, key: {{ .Values.fleet.key | quote }}}
{{- else if .Values.fleet.url }}
- name: {{ include "sidecar.fleetVariable" . }}
  value: {{ .Values.fleet.url | quote }}
{{- end }}
{{- end }}

{{/* Takes our variables as YAML, and the user's as a list. Theirs replace ours of the same name. */}}
{{- define "sidecar.mergedEnv" -}}
{{- $theirs := index . 1 | default list -}}
{{- $taken := dict -}}
{{- range $theirs }}{{ $_ := set $taken .name true }}{{ end -}}
{{- $ours := list -}}
{{- range index . 0 | fromYamlArray -}}
  {{- if not (hasKey $taken .name) }}{{ $ours = append $ours . }}{{ end -}}
{{- end -}}
{{ concat $ours $theirs | toYaml }}
{{- end }}
