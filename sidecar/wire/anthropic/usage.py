"""What a message's usage says about its bill."""

from sidecar.core.usage import Metering, Usage
from sidecar.wire.counts import served_tier, tools_used
from sidecar.wire.values import Json, count, label, obj, objects

_UNPINNED_REGIONS = (None, "global", "not_available")


def read_usage(usage: Json) -> Metering:
    if usage.get("input_tokens") is None and usage.get("output_tokens") is None:
        return Metering()
    steps = objects(usage.get("iterations")) or [usage]  # the top level omits compaction and advisors
    total = sum(map(counts, steps[1:]), counts(steps[0]))
    thinking = count(obj(usage.get("output_tokens_details")).get("thinking_tokens"))
    for_an_hour = sum(
        count(obj(step.get("cache_creation")).get("ephemeral_1h_input_tokens")) for step in steps
    )
    tools = obj(usage.get("server_tool_use"))
    server_tools = tools_used(
        web_search=count(tools.get("web_search_requests")), web_fetch=count(tools.get("web_fetch_requests"))
    )
    region = label(usage.get("inference_geo"))
    return Metering(
        usage=Usage(
            total.input, total.cache_read, total.cache_write, total.output, min(thinking, total.output)
        ),
        cache_write_1h=min(for_an_hour, total.cache_write),
        reports_caching=usage.get("cache_read_input_tokens") is not None,
        multi_step=len(steps) > 1 or bool(server_tools),
        other_models=tuple((model, counts(step)) for step in steps if (model := label(step.get("model")))),
        tier=served_tier(usage.get("speed")) or served_tier(usage.get("service_tier")),
        region=None if region in _UNPINNED_REGIONS else region,
        server_tools=server_tools,
    )


def counts(usage: Json) -> Usage:
    return Usage(
        count(usage.get("input_tokens")),
        count(usage.get("cache_read_input_tokens")),
        count(usage.get("cache_creation_input_tokens")),
        count(usage.get("output_tokens")),
    )
