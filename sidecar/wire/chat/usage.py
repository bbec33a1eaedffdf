"""Usage as OpenAI reports it, and as the compatible vendors bend it."""

from sidecar.core.usage import Metering, Usage
from sidecar.wire.counts import disjoint, served_tier, tools_used
from sidecar.wire.values import Json, count, number, obj

_TICKS_PER_USD = 1e10
_CACHE_READS = ("prompt_cache_hit_tokens", "num_cached_tokens", "cached_tokens")  # DeepSeek, Mistral, Kimi


def read_usage(usage: Json) -> Metering:
    details = obj(usage.get("prompt_tokens_details"))
    reads = [n for n in (details.get("cached_tokens"), *map(usage.get, _CACHE_READS)) if n is not None]
    searches = count(obj(usage.get("server_tool_use_details")).get("web_search_requests"))
    return Metering(
        usage=_counts(usage, details, max(map(count, reads), default=0)),
        reports_caching=bool(reads),
        multi_step=bool(searches),
        tier=served_tier(usage.get("service_tier")),
        server_tools=tools_used(web_search=searches) if searches else (),
        reported_cost_usd=reported_cost(usage),
    )


def reported_cost(usage: Json) -> float | None:
    cost = usage.get("cost")
    if cost is None:
        ticks = usage.get("cost_in_usd_ticks")  # xAI's; a cloud that resells Grok and bills for it says 0
        return ticks / _TICKS_PER_USD if type(ticks) is int and 0 < ticks < 2**63 else None
    own = number(obj(cost).get("total_cost", cost))  # Perplexity itemises; OpenRouter gives a number
    if own is not None and usage.get("is_byok") is True:  # then `cost` is only OpenRouter's fee
        return own + (number(obj(usage.get("cost_details")).get("upstream_inference_cost")) or 0)
    return own


def _counts(usage: Json, details: Json, read: int) -> Usage | None:
    stated = (usage.get("prompt_tokens"), usage.get("completion_tokens"), usage.get("total_tokens"))
    if stated == (None, None, None):
        return None
    prompt, output, total = map(count, stated)
    reasoning = count(obj(usage.get("completion_tokens_details")).get("reasoning_tokens"))
    surplus = total - prompt - output
    if surplus > 0:
        if not prompt or surplus == count(details.get("audio_tokens")):  # Voyage's total; Mistral's audio
            prompt += surplus
        else:  # xAI and Gemini leave thinking out of the completion
            output += surplus
            reasoning = reasoning or (surplus if stated[1] is not None else 0)
    write = count(details.get("cache_write_tokens"))
    return disjoint(prompt=prompt, read=read, write=write, output=output, reasoning=reasoning)
