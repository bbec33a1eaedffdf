"""A configured reasoning effort, in a vendor's own terms."""

from sidecar.catalog.target import Target

THINKING_BUDGETS = {"minimal": 1024, "low": 2048, "medium": 8192, "high": 16384, "xhigh": 24576, "max": 24576}


def vendor_effort(target: Target) -> str | None:
    effort = target.overrides.reasoning_effort
    return effort and (target.capabilities.effort_values.get(effort) or effort)
