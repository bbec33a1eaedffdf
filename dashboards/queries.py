"""Queries for panels: each obeys those of the dashboard's variables that its metric has labels for."""

from dashboards.promql import growth, series, total
from sidecar.telemetry.families import Families, Family

METRICS = Families()

RANGE = "$__range"
STEP = "$__interval"  # the bars of a graph add up to the range's total
SMOOTH = "$__rate_interval"


def chosen(family: Family, *matchers: str) -> str:
    variables = ["namespace", *(label for label in ("agent", "model") if label in family.labels)]
    return series(family, *(f'{name}=~"${name}"' for name in variables), *matchers)


def grown(family: Family, window: str, *matchers: str, by: str = "") -> str:
    return total(growth(chosen(family, *matchers), window), by)


def quantile(fraction: float, histogram: Family, window: str, *matchers: str, by: str = "") -> str:
    buckets = grown(histogram, window, *matchers, by=f"le, {by}" if by else "le")
    return f"histogram_quantile({fraction}, {buckets})"


def or_zero(expression: str, window: str) -> str:
    """Zero for what has never happened, but still "No data" if no sidecar is scraped."""
    return f"({expression} or on () 0 * max(last_over_time({chosen(METRICS.build_info)}[{window}])))"
