"""Reasoning effort: between names and token budgets, and down to what a model offers."""

from sidecar.catalog.data import EFFORTS
from sidecar.catalog.target import Capabilities
from sidecar.wire.efforts import BUDGETS
from sidecar.wire.translation.decoding import malformed
from sidecar.wire.translation.prompt import Reasoning

USUAL_EFFORT = "medium"


def by_effort(effort: str | None, where: str, *, shown: bool = True) -> Reasoning:
    effort = USUAL_EFFORT if effort in (None, "default") else str(effort).lower()
    if effort not in EFFORTS:
        raise malformed(where, f"must be one of {', '.join(EFFORTS)}")
    return Reasoning(effort, shown=shown)


def by_budget(tokens: int, *, shown: bool = True) -> Reasoning:
    """A negative budget leaves the choice to the model."""
    if tokens <= 0:
        return Reasoning(USUAL_EFFORT if tokens else "none", shown=shown)
    effort = min(("low", "medium", "high"), key=lambda name: abs(BUDGETS[name] - tokens))
    return Reasoning(effort, tokens, shown)


def nearest_offered(reasoning: Reasoning, capabilities: Capabilities) -> Reasoning | None:
    """Return the closest effort that the model has, the higher of two; None if it does not reason."""
    offered = [effort for effort in reversed(EFFORTS) if effort in capabilities.reasoning_efforts]
    if reasoning.is_on and "none" in offered:
        offered.remove("none")
    if not offered:
        return None
    rank = EFFORTS.index(reasoning.effort)
    effort = min(offered, key=lambda name: abs(EFFORTS.index(name) - rank))
    return Reasoning(effort, reasoning.budget, reasoning.shown and reasoning.is_on)
