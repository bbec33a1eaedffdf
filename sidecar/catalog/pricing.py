"""What a call costs, as the provider will bill it."""

import math
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime

from sidecar.catalog.data import load_catalog
from sidecar.catalog.prices import Bands, Rates, user_rates
from sidecar.catalog.target import Target
from sidecar.core.bounded import Recent
from sidecar.core.usage import Metering, Usage

MAX_CACHED = 4096
REGIONAL_SURCHARGE = {("anthropic", "us"): 1.1}


class Pricer:
    """The user's price, else the provider's own figure, else genai-prices', else the catalog's."""

    def __init__(self, environ: Mapping[str, str], clock: Callable[[], float] = time.time) -> None:
        self._environ = environ
        self._clock = clock
        self._cached: Recent[tuple[Target, str | None, str | None], tuple[Bands, float]] = Recent(MAX_CACHED)

    def cost(self, target: Target, metering: Metering) -> float | None:
        usage = metering.usage
        if usage is None or (metering.reported_cost_usd is not None and target.price is None):
            return metering.reported_cost_usd
        total = 0.0
        for model, part in metering.other_models:
            if (other := self.rates(target, part.prompt, None, model)) is None:
                return None
            total += other.cost(part)
            usage = _less(usage, part)
        rates = self.rates(target, usage.prompt, metering.tier)
        if rates is None and target.channel.cloud and metering.model:  # a deployment's name says nothing
            rates = self.rates(target, usage.prompt, metering.tier, metering.model)
        if rates is None:
            return None
        total += rates.cost(usage, metering.cache_write_1h)
        if metering.region and target.price is None:
            total *= REGIONAL_SURCHARGE.get((target.channel.provider, metering.region), 1)
        for tool, uses in metering.server_tools:
            total += uses * rates.tools.get(tool, 0)
        return total

    def rates(
        self, target: Target, prompt: int = 0, tier: str | None = None, model: str | None = None
    ) -> Rates | None:
        """Return the rates now for a prompt of that many tokens, or None if they are not known."""
        key = (target, model, tier)
        cached = self._cached.get(key)
        if cached is None or self._clock() >= cached[1]:
            self._cached.put(key, cached := self._look_up(target, model or target.model, tier))
        for size, rates in cached[0]:
            if prompt > size or not size:
                return rates
        return None

    def _look_up(self, target: Target, model: str, tier: str | None) -> tuple[Bands, float]:
        """Return the rates, and until when they hold: list prices change only on the minute."""
        if target.price is not None:
            return ((0, user_rates(target.price)),), math.inf
        now = self._clock()
        catalog = load_catalog(self._environ)
        bands = catalog.bands(target.channel.provider, model, datetime.fromtimestamp(now, UTC), tier)
        return bands, now - now % 60 + 60


def _less(whole: Usage, part: Usage) -> Usage:
    return Usage(
        max(whole.input - part.input, 0),
        max(whole.cache_read - part.cache_read, 0),
        max(whole.cache_write - part.cache_write, 0),
        max(whole.output - part.output, 0),
    )
