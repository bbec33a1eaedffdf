"""The little that is read or changed in a request for content. Each field has two spellings."""

from sidecar.catalog.target import Target
from sidecar.wire.efforts import BUDGETS, effort_word
from sidecar.wire.members import Changes, Fields, lookup, settings
from sidecar.wire.references import find_reference, first_set
from sidecar.wire.values import Json, obj, text

_MIN_BUDGET, _MAX_BUDGET = 512, 24_576  # what all models with a budget accept

_SNAKE_CASE = {"maxOutputTokens": "max_output_tokens", "thinkingConfig": "thinking_config"}
_EFFORT_FIELDS = ("thinkingBudget", "thinking_budget", "thinkingLevel", "thinking_level")
_CONTAINERS = (
    *("contents", "parts", "systemInstruction", "system_instruction", "fileData", "file_data"),
    *("tools", "fileSearch", "file_search", "functionResponse", "function_response"),
)
_STORES = ("fileSearchStoreNames", "file_search_store_names")


def overrides(target: Target, fields: Fields) -> Changes:
    wanted = target.overrides
    name = "generation_config" if "generation_config" in fields else "generationConfig"
    config = obj(lookup(fields, (name,)))
    values = {
        "temperature": wanted.temperature,
        "maxOutputTokens": wanted.max_output_tokens,
        "thinkingConfig": _thinking(
            target, obj(config.get("thinkingConfig") or config.get("thinking_config"))
        ),
    }
    given = {key: value for key, value in values.items() if value is not None}
    for key in given:
        config.pop(_SNAKE_CASE.get(key, ""), None)
    tier = "service_tier" if "service_tier" in fields else "serviceTier"
    return settings(**{name: config | given if given else None, tier: wanted.service_tier})


def pinned_by(fields: Fields) -> str | None:
    return first_set(fields, "cachedContent", "cached_content") or find_reference(
        fields, _CONTAINERS, _stored_item
    )


def thinking_depth(effort: str, budget: int, target: Target) -> Json:
    """Return the member of `thinkingConfig` by which this model is told how much to think."""
    if effort == "none":
        return {"thinkingBudget": _MIN_BUDGET if "-pro" in target.model else 0}  # Pro cannot be stopped
    usual = "level" if "gemini-3" in target.model else "budget"  # every model that thinks takes a budget
    if target.capabilities.compat.get("thinkingConfig", usual) == "level":
        return {"thinkingLevel": (effort_word(effort, target) or effort).upper()}
    return {"thinkingBudget": min(max(budget, _MIN_BUDGET), _MAX_BUDGET)}


def _thinking(target: Target, config: Json) -> Json | None:
    effort = target.overrides.reasoning_effort
    if effort is None:
        return None
    kept = {name: value for name, value in config.items() if name not in _EFFORT_FIELDS}
    return kept | thinking_depth(effort, BUDGETS[effort], target)


def _stored_item(item: Json) -> str | None:
    """A public URL, such as a video's, is no state: any channel can fetch it."""
    for name in ("fileUri", "file_uri"):
        uri = text(item.get(name))
        if (
            uri.startswith(("gs://", "files/"))
            or "/v1beta/files/" in uri
            or "googleapis.com/v1/files/" in uri
        ):
            return name
    return next((name for name in _STORES if item.get(name)), None)
