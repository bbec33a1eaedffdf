# Deployment, Job, or none: only the config and monitoring, for a pod in another chart.
workload: Deployment
replicas: 1

# Fields of the Job's spec.
job:
  backoffLimit: 2

# The agent's container: any field of a container may be added. Without an image it is an example agent,
# which calls a fake provider inside the pod and so needs no key and spends nothing.
agent:
  image: ""
  # The `agent` label of its metrics. Default: the release's name.
  label: ""
  # How long the agent may take to stop. The pod's grace period adds the sidecar's `drain` and `linger`.
  shutdownSeconds: 30
  env: []
  resources: {}
  securityContext:
    allowPrivilegeEscalation: false
    capabilities:
      drop: [ALL]

pod:
  labels: {}
  annotations: {}
  # Fields of the pod's spec, such as volumes, serviceAccountName and tolerations.
  spec:
    automountServiceAccountToken: false
    securityContext:
      runAsNonRoot: true
      runAsUser: 65532
      runAsGroup: 65532
      seccompProfile:
        type: RuntimeDefault

# The sidecar's image, built from the Dockerfile and pushed to a registry of yours.
image:
  repository: llm-sidecar
  tag: "" # Default: the chart's appVersion.
  pullPolicy: IfNotPresent

# The sidecar's config.yaml. A change is reloaded in the running pods.
config:
  drain: 120
  # A leaving sidecar waits this long, at most, for Prometheus to take its last values. 0 without Prometheus.
  linger: 45
  limits:
    max_held_mb: 256

# Provider keys, by the variable that the sidecar would read. Each is mounted as a file in the sidecar alone.
#   ANTHROPIC_API_KEY: {secret: llm-keys, key: anthropic}
# `key` defaults to the variable's name.
keys: {}

# Valkey or Redis, to share circuits, limits and budgets between pods. A URL with a password belongs in a Secret.
fleet:
  url: ""
  secret: ""
  key: url

# More variables for the sidecar, such as OTEL_EXPORTER_OTLP_ENDPOINT.
env: []

# The memory limit follows config.limits.max_held_mb, unless one is given here.
resources:
  requests:
    cpu: 20m
    memory: 80Mi

ports:
  data: 8787 # on loopback only
  ops: 9464
# Where the ops port listens. In an IPv6-only cluster: "::".
opsHost: 0.0.0.0

# For the Prometheus Operator and Grafana's dashboard loader.
monitoring:
  # What your Prometheus selects monitors and rules by, such as {release: kube-prometheus-stack}.
  labels: {}
  podMonitor:
    enabled: false
    intervalSeconds: 15
    # Scrape the sidecars of every release in every namespace. Then no other release may enable its monitor.
    allReleases: false
  # The rules and dashboards cover the whole cluster: enable them in one release.
  rules:
    enabled: false
    # Where this repository's files can be read, for the alerts' links: https://git.example/sidecar/blob/main
    docsUrl: ""
  dashboards:
    enabled: false
    labels:
      grafana_dashboard: "1"
