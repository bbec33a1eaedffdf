"""A model's list prices, and the rates that follow from them at a given time."""

import re
from collections.abc import Iterable, Mapping
from datetime import date, time
from functools import cached_property, lru_cache

from msgspec import Struct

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

    def holds(self, day: date, clock: time) -> bool:
        if self.hours:
            start, end = self.hours
            return start <= clock < end if start <= end else not end <= clock < start
        return self.since is None or self.since <= day


Sheet = tuple[Period, ...]


def bands_of(sheet: Sheet, tier: str | None, day: date, clock: time) -> Bands:
    """Return nothing if the sheet does not price tokens."""
    current = [period for period in sheet if period.holds(day, clock)]
    standard = [period for period in current if period.tier is None] or sheet[:1]
    prices = dict(standard[-1].prices) if standard else {}
    for period in reversed(current):
        if tier and period.tier == tier:
            prices |= period.prices
    if "input" not in prices:
        return ()
    sizes = {size for price in prices.values() if isinstance(price, tuple) for size, _ in price}
    return tuple((size, _rates(prices, size)) for size in sorted(sizes | {0}, reverse=True))


def _rates(prices: Prices, size: int) -> Rates:
    flat = {
        name: max(step for step in price if step[0] <= size)[1] if isinstance(price, tuple) else price
        for name, price in prices.items()
    }
    base = flat["input"]
    write = flat.get("cache_write", base)
    hour = flat.get("cache_write_1h", 2 * base if write > base else write)  # Anthropic's rule, wherever sold
    tools = {name: price / 1000 for name, price in flat.items() if name not in TOKEN_KINDS}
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
    resells: tuple[str, ...] = ()  # the lists of the makers whose standard prices it also charges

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


def find_sheet(model: str, own: PriceList, resold: Iterable[PriceList]) -> Sheet | None:
    name = model.lower()
    dashed = _COMPACT_DATE.sub(lambda found: "-{}-{}-{}".format(*found.groups()), name)
    for spelling in dict.fromkeys((name, dashed)):
        if (sheet := own.find(spelling)) is not None:
            return sheet
        for price_list in resold:
            if (sheet := price_list.find(spelling)) is not None:
                return tuple(period for period in sheet if period.tier is None)
    return None
