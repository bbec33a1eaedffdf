"""The little that is read or changed in a request for a message."""

from collections.abc import Mapping

from sidecar.catalog.target import Target
from sidecar.wire.efforts import BUDGETS, MIN_CLAUDE_BUDGET, effort_word, within_limit
from sidecar.wire.families import (
    thinks_adaptively,
)
from sidecar.wire.members import Changes, Fields, lookup, nested, settings
from sidecar.wire.references import find_reference, first_key, first_set
from sidecar.wire.values import count, obj

_FAST = "fast"  # a tier to us, a `speed` to Anthropic
_VERSION = "anthropic-version"
_HEADERS = ((_VERSION, "2023-06-01"),)
_FIRST_VERSION_WITHOUT_SAMPLING = "2026-10-21"


def headers(target: Target) -> tuple[tuple[str, str], ...]:
    fast = target.overrides.service_tier == _FAST
    return (*_HEADERS, ("anthropic-beta", "fast-mode-2026-02-01")) if fast else _HEADERS


def version_takes_sampling(target: Target, client_headers: Mapping[str, str]) -> bool:
    """The channel's own version, if it has one, replaces the client's."""
    configured = (value for name, value in target.channel.headers if name.lower() == _VERSION)
    return next(configured, client_headers.get(_VERSION, "")) < _FIRST_VERSION_WITHOUT_SAMPLING


def overrides(target: Target, fields: Fields) -> Changes:
    wanted = target.overrides
    limit = wanted.max_output_tokens or count(lookup(fields, ("max_tokens",)))
    tier = (
        settings(speed=_FAST) if wanted.service_tier == _FAST else settings(service_tier=wanted.service_tier)
    )
    changes = settings(temperature=wanted.temperature, max_tokens=wanted.max_output_tokens)
    return changes | tier | thinking(target, fields, limit)


def thinking(target: Target, fields: Fields, limit: int) -> Changes:
    """Set the configured effort, and keep a thinking budget below the output limit, as the API demands."""
    effort = target.overrides.reasoning_effort
    if effort and effort != "none" and thinks_adaptively(target):
        already = lookup(fields, ("thinking", "type")) == "adaptive"
        changes = settings(thinking=None if already else {"type": "adaptive"})
        return changes | nested(fields, "output_config", effort=effort_word(effort, target))
    if effort:
        budget = BUDGETS[effort]
    else:
        budget = count(lookup(fields, ("thinking", "budget_tokens")))
        if not target.overrides.max_output_tokens or budget < limit:
            return {}
    budget = within_limit(budget, limit)
    if budget < MIN_CLAUDE_BUDGET:
        return settings(thinking={"type": "disabled"})
    return settings(thinking={"type": "enabled", "budget_tokens": budget})


def pinned_by(fields: Fields) -> str | None:
    named = first_set(fields, "container", "thread")
    return named or find_reference(
        fields, ("messages", "content", "source"), lambda item: first_key(item, "file_id")
    )


def changes_state(fields: Fields) -> bool:
    container = lookup(fields, ("container",))
    reuses_container = type(container) is str or bool(obj(container).get("id"))
    return reuses_container or first_set(fields, "thread", "mcp_servers") is not None
