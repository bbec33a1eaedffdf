# Written by `python -m dashboards`.
groups:
- name: sidecar.recordings
  rules:
  - record: namespace:sidecar_calls:increase5m
    expr: sum by (namespace, provider, model, agent, outcome) (last_over_time(sidecar_calls_total[5m]) - last_over_time(sidecar_calls_total[1h] offset 5m) or last_over_time(sidecar_calls_total[5m]))
  - record: namespace:sidecar_attempts:increase5m
    expr: sum by (namespace, provider, model, result) (last_over_time(sidecar_attempts_total[5m]) - last_over_time(sidecar_attempts_total[1h] offset 5m) or last_over_time(sidecar_attempts_total[5m]))
  - record: namespace:sidecar_refusals:increase5m
    expr: sum by (namespace, reason) (last_over_time(sidecar_refusals_total[5m]) - last_over_time(sidecar_refusals_total[1h] offset 5m) or last_over_time(sidecar_refusals_total[5m]))
  - record: namespace:sidecar_first_token_seconds_bucket:increase5m
    expr: sum by (namespace, provider, model, le) (last_over_time(sidecar_first_token_seconds_bucket[5m]) - last_over_time(sidecar_first_token_seconds_bucket[1h] offset 5m) or last_over_time(sidecar_first_token_seconds_bucket[5m]))
  - record: namespace:sidecar_queue_wait_seconds_bucket:increase5m
    expr: sum by (namespace, priority, le) (last_over_time(sidecar_queue_wait_seconds_bucket[5m]) - last_over_time(sidecar_queue_wait_seconds_bucket[1h] offset 5m) or last_over_time(sidecar_queue_wait_seconds_bucket[5m]))
  - record: namespace:sidecar_tokens:increase5m
    expr: sum by (namespace, provider, model, agent, kind) (last_over_time(sidecar_tokens_total[5m]) - last_over_time(sidecar_tokens_total[1h] offset 5m) or last_over_time(sidecar_tokens_total[5m]))
  - record: namespace:sidecar_cost_usd:increase5m
    expr: sum by (namespace, provider, model, agent, billing) (last_over_time(sidecar_cost_usd_total[5m]) - last_over_time(sidecar_cost_usd_total[1h] offset 5m) or last_over_time(sidecar_cost_usd_total[5m]))
  - record: namespace:sidecar_telemetry_dropped:increase5m
    expr: sum by (namespace, sink) (last_over_time(sidecar_telemetry_dropped_total[5m]) - last_over_time(sidecar_telemetry_dropped_total[1h] offset 5m) or last_over_time(sidecar_telemetry_dropped_total[5m]))
  - record: namespace:sidecar_cost_usd:increase1h
    expr: sum by (namespace, provider, model, agent, billing) (last_over_time(sidecar_cost_usd_total[1h]) - last_over_time(sidecar_cost_usd_total[1h] offset 1h) or last_over_time(sidecar_cost_usd_total[1h]))
  - record: namespace:sidecar_cache_break_cost_usd:increase1h
    expr: sum by (namespace, provider, model, agent, cause) (last_over_time(sidecar_cache_break_cost_usd_total[1h]) - last_over_time(sidecar_cache_break_cost_usd_total[1h] offset 1h) or last_over_time(sidecar_cache_break_cost_usd_total[1h]))
  - record: namespace:sidecar_unpriced_calls:increase1h
    expr: sum by (namespace, provider, model) (last_over_time(sidecar_unpriced_calls_total[1h]) - last_over_time(sidecar_unpriced_calls_total[1h] offset 1h) or last_over_time(sidecar_unpriced_calls_total[1h]))
- name: sidecar.alerts
  rules:
  - alert: SidecarCallsFailing
    expr: (sum by (namespace, provider, model) (namespace:sidecar_calls:increase5m{outcome=~"error|broken|refused"}) >= 5) / sum by (namespace, provider, model) (namespace:sidecar_calls:increase5m) > 0.1
    for: 5m
    labels:
      severity: critical
    annotations:
      summary: '{{ $value | humanizePercentage }} of calls to {{ $labels.provider }}/{{ $labels.model }} fail.'
      runbook_url: docs/metrics.md#sidecarcallsfailing
  - alert: SidecarCircuitOpen
    expr: max by (namespace, provider, model) (max_over_time(sidecar_circuit_state[2m])) == 2
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: The circuit of {{ $labels.provider }}/{{ $labels.model }} stays open.
      runbook_url: docs/metrics.md#sidecarcircuitopen
  - alert: SidecarForegroundWaiting
    expr: histogram_quantile(0.95, namespace:sidecar_queue_wait_seconds_bucket:increase5m{priority="foreground"}) > 10
    for: 10m
    labels:
      severity: warning
    annotations:
      summary: One foreground call in twenty waits over 10 s for admission.
      runbook_url: docs/metrics.md#sidecarforegroundwaiting
  - alert: SidecarQueueRefusing
    expr: namespace:sidecar_refusals:increase5m{reason=~"queue_full|queue_timeout"} > 0
    for: 10m
    labels:
      severity: warning
    annotations:
      summary: Calls are refused as {{ $labels.reason }}.
      runbook_url: docs/metrics.md#sidecarqueuerefusing
  - alert: SidecarBudgetExceeded
    expr: namespace:sidecar_refusals:increase5m{reason="budget_exceeded"} > 0
    for: 1m
    labels:
      severity: warning
    annotations:
      summary: A budget refuses calls.
      runbook_url: docs/metrics.md#sidecarbudgetexceeded
  - alert: SidecarCacheBreaking
    expr: (sum by (namespace, agent, cause) (namespace:sidecar_cache_break_cost_usd:increase1h{cause!="server"}) > 1) > on (namespace, agent) group_left () 0.1 * sum by (namespace, agent) (namespace:sidecar_cost_usd:increase1h)
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: '{{ $labels.agent }} lost ${{ $value | printf "%.2f" }} in 1 h to {{ $labels.cause }} breaks.'
      runbook_url: docs/metrics.md#sidecarcachebreaking
  - alert: SidecarUnpricedCalls
    expr: namespace:sidecar_unpriced_calls:increase1h > 0
    for: 15m
    labels:
      severity: info
    annotations:
      summary: '{{ $labels.provider }}/{{ $labels.model }} has no price, so the spend is too low.'
      runbook_url: docs/metrics.md#sidecarunpricedcalls
  - alert: SidecarConfigRefused
    expr: count by (namespace) (sidecar_config_current == 0)
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: 'Sidecars that refused a new config and run on the old one: {{ $value }}.'
      runbook_url: docs/metrics.md#sidecarconfigrefused
  - alert: SidecarTelemetryDropped
    expr: namespace:sidecar_telemetry_dropped:increase5m{sink!="events"} > 0
    for: 1m
    labels:
      severity: warning
    annotations:
      summary: Calls are missing from the {{ $labels.sink }}.
      runbook_url: docs/metrics.md#sidecartelemetrydropped
  - alert: SidecarFleetUnreachable
    expr: count by (namespace) (sidecar_fleet_connected == 0)
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: 'Sidecars that cannot reach the fleet and keep limits alone: {{ $value }}.'
      runbook_url: docs/metrics.md#sidecarfleetunreachable
