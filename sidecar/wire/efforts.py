"""Reasoning efforts in the vendors' own terms."""

import re

from sidecar.catalog.target import Target

BUDGETS = {
    "none": 0,
    "minimal": 1_024,
    "low": 2_048,
    "medium": 8_192,
    "high": 16_384,
    "xhigh": 24_576,
    "max": 32_000,
}

_ADAPTIVE = re.compile(r"claude-[a-z]+-(?:4[-.][6-9]|[5-9])(?!\d)")


def vendor_effort(target: Target) -> str | None:
    """Return the configured effort, if there is one."""
    effort = target.overrides.reasoning_effort
    return effort and (target.capabilities.effort_values.get(effort) or effort)


def thinks_adaptively(target: Target) -> bool:
    """Tell whether a Claude takes an effort instead of a budget. The catalog has no such flag on Bedrock."""
    return bool(target.capabilities.compat.get("forceAdaptiveThinking") or _ADAPTIVE.search(target.model))
