apiVersion: v1
kind: ConfigMap
{{ include "sidecar.metadata" (list . (include "sidecar.name" .) dict) }}
data:
  config.yaml: |
    {{- include "sidecar.config" . | nindent 4 }}
