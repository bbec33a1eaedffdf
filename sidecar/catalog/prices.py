"""A model's list prices, and the rates that follow from them at a given time."""

import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from functools import cached_property, lru_cache

from msgspec import Struct

from sidecar.catalog.tiers import TierRule
from sidecar.config.schema import UserPrice
from sidecar.core.usage import Usage

Steps = tuple[tuple[int, float], ...]
"""Prices by prompt size: each applies to the whole call once the prompt has more tokens than it names."""

Prices = dict[str, float | Steps]
"""USD per million tokens by the names of `Rates`, and per thousand uses for a server tool."""

TOKEN_KINDS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")

_COMPACT_DATE = re.compile(r"-(20\d\d)(\d\d)(\d\d)(?=$|[-:])")
_compiled = lru_cache(maxsize=1024)(re.compile)


class Rates(Struct, frozen=True):
    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    tools: Mapping[str, float]

    def cost(self, usage: Usage, written_for_an_hour: int = 0) -> float:
        hour = min(written_for_an_hour, usage.cache_write)
        return (
            usage.input * self.input
            + usage.output * self.output
            + usage.cache_read * self.cache_read
            + (usage.cache_write - hour) * self.cache_write
            + hour * self.cache_write_1h
        ) / 1e6


Bands = tuple[tuple[int, Rates], ...]
"""Rates by prompt size, the longest prompts first."""


class Period(Struct, frozen=True, omit_defaults=True):
    """Prices, and when they hold. Those of a service tier replace only the ones that they name."""

    prices: Prices
    tier: str | None = None
    since: date | None = None
    hours: tuple[time, time] | None = None  # UTC; the span may cross midnight

    def holds(self, now: datetime) -> bool:
        if self.hours:
            (start, end), clock = self.hours, now.time()
            return start <= clock < end if start <= end else not end <= clock < start
        return self.since is None or self.since <= now.date()


Sheet = tuple[Period, ...]


def bands_of(sheet: Sheet, now: datetime, tier: str | None = None, rule: TierRule | None = None) -> Bands:
    """Return nothing if the sheet does not price tokens, or if neither it nor `rule` prices the tier."""
    current = [period for period in sheet if period.holds(now)]
    standard = [period for period in current if period.tier is None] or sheet[:1]
    prices, factor = standard[-1].prices if standard else {}, 1.0
    if tier:
        if listed := _of_tier(current, tier) or (rule and rule.like and _of_tier(current, rule.like)):
            prices = prices | listed
        elif rule:
            factor = rule.factor
        else:
            return ()
    if "input" not in prices:
        return ()
    sizes = {size for price in prices.values() if isinstance(price, tuple) for size, _ in price}
    return tuple((size, _rates(prices, size, factor)) for size in sorted(sizes | {0}, reverse=True))


def _of_tier(periods: list[Period], tier: str) -> Prices:
    """A tier's periods are listed newest first."""
    return {
        name: price
        for period in reversed(periods)
        if period.tier == tier
        for name, price in period.prices.items()
    }


def _rates(prices: Prices, size: int, factor: float) -> Rates:
    flat, tools = {}, {}
    for name, price in prices.items():
        amount = max(step for step in price if step[0] <= size)[1] if isinstance(price, tuple) else price
        if name in TOKEN_KINDS:
            flat[name] = amount * factor
        else:
            tools[name] = amount / 1000
    base = flat["input"]
    write = flat.get("cache_write", base)
    hour = flat.get("cache_write_1h", 2 * base if write > base else write)  # Anthropic's rule, wherever sold
    return Rates(base, flat.get("output", 0), flat.get("cache_read", base), write, hour, tools)


def user_rates(price: UserPrice) -> Rates:
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input if price.cache_write is None else price.cache_write
    hour = write if price.cache_write_1h is None else price.cache_write_1h
    return Rates(price.input, price.output, read, write, hour, {})


class Pattern(Struct, frozen=True, omit_defaults=True):
    """Matches a model id, in lower case, if any of its parts does."""

    names: tuple[str, ...] = ()
    prefixes: tuple[str, ...] = ()
    suffixes: tuple[str, ...] = ()
    fragments: tuple[str, ...] = ()
    regexes: tuple[str, ...] = ()
    conjunctions: tuple[tuple["Pattern", ...], ...] = ()

    def matches(self, name: str) -> bool:
        if name in self.names or name.startswith(self.prefixes) or name.endswith(self.suffixes):
            return True
        for fragment in self.fragments:  # plain loops: a listing asks this tens of thousands of times
            if fragment in name:
                return True
        for regex in self.regexes:
            if _compiled(regex).search(name):
                return True
        return bool(self.conjunctions) and any(
            all(part.matches(name) for part in parts) for parts in self.conjunctions
        )


class PriceRule(Struct, frozen=True):
    pattern: Pattern
    sheet: Sheet


class PriceList(Struct, frozen=True, dict=True, omit_defaults=True):
    """One provider's prices. The first rule that matches a model is its price."""

    rules: tuple[PriceRule, ...] = ()
    resells: tuple[str, ...] = ()  # the lists of the makers whose prices it also charges

    @cached_property
    def exact(self) -> dict[str, int]:
        numbered = reversed(list(enumerate(self.rules)))
        return {name: index for index, rule in numbered for name in rule.pattern.names}

    @cached_property
    def _inexact(self) -> list[tuple[int, Pattern]]:
        patterns = enumerate(rule.pattern for rule in self.rules)
        return [(index, pattern) for index, pattern in patterns if pattern != Pattern(pattern.names)]

    def find(self, name: str) -> Sheet | None:
        found = self.exact.get(name, len(self.rules))
        for index, pattern in self._inexact:
            if index > found:
                break
            if pattern.matches(name):
                found = index
        return self.rules[found].sheet if found < len(self.rules) else None


def find_sheet(model: str, price_lists: Sequence[PriceList]) -> Sheet | None:
    name = model.lower().removeprefix("models/")  # as Google's own listing has it
    for spelling in dict.fromkeys((name, _COMPACT_DATE.sub(r"-\1-\2-\3", name))):
        for price_list in price_lists:
            if (sheet := price_list.find(spelling)) is not None:
                return sheet
    return None
