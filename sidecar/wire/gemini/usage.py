"""What `usageMetadata` says about the bill."""

from sidecar.core.usage import Metering
from sidecar.wire.counts import disjoint, served_tier
from sidecar.wire.values import Json, count


def has_counts(usage: Json) -> bool:
    """Vertex sends `usageMetadata` without any on a stream's first chunks."""
    return "promptTokenCount" in usage or "candidatesTokenCount" in usage


def read_usage(usage: Json) -> Metering:
    if not has_counts(usage):
        return Metering()
    tool_results = count(usage.get("toolUsePromptTokenCount"))
    thoughts = count(usage.get("thoughtsTokenCount"))
    return Metering(
        usage=disjoint(
            prompt=count(usage.get("promptTokenCount")) + tool_results,
            read=count(usage.get("cachedContentTokenCount")),
            output=count(usage.get("candidatesTokenCount")) + thoughts,
            reasoning=thoughts,
        ),
        reports_caching=True,  # Gemini omits every count that is 0
        multi_step=tool_results > 0,
        tier=served_tier(usage.get("serviceTier")) or served_tier(usage.get("trafficType")),
    )
