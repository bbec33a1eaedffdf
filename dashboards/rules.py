"""Recording rules, which keep no pod's labels, and the alerts that are built on them."""

from typing import Any

from dashboards.boards import FAILED
from dashboards.promql import growth, series, total
from dashboards.queries import METRICS
from sidecar.telemetry.families import Family, Histogram

RUNBOOK = "docs/metrics.md"

RECORDED = {
    "5m": (
        METRICS.calls, METRICS.attempts, METRICS.refusals, METRICS.first_token, METRICS.queue_wait,
        METRICS.tokens, METRICS.cost, METRICS.dropped,
    ),
    "1h": (METRICS.cost, METRICS.break_cost, METRICS.unpriced),
}  # fmt: skip


def _recorded(family: Family, window: str, matcher: str = "") -> str:
    name = f"namespace:{series(family).removesuffix('_total')}:increase{window}"
    return f"{name}{{{matcher}}}" if matcher else name


def _recording(family: Family, window: str) -> dict[str, str]:
    labels = ["namespace", *family.labels, *(["le"] if isinstance(family, Histogram) else [])]
    return {
        "record": _recorded(family, window),
        "expr": total(growth(series(family), window), ", ".join(labels)),
    }


def _alert(name: str, severity: str, expression: str, lasting: str, summary: str) -> dict[str, Any]:
    return {
        "alert": name,
        "expr": expression,
        "for": lasting,
        "labels": {"severity": severity},
        "annotations": {"summary": summary, "runbook_url": f"{RUNBOOK}#{name.lower()}"},
    }


def _failure_alerts() -> list[dict[str, Any]]:
    by_model = "namespace, provider, model"
    failed = total(_recorded(METRICS.calls, "5m", FAILED), by_model)
    foreground_waits = _recorded(METRICS.queue_wait, "5m", 'priority="foreground"')
    turned_away = _recorded(METRICS.refusals, "5m", 'reason=~"queue_full|queue_timeout"')
    return [
        _alert(
            "SidecarCallsFailing",
            "critical",
            f"({failed} >= 5) / {total(_recorded(METRICS.calls, '5m'), by_model)} > 0.1",
            "5m",
            "{{ $value | humanizePercentage }} of calls to {{ $labels.provider }}/{{ $labels.model }} fail.",
        ),
        _alert(
            "SidecarCircuitOpen",
            "warning",
            f"max by ({by_model}) (max_over_time({series(METRICS.circuit_state)}[2m])) == 2",
            "5m",
            "The circuit of {{ $labels.provider }}/{{ $labels.model }} stays open.",
        ),
        _alert(
            "SidecarForegroundWaiting",
            "warning",
            f"histogram_quantile(0.95, {foreground_waits}) > 10",
            "10m",
            "One foreground call in twenty waits over 10 s for admission.",
        ),
        _alert(
            "SidecarQueueRefusing",
            "warning",
            f"{turned_away} > 0",
            "10m",
            "Calls are refused as {{ $labels.reason }}.",
        ),
    ]


def _cost_alerts() -> list[dict[str, Any]]:
    over_budget = _recorded(METRICS.refusals, "5m", 'reason="budget_exceeded"')
    lost = total(_recorded(METRICS.break_cost, "1h", 'cause!="server"'), "namespace, agent, cause")
    spent = total(_recorded(METRICS.cost, "1h"), "namespace, agent")
    return [
        _alert("SidecarBudgetExceeded", "warning", f"{over_budget} > 0", "1m", "A budget refuses calls."),
        _alert(
            "SidecarCacheBreaking",
            "warning",
            f"({lost} > 1) > on (namespace, agent) group_left () 0.1 * {spent}",
            "15m",
            '{{ $labels.agent }} lost ${{ $value | printf "%.2f" }} in 1 h to {{ $labels.cause }} breaks.',
        ),
        _alert(
            "SidecarUnpricedCalls",
            "info",
            f"{_recorded(METRICS.unpriced, '1h')} > 0",
            "15m",
            "{{ $labels.provider }}/{{ $labels.model }} has no price, so the spend is too low.",
        ),
    ]


def _health_alerts() -> list[dict[str, Any]]:
    dropped = _recorded(METRICS.dropped, "5m", 'sink!="events"')
    return [
        _alert(
            "SidecarConfigRefused",
            "warning",
            f"count by (namespace) ({series(METRICS.config_current)} == 0)",
            "5m",
            "Sidecars that refused a new config and run on the old one: {{ $value }}.",
        ),
        _alert(
            "SidecarTelemetryDropped",
            "warning",
            f"{dropped} > 0",
            "1m",
            "Calls are missing from the {{ $labels.sink }}.",
        ),
        _alert(
            "SidecarFleetUnreachable",
            "warning",
            f"count by (namespace) ({series(METRICS.fleet_connected)} == 0)",
            "5m",
            "Sidecars that cannot reach the fleet and keep limits alone: {{ $value }}.",
        ),
    ]


def groups() -> list[dict[str, Any]]:
    recordings = [_recording(family, window) for window, families in RECORDED.items() for family in families]
    return [
        {"name": "sidecar.recordings", "rules": recordings},
        {"name": "sidecar.alerts", "rules": _failure_alerts() + _cost_alerts() + _health_alerts()},
    ]
