"""What cached tokens were worth: the same call priced twice, with them read and with them paid for."""

from typing import Protocol

from msgspec.structs import replace

from sidecar.catalog.target import Target
from sidecar.core.usage import Metering, Usage


class Prices(Protocol):
    def cost(self, target: Target, metering: Metering) -> float | None: ...


def with_more_read(usage: Usage, tokens: int) -> Usage:
    """Tokens that missed were written again, where the provider bills writes, and plain input otherwise."""
    written = min(tokens, usage.cache_write)
    plain = min(tokens - written, usage.input)
    return replace(
        usage,
        input=usage.input - plain,
        cache_read=usage.cache_read + written + plain,
        cache_write=usage.cache_write - written,
    )


def with_less_read(usage: Usage, tokens: int, *, written: bool) -> Usage:
    tokens = min(tokens, usage.cache_read)
    usage = replace(usage, cache_read=usage.cache_read - tokens)
    if written:
        return replace(usage, cache_write=usage.cache_write + tokens)
    return replace(usage, input=usage.input + tokens)


def uncached(usage: Usage) -> Usage:
    return replace(usage, input=usage.prompt, cache_read=0, cache_write=0)


def extra_cost(
    prices: Prices, target: Target, metering: Metering, dearer: Usage, cheaper: Usage
) -> float | None:
    """Both are priced from the rates, since a provider's own figure exists only for what really happened."""
    high, low = (prices.cost(target, _restated(metering, usage)) for usage in (dearer, cheaper))
    return None if high is None or low is None else round(high - low, 10)


def _restated(metering: Metering, usage: Usage) -> Metering:
    """One-hour marks come before shorter ones, so the earliest tokens are the first to count as such."""
    written = metering.usage.cache_write if metering.usage else 0
    hourly = metering.cache_write_1h and max(metering.cache_write_1h + usage.cache_write - written, 0)
    return replace(metering, usage=usage, cache_write_1h=hourly, reported_cost_usd=None, other_models=())
