"""PromQL that stays exact when sidecars come and go."""

from sidecar.telemetry.families import Family, Histogram

LONGEST_SCRAPE_GAP = "1h"


def series(family: Family, *matchers: str) -> str:
    name = f"{family.name}_bucket" if isinstance(family, Histogram) else family.name
    return f"{name}{{{', '.join(matchers)}}}" if matchers else name


def growth(counter: str, window: str) -> str:
    """How much each series grew in the window. One that began there grew by its whole value.

    `increase()` would skip that first value, which may be all that a short Job ever shows, and extrapolate
    the rest. No series resets: a restarted sidecar has a new `run` label.
    """
    latest = f"last_over_time({counter}[{window}])"
    return f"{latest} - last_over_time({counter}[{LONGEST_SCRAPE_GAP}] offset {window}) or {latest}"


def total(expression: str, by: str = "") -> str:
    return f"sum by ({by}) ({expression})" if by else f"sum({expression})"
