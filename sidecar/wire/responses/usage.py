"""What a response object says about its bill."""

from collections import Counter

from sidecar.core.usage import Metering, Usage
from sidecar.wire.chat.usage import reported_cost
from sidecar.wire.counts import disjoint, served_tier, tools_used
from sidecar.wire.values import Json, count, label, obj, objects, text

_HOSTED_CALLS = (
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
    "mcp_call",
)


def read_response(response: Json) -> Metering:
    usage = obj(response.get("usage"))
    details = obj(usage.get("input_tokens_details"))
    items = Counter(text(item.get("type")) for item in objects(response.get("output")))
    billed_searches = obj(obj(response.get("tool_usage")).get("web_search")).get("num_requests")
    searches = items["web_search_call"] if billed_searches is None else count(billed_searches)
    ending = label(obj(response.get("incomplete_details")).get("reason") or response.get("status"))
    return Metering(
        usage=_counts(usage, details),
        reports_caching=details.get("cached_tokens") is not None,
        multi_step=not items.keys().isdisjoint(_HOSTED_CALLS)
        or bool(usage.get("num_server_side_tools_used")),
        tier=served_tier(response.get("service_tier")),
        server_tools=tools_used(web_search=searches, file_search=items["file_search_call"]),
        reported_cost_usd=reported_cost(usage),
        model=label(response.get("model")),
        response_id=label(response.get("id")),
        finish_reason=None if ending in ("queued", "in_progress") else ending,
    )


def _counts(usage: Json, details: Json) -> Usage | None:
    if usage.get("input_tokens") is None and usage.get("output_tokens") is None:
        return None
    return disjoint(
        prompt=count(usage.get("input_tokens")),
        read=count(details.get("cached_tokens")),
        write=count(details.get("cache_write_tokens")),
        output=count(usage.get("output_tokens")),
        reasoning=count(obj(usage.get("output_tokens_details")).get("reasoning_tokens")),
    )
