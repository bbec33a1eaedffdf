"""Reasoning efforts in the vendors' own terms."""

from sidecar.catalog.target import Target
from sidecar.wire.families import is_openai_model

BUDGETS = {
    "none": 0,
    "minimal": 1_024,
    "low": 2_048,
    "medium": 8_192,
    "high": 16_384,
    "xhigh": 24_576,
    "max": 32_000,
}
MIN_CLAUDE_BUDGET = 1_024


def within_limit(budget: int, output_limit: int | None) -> int:
    """Thinking counts as output, so it must leave room for the answer."""
    return budget if output_limit is None else min(budget, output_limit * 7 // 8)


def effort_word(effort: str, target: Target) -> str | None:
    """Return None where the vendor has no word for not reasoning: such a model reasons only if asked to."""
    capabilities = target.capabilities
    is_unsaid = effort == "none" and capabilities.known and not is_openai_model(target)
    return capabilities.effort_values.get(effort) or (None if is_unsaid else effort)
