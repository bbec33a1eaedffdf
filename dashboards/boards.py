"""The three dashboards, each from top to bottom."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from dashboards.panels import bars, board, lines, number, ranking
from dashboards.promql import total
from dashboards.queries import METRICS, RANGE, SMOOTH, STEP, chosen, grown, or_zero, quantile
from sidecar.telemetry.families import Family

SPEND = "The total of the call records, without subscriptions and unpriced calls."
USD = "currencyUSD"
SHARE = "percentunit"
MODEL = "provider, model"
MODEL_LEGEND = "{{provider}}/{{model}}"

FAILED = 'outcome=~"error|broken|refused"'
FAILED_ATTEMPT = 'result!~"ok|cancelled"'
BILLED = 'billing="api"'
CACHE_READ = 'kind="cache_read"'


def _percentiles(histogram: Family, by: str, legend: str) -> dict[str, str]:
    return {f"{legend} p{p}": quantile(p / 100, histogram, SMOOTH, by=by) for p in (50, 95)}


def _read_share(window: str, by: str = "") -> str:
    read, cacheable = (
        grown(METRICS.tokens, window, CACHE_READ, by=by),
        grown(METRICS.cacheable, window, by=by),
    )
    return f"clamp_max({read} / ({cacheable} > 0), 1)"


def overview() -> Dashboard:
    return board(
        "overview",
        "Overview",
        number("Calls", "Calls that ended in the time range.", grown(METRICS.calls, RANGE)),
        number(
            "Failed",
            "The share of calls whose client got an error, after all recovery.",
            f"{grown(METRICS.calls, RANGE, FAILED)} / ({grown(METRICS.calls, RANGE)} > 0)",
            SHARE,
        ),
        number(
            "Failed attempts",
            "Failures at providers. Those that a retry or fallback made good, no client saw.",
            grown(METRICS.attempts, RANGE, FAILED_ATTEMPT),
        ),
        number(
            "First token, p95", METRICS.first_token.meaning, quantile(0.95, METRICS.first_token, RANGE), "s"
        ),
        number("Spend", SPEND, grown(METRICS.cost, RANGE, BILLED), USD),
        number("Sidecars", "Running now.", f"count({chosen(METRICS.build_info)})"),
        bars(
            "Calls by model", "The model that answered.", grown(METRICS.calls, STEP, by=MODEL), MODEL_LEGEND
        ),
        bars(
            "Errors",
            "error: the provider's. broken: after output began. refused: the sidecar's own.",
            grown(METRICS.calls, STEP, FAILED, by="model, outcome"),
            "{{model}} {{outcome}}",
        ),
        lines(
            "First token",
            "From a call's arrival, so with its queueing and retries.",
            _percentiles(METRICS.first_token, MODEL, MODEL_LEGEND),
            "s",
        ),
        lines("Duration", METRICS.duration.meaning, _percentiles(METRICS.duration, MODEL, MODEL_LEGEND), "s"),
        bars(
            "Retries: failed attempts by result",
            "Counted as they fail, while their calls may still be running.",
            grown(METRICS.attempts, STEP, FAILED_ATTEMPT, by="model, result"),
            "{{model}} {{result}}",
        ),
        bars(
            "Fallbacks",
            METRICS.fallbacks.meaning,
            grown(METRICS.fallbacks, STEP, by=f"{MODEL}, to_provider, to_model"),
            MODEL_LEGEND + " to {{to_provider}}/{{to_model}}",
        ),
        lines(
            "Circuits",
            "The worst of any sidecar: 0 closed, 1 half-open, 2 open.",
            {MODEL_LEGEND: f"max by ({MODEL}) (max_over_time({chosen(METRICS.circuit_state)}[{SMOOTH}]))"},
        )
        .max(2)
        .decimals(0),
        bars("Stalls", METRICS.stalls.meaning, grown(METRICS.stalls, STEP, by=MODEL), MODEL_LEGEND),
    )


def queueing() -> Dashboard:
    return board(
        "queueing",
        "Queueing",
        number("Waiting now", METRICS.queue_depth.meaning, total(chosen(METRICS.queue_depth))).span(6),
        number("In flight now", METRICS.in_flight.meaning, total(chosen(METRICS.in_flight))).span(6),
        number(
            "Foreground wait, p95",
            "What someone who waits for an answer lost to the queue.",
            quantile(0.95, METRICS.queue_wait, RANGE, 'priority="foreground"'),
            "s",
        ).span(6),
        number(
            "Turned away",
            "Calls refused because the queue was full or their wait too long.",
            grown(METRICS.refusals, RANGE, 'reason=~"queue_full|queue_timeout"'),
        ).span(6),
        lines(
            "Queue depth",
            METRICS.queue_depth.meaning,
            {"{{priority}}": total(chosen(METRICS.queue_depth), "priority")},
        ),
        lines(
            "Queue wait",
            METRICS.queue_wait.meaning,
            _percentiles(METRICS.queue_wait, "priority", "{{priority}}"),
            "s",
        ),
        lines(
            "In flight",
            METRICS.in_flight.meaning,
            {"{{provider}}": total(chosen(METRICS.in_flight), "provider")},
        ),
        bars(
            "Rate limited by the provider",
            "The 429s that pacing did not prevent.",
            grown(METRICS.attempts, STEP, 'result="rate_limited"', by=MODEL),
            MODEL_LEGEND,
        ),
        bars(
            "Refusals",
            METRICS.refusals.meaning,
            f"{grown(METRICS.refusals, STEP, by='reason')} > 0",
            "{{reason}}",
        ),
        lines(
            "Held in memory",
            "Past limits.max_held_mb a sidecar refuses calls as queue_full.",
            {"the fullest sidecar": f"max({chosen(METRICS.held_bytes)})"},
            "bytes",
        ),
    )


def cost() -> Dashboard:
    repairs = [
        or_zero(grown(family, RANGE), RANGE) for family in (METRICS.repair_savings, METRICS.repair_cost)
    ]
    return board(
        "cost",
        "Cost and cache",
        number("Spend", SPEND, grown(METRICS.cost, RANGE, BILLED), USD),
        number(
            "Covered by subscriptions",
            "The list price of calls made on a plan's login.",
            grown(METRICS.cost, RANGE, 'billing="subscription"'),
            USD,
        ),
        number(
            "Unpriced calls", "Missing from the spend: give them a price.", grown(METRICS.unpriced, RANGE)
        ),
        number("Cache read share", "Of the tokens that could have been read.", _read_share(RANGE), SHARE),
        number("Lost to cache breaks", METRICS.break_cost.meaning, grown(METRICS.break_cost, RANGE), USD),
        number("Saved by repairs", "Less what the repairs cost.", f"({' - '.join(repairs)})", USD),
        ranking("Spend by agent", SPEND, grown(METRICS.cost, RANGE, BILLED, by="agent"), "{{agent}}", USD),
        ranking("Spend by model", SPEND, grown(METRICS.cost, RANGE, BILLED, by=MODEL), MODEL_LEGEND, USD),
        ranking(
            "Dollars lost by cause",
            "`sidecar report` on the agent's log names the place and the fix.",
            grown(METRICS.break_cost, RANGE, by="agent, cause"),
            "{{agent}}: {{cause}}",
            USD,
        ),
        bars("Spend over time", SPEND, grown(METRICS.cost, STEP, BILLED, by="agent"), "{{agent}}", USD),
        bars("Tokens", METRICS.tokens.meaning, grown(METRICS.tokens, STEP, by="kind"), "{{kind}}"),
        lines(
            "Cache read share by agent",
            "A healthy agent stays near 100%.",
            {"{{agent}}": _read_share(SMOOTH, "agent")},
            SHARE,
        ).max(1),
        bars("Breaks by cause", METRICS.breaks.meaning, grown(METRICS.breaks, STEP, by="cause"), "{{cause}}"),
        bars(
            "Unmetered attempts",
            METRICS.unmetered.meaning,
            grown(METRICS.unmetered, STEP, by=MODEL),
            MODEL_LEGEND,
        ).span(24),
    )
