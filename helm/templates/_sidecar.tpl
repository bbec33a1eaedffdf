{{/*
The five pieces that put the sidecar into a pod. Another chart includes them with `.Subcharts.sidecar`.
*/}}

{{/* An item of `initContainers`: it is ready before the agent starts, and stopped after the agent. */}}
{{- define "sidecar.container" -}}
- name: sidecar
  image: {{ include "sidecar.image" . | quote }}
  imagePullPolicy: {{ .Values.image.pullPolicy }}
  restartPolicy: Always
  args:
    - serve
    - --config
    - /etc/sidecar/config.yaml
    - --port
    - {{ .Values.ports.data | quote }}
    - --ops-host
    - {{ .Values.opsHost | quote }}
    - --ops-port
    - {{ .Values.ports.ops | quote }}
    - --log
    - "-"
  env:
    {{- include "sidecar.mergedEnv" (list (include "sidecar.ownEnv" .) .Values.env) | nindent 4 }}
  ports:
    - name: sidecar-ops
      containerPort: {{ .Values.ports.ops }}
  startupProbe:
    httpGet: {path: /readyz, port: {{ .Values.ports.ops }}}
    periodSeconds: 1
    failureThreshold: 60
  readinessProbe:
    httpGet: {path: /readyz, port: {{ .Values.ports.ops }}}
    timeoutSeconds: 5
  # Patient, because a restart cuts the agent's streams.
  livenessProbe:
    httpGet: {path: /healthz, port: {{ .Values.ports.ops }}}
    timeoutSeconds: 5
    failureThreshold: 6
  resources:
    {{- $limits := dict "limits" (dict "memory" (include "sidecar.memoryLimit" .)) }}
    {{- mergeOverwrite $limits (.Values.resources | default dict) | toYaml | nindent 4 }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
    seccompProfile: {type: RuntimeDefault}
  volumeMounts:
    - {name: sidecar-config, mountPath: /etc/sidecar, readOnly: true}
    {{- if .Values.keys }}
    - {name: sidecar-keys, mountPath: /var/run/sidecar-keys, readOnly: true}
    {{- end }}
{{- end }}

{{/* Items of `volumes`. They are mounted whole, as Kubernetes never updates a subPath. */}}
{{- define "sidecar.volumes" -}}
- name: sidecar-config
  configMap:
    name: {{ include "sidecar.name" . }}
{{- with .Values.keys }}
- name: sidecar-keys
  projected:
    defaultMode: 292 # 0444
    sources:
      {{- range $variable, $source := . }}
      - secret:
          name: {{ $source.secret | quote }}
          items:
            - key: {{ $source.key | default $variable | quote }}
              path: {{ $variable | quote }}
      {{- end }}
{{- end }}
{{- end }}

{{/* Items of the agent's `env`: base URLs, and the placeholder in place of each key. */}}
{{- define "sidecar.agentEnv" -}}
{{- $url := printf "http://127.0.0.1:%d" (int .Values.ports.data) -}}
- {name: SIDECAR_URL, value: "{{ $url }}"}
- {name: OPENAI_BASE_URL, value: "{{ $url }}/openai/v1"}
- {name: OPENAI_API_KEY, value: sidecar}
- {name: ANTHROPIC_BASE_URL, value: "{{ $url }}/anthropic"}
- {name: ANTHROPIC_API_KEY, value: sidecar}
- {name: GOOGLE_GEMINI_BASE_URL, value: "{{ $url }}/google"}
- {name: GEMINI_API_KEY, value: sidecar}
{{- end }}

{{/* The label by which the PodMonitor finds the pod. */}}
{{- define "sidecar.podLabels" -}}
llm-sidecar/release: {{ .Release.Name | quote }}
{{- end }}

{{/* `terminationGracePeriodSeconds`. The containers stop in turn within it; 5 s are for the last flush. */}}
{{- define "sidecar.gracePeriod" -}}
{{- $config := include "sidecar.config" . | fromYaml -}}
{{- addf .Values.agent.shutdownSeconds (dig "drain" 120 $config) (dig "linger" 0 $config) 5 | ceil | int -}}
{{- end }}
