"""Rules of metering that several APIs share."""

from sidecar.core.usage import Usage
from sidecar.wire.values import label

_STANDARD_TIERS = frozenset(
    {"default", "standard", "auto", "on_demand", "unspecified", "traffic_type_unspecified"}
)


def disjoint(*, prompt: int, read: int, write: int = 0, output: int, reasoning: int) -> Usage:
    """Split a prompt count that includes the cached tokens. Providers' parts can exceed their whole."""
    write = min(write, prompt)
    if read + write > prompt:  # OpenRouter can report the same tokens as both
        read = min(max(read - write, 0), prompt - write)
    return Usage(prompt - read - write, read, write, output, min(reasoning, output))


def served_tier(value: object) -> str | None:
    tier = (label(value) or "default").lower()
    return None if tier in _STANDARD_TIERS else tier.removeprefix("on_demand_")


def tools_used(**uses: int) -> tuple[tuple[str, int], ...]:
    return tuple((tool, times) for tool, times in uses.items() if times)
