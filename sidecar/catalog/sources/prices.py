"""genai-prices' data as our price lists, so that serving does not pay for importing the library."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

from genai_prices import types

from sidecar.catalog.prices import Pattern, Period, PriceList, PriceRule, Prices, Sheet
from sidecar.catalog.profiles import PROFILES

_NAMES = {
    "input_mtok": "input",
    "output_mtok": "output",
    "cache_read_mtok": "cache_read",
    "cache_write_mtok": "cache_write",
    "cache_write_1h_mtok": "cache_write_1h",
    "web_searches_kcount": "web_search",
    "storage_searches_kcount": "file_search",
}
_TIER_KEYS = ("service_tier", "speed", "processing")


def price_lists(providers: list[types.Provider]) -> dict[str, PriceList]:
    """Return the lists that built-in providers use, by their exact ids."""
    wanted = {profile.price_list for profile in PROFILES.values()}
    return {
        provider.id: PriceList(
            tuple(PriceRule(_pattern(model.match), _sheet(model)) for model in provider.models),
            tuple(provider.fallback_model_providers or ()),
        )
        for provider in providers
        if provider.id in wanted
    }


def _pattern(clause: types.MatchLogic) -> Pattern:
    parts: dict[str, list[Any]] = defaultdict(list)
    for name, value in _alternatives(clause):
        parts[name].append(value)
    return Pattern(**{name: tuple(values) for name, values in parts.items()})


def _alternatives(clause: types.MatchLogic) -> Iterator[tuple[str, Any]]:
    match clause:
        case types.ClauseEquals(text):
            yield "names", text.lower()
        case types.ClauseStartsWith(text):
            yield "prefixes", text.lower()
        case types.ClauseEndsWith(text):
            yield "suffixes", text.lower()
        case types.ClauseContains(text):
            yield "fragments", text.lower()
        case types.ClauseRegex(text):
            yield "regexes", re.compile(text).pattern  # a faulty one fails now, not during a call
        case types.ClauseAnd(clauses):
            yield "conjunctions", tuple(map(_pattern, clauses))
        case types.ClauseOr(clauses):
            for alternative in clauses:
                yield from _alternatives(alternative)


def _sheet(model: types.ModelInfo) -> Sheet:
    listed = model.prices if isinstance(model.prices, list) else [types.ConditionalPrice(prices=model.prices)]
    periods = [_period(entry.prices, entry.constraint) for entry in listed]
    if not any(period.prices for period in periods):  # free, or sold by another unit than tokens
        return (Period({"input": 0}),) if model.id.endswith(":free") else ()
    for variant in model.price_variants or ():
        tier = next((variant.when[key] for key in _TIER_KEYS if key in variant.when), None)
        if tier and len(variant.when) == 1 and tier != "default":
            periods.append(_period(variant.prices, variant.constraint, tier))
    return tuple(periods)


def _period(source: types.ModelPrice, constraint: object, tier: str | None = None) -> Period:
    prices: Prices = {}
    for theirs, ours in _NAMES.items():
        match vars(source).get(theirs):
            case types.TieredPrices(base, tiers):
                prices[ours] = ((0, float(base)), *((step.start, float(step.price)) for step in tiers))
            case Decimal() as price:
                prices[ours] = float(price)
    match constraint:
        case types.StartDateConstraint(since):
            return Period(prices, tier, since=since)
        case types.TimeOfDateConstraint(start, end):
            return Period(prices, tier, hours=(_in_utc(start), _in_utc(end)))
    return Period(prices, tier)


def _in_utc(clock: time) -> time:
    return datetime.combine(date(2000, 1, 1), clock, clock.tzinfo or UTC).astimezone(UTC).time()
