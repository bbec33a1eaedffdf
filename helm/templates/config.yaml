apiVersion: v1
kind: ConfigMap
{{ include "sidecar.metadata" (list . (include "sidecar.name" .) dict) }}
data:
  config.yaml: |
    {{- range include "sidecar.warnings" . | fromYamlArray }}
    # WARNING: {{ . }}
    {{- end }}
    {{- include "sidecar.config" . | nindent 4 }}
