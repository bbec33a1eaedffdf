"""What a call costs, as the provider will bill it."""

from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, time
from typing import NamedTuple

from sidecar.catalog.data import load_catalog
from sidecar.catalog.prices import Bands, Rates, Sheet, bands_of, user_rates
from sidecar.catalog.target import Target
from sidecar.core.bounded import Recent
from sidecar.core.usage import Metering, Usage

MAX_CACHED = 4096
REGIONAL_SURCHARGE = {("anthropic", "us"): 1.1}


def utc_today() -> date:
    return datetime.now(UTC).date()


def utc_clock() -> time:
    return datetime.now(UTC).time()


class _Cached(NamedTuple):
    sheet: Sheet
    bands: Bands
    day: date | None  # None for prices that change with the hour


class Pricer:
    """The user's price, else the provider's own figure, else genai-prices', else the catalog's."""

    def __init__(
        self,
        environ: Mapping[str, str],
        today: Callable[[], date] = utc_today,
        clock: Callable[[], time] = utc_clock,
    ) -> None:
        self._environ = environ
        self._today = today
        self._clock = clock
        self._cached: Recent[tuple[Target, str, str | None], _Cached] = Recent(MAX_CACHED)

    def cost(self, target: Target, metering: Metering) -> float | None:
        usage = metering.usage
        if usage is not None and target.price is not None:
            return user_rates(target.price).cost(usage, metering.cache_write_1h)
        if metering.reported_cost_usd is not None or usage is None:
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
        if metering.region:
            total *= REGIONAL_SURCHARGE.get((target.channel.provider, metering.region), 1)
        for tool, uses in metering.server_tools:
            total += uses * rates.tools.get(tool, 0)
        return total

    def rates(
        self, target: Target, prompt: int = 0, tier: str | None = None, model: str | None = None
    ) -> Rates | None:
        """Return today's rates for a prompt of that many tokens, or None if the model has no price."""
        if target.price is not None:
            return user_rates(target.price)
        key = (target, model or target.model, tier)
        day = self._today()
        cached = self._cached.get(key)
        if cached is None or cached.day != day:
            sheet = (
                cached.sheet if cached else load_catalog(self._environ).sheet(target.channel.provider, key[1])
            )
            hourly = any(period.hours for period in sheet)
            cached = _Cached(sheet, bands_of(sheet, tier, day, self._clock()), None if hourly else day)
            self._cached.put(key, cached)
        for size, rates in cached.bands:
            if prompt > size or not size:
                return rates
        return None


def _less(whole: Usage, part: Usage) -> Usage:
    return Usage(
        max(whole.input - part.input, 0),
        max(whole.cache_read - part.cache_read, 0),
        max(whole.cache_write - part.cache_write, 0),
        max(whole.output - part.output, 0),
    )
