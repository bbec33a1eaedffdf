# For `promtool test rules`.
rule_files: [../../dashboards/rules.yaml]
evaluation_interval: 1m

tests:
  - name: totals are exact for a Job that is scraped once, a long-lived pod and a restarted one
    interval: 1m
    input_series:
      - series: sidecar_cost_usd_total{namespace="n", agent="job", pod="a", run="1"}
        values: _x12 4 stale
      - series: sidecar_cost_usd_total{namespace="n", agent="job", pod="b", run="2"}
        values: _x13 1 2 stale
      - series: sidecar_cost_usd_total{namespace="n", agent="long", pod="c", run="3"}
        values: 100+1x15
      - series: sidecar_cost_usd_total{namespace="n", agent="restarted", pod="d", run="4"}
        values: 1x10 3 stale
      - series: sidecar_cost_usd_total{namespace="n", agent="restarted", pod="d", run="5"}
        values: _x12 8 8 8 8
    promql_expr_test:
      - expr: namespace:sidecar_cost_usd:increase5m + 0
        eval_time: 15m
        exp_samples:
          - {labels: '{namespace="n", agent="job"}', value: 6}
          - {labels: '{namespace="n", agent="long"}', value: 5}
          - {labels: '{namespace="n", agent="restarted"}', value: 10}

  - name: failing calls
    interval: 1m
    input_series:
      - {series: 'sidecar_calls_total{provider="p", model="sick", outcome="ok"}', values: 0+6x20}
      - {series: 'sidecar_calls_total{provider="p", model="sick", outcome="error"}', values: 0+2x20}
      - {series: 'sidecar_calls_total{provider="p", model="busy", outcome="ok"}', values: 0+100x20}
      - {series: 'sidecar_calls_total{provider="p", model="busy", outcome="error"}', values: 0+2x20}
      - {series: 'sidecar_calls_total{provider="p", model="busy", outcome="cancelled"}', values: 0+50x20}
      - {series: 'sidecar_calls_total{provider="p", model="rare", outcome="error"}', values: 0+0.5x20}
    alert_rule_test:
      - alertname: SidecarCallsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, provider: p, model: sick}
            exp_annotations:
              summary: 25% of calls to p/sick fail.
              runbook_url: docs/metrics.md#sidecarcallsfailing

  - name: a circuit that is half-open now and then counts as open, and one that closed does not
    interval: 1m
    input_series:
      - {series: 'sidecar_circuit_state{provider="p", model="down"}', values: 2 2 1 2 2 1 2 2 1}
      - {series: 'sidecar_circuit_state{provider="p", model="back"}', values: 2 2 0x6}
    alert_rule_test:
      - alertname: SidecarCircuitOpen
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, provider: p, model: down}
            exp_annotations:
              summary: The circuit of p/down stays open.
              runbook_url: docs/metrics.md#sidecarcircuitopen

  - name: queueing, where only the foreground's wait matters
    interval: 1m
    input_series:
      - {series: 'sidecar_queue_wait_seconds_bucket{priority="foreground", le="10.0"}', values: 0+8x20}
      - {series: 'sidecar_queue_wait_seconds_bucket{priority="foreground", le="30.0"}', values: 0+10x20}
      - {series: 'sidecar_queue_wait_seconds_bucket{priority="foreground", le="+Inf"}', values: 0+10x20}
      - {series: 'sidecar_queue_wait_seconds_bucket{priority="background", le="10.0"}', values: 0x20}
      - {series: 'sidecar_queue_wait_seconds_bucket{priority="background", le="30.0"}', values: 0+10x20}
      - {series: 'sidecar_queue_wait_seconds_bucket{priority="background", le="+Inf"}', values: 0+10x20}
      - {series: 'sidecar_refusals_total{reason="queue_full"}', values: 0+1x20}
      - {series: 'sidecar_refusals_total{reason="queue_timeout"}', values: 0 1x19}
      - {series: 'sidecar_refusals_total{reason="budget_exceeded"}', values: 0x12 1x7}
    alert_rule_test:
      - alertname: SidecarForegroundWaiting
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, priority: foreground}
            exp_annotations:
              summary: One foreground call in twenty waits over 10 s for admission.
              runbook_url: docs/metrics.md#sidecarforegroundwaiting
      - alertname: SidecarQueueRefusing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, reason: queue_full}
            exp_annotations:
              summary: Calls are refused as queue_full.
              runbook_url: docs/metrics.md#sidecarqueuerefusing
      - {alertname: SidecarBudgetExceeded, eval_time: 10m}
      - alertname: SidecarBudgetExceeded
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, reason: budget_exceeded}
            exp_annotations:
              summary: A budget refuses calls.
              runbook_url: docs/metrics.md#sidecarbudgetexceeded

  - name: breaks alert when they are the agent's doing and matter
    interval: 1m
    input_series:
      - {series: 'sidecar_cost_usd_total{agent="coder"}', values: 10x20}
      - {series: 'sidecar_cache_break_cost_usd_total{agent="coder", cause="system"}', values: 4x20}
      - {series: 'sidecar_cache_break_cost_usd_total{agent="coder", cause="server"}', values: 4x20}
      - {series: 'sidecar_cost_usd_total{agent="big"}', values: 1000x20}
      - {series: 'sidecar_cache_break_cost_usd_total{agent="big", cause="ttl"}', values: 4x20}
      - {series: 'sidecar_cost_usd_total{agent="small"}', values: 1x20}
      - {series: 'sidecar_cache_break_cost_usd_total{agent="small", cause="tools"}', values: 0.5x20}
      - {series: 'sidecar_unpriced_calls_total{provider="p", model="new"}', values: 1 stale}
      - {series: 'sidecar_unpriced_calls_total{provider="p", model="known"}', values: 0x20}
    alert_rule_test:
      - alertname: SidecarCacheBreaking
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, agent: coder, cause: system}
            exp_annotations:
              summary: coder lost $4.00 in 1 h to system breaks.
              runbook_url: docs/metrics.md#sidecarcachebreaking
      - alertname: SidecarUnpricedCalls
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: info, provider: p, model: new}
            exp_annotations:
              summary: p/new has no price, so the spend is too low.
              runbook_url: docs/metrics.md#sidecarunpricedcalls

  - name: the sidecars' own health
    interval: 1m
    input_series:
      - {series: 'sidecar_config_current{pod="a"}', values: 0x10}
      - {series: 'sidecar_config_current{pod="b"}', values: 1x10}
      - {series: 'sidecar_fleet_connected{pod="a"}', values: 0x10}
      - {series: 'sidecar_fleet_connected{pod="b"}', values: 0 0 1x8}
      - {series: 'sidecar_telemetry_dropped_total{sink="log"}', values: 0+1x10}
      - {series: 'sidecar_telemetry_dropped_total{sink="events"}', values: 0+1x10}
    alert_rule_test:
      - alertname: SidecarConfigRefused
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Sidecars that refused a new config and run on the old one: 1."
              runbook_url: docs/metrics.md#sidecarconfigrefused
      - alertname: SidecarFleetUnreachable
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Sidecars that cannot reach the fleet and keep limits alone: 1."
              runbook_url: docs/metrics.md#sidecarfleetunreachable
      - alertname: SidecarTelemetryDropped
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, sink: log}
            exp_annotations:
              summary: Calls are missing from the log.
              runbook_url: docs/metrics.md#sidecartelemetrydropped
