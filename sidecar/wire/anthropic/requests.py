"""The little that is read or changed in a request for a message."""

from sidecar.catalog.target import Target
from sidecar.wire.efforts import THINKING_BUDGETS, vendor_effort
from sidecar.wire.members import Changes, Fields, lookup, nested, settings
from sidecar.wire.references import find_reference, first_key, first_set
from sidecar.wire.values import count, obj

_LEAST_BUDGET = 1024
_TIERS = {"default": "standard_only", "standard": "standard_only", "priority": "auto"}


def overrides(target: Target, fields: Fields) -> Changes:
    wanted = target.overrides
    limit = wanted.max_output_tokens or count(lookup(fields, ("max_tokens",)))
    tier = wanted.service_tier
    return {
        **settings(temperature=wanted.temperature, max_tokens=wanted.max_output_tokens),
        **(settings(speed=tier) if tier == "fast" else settings(service_tier=_TIERS.get(tier or "", tier))),
        **thinking(target, fields, limit),
    }


def thinking(target: Target, fields: Fields, limit: int) -> Changes:
    """Set the configured effort, and keep a thinking budget below the output limit, as the API demands."""
    effort = target.overrides.reasoning_effort
    if effort in ("none", "off"):
        return settings(thinking={"type": "disabled"})
    if effort and target.capabilities.compat.get("forceAdaptiveThinking"):
        return settings(thinking={"type": "adaptive"}) | nested(
            fields, "output_config", effort=vendor_effort(target)
        )
    asked = count(lookup(fields, ("thinking", "budget_tokens")))
    budget = THINKING_BUDGETS.get(effort or "", asked)
    if target.overrides.max_output_tokens or effort:
        budget = min(budget, limit - 1)
    if budget == asked or not limit:
        return {}
    return settings(
        thinking={"type": "enabled", "budget_tokens": budget}
        if budget >= _LEAST_BUDGET
        else {"type": "disabled"}
    )


def pinned_by(fields: Fields) -> str | None:
    named = first_set(fields, "container", "thread")
    return named or find_reference(
        fields, ("messages", "content", "source"), lambda item: first_key(item, "file_id")
    )


def changes_state(fields: Fields) -> bool:
    container = lookup(fields, ("container",))
    reuses_container = type(container) is str or bool(obj(container).get("id"))
    return reuses_container or first_set(fields, "thread", "mcp_servers") is not None
