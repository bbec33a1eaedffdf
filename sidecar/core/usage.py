"""Token counts, and the rest of what a provider says about its bill."""

from __future__ import annotations

from msgspec import Struct


class Usage(Struct, frozen=True, gc=False):
    """The first four counts are disjoint; `reasoning` is a part of `output`."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    reasoning: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.input + other.input,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
            self.output + other.output,
            self.reasoning + other.reasoning,
        )


class Metering(Struct, kw_only=True):
    """What one answer reported about itself."""

    usage: Usage | None = None
    cache_write_1h: int = 0  # the part of `usage.cache_write` that is kept for an hour
    reports_caching: bool = False  # the answer had a field for cached tokens, even if it held 0
    multi_step: bool = False  # `usage` sums several server-side steps, so it is not one prompt's size
    other_models: tuple[tuple[str, Usage], ...] = ()  # parts of `usage` billed at another model's rates
    tier: str | None = None  # as served, in lower case: "flex", "priority", "fast", "batch"; None is standard
    region: str | None = None  # where inference was pinned, if that changes the price
    server_tools: tuple[tuple[str, int], ...] = ()  # such as ("web_search", 2)
    reported_cost_usd: float | None = None
    model: str | None = None
    response_id: str | None = None
    finish_reason: str | None = None
