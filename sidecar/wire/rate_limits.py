"""What an answer's headers say about the provider's rate limits."""

import re
import time
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from sidecar.wire.values import label, number


class Bucket(Struct, gc=False):
    name: str
    counts_tokens: bool  # a call takes its prompt's tokens from it
    limit: float | None
    remaining: float
    reset: float | None  # seconds until it is full


class _Source(NamedTuple):
    remaining: str
    limit: str
    reset: str
    period: str
    name: str
    counts_tokens: bool


def _sources(header: str, *names: str) -> list[_Source]:
    return [
        _Source(
            header.format(part="remaining", name=name),
            header.format(part="limit", name=name),
            header.format(part="reset", name=name),
            header.format(part="renewalperiod", name=name),
            name,
            counts_tokens=name.startswith(("tokens", "input-tokens")),
        )
        for name in names
    ]


_SOURCES = (
    *_sources("x-ratelimit-{part}-{name}", "requests", "tokens"),
    *_sources("x-ratelimit-{part}-{name}", "req-minute", "req-10-second", "tokens-minute"),  # Mistral
    *_sources("anthropic-ratelimit-{name}-{part}", "requests", "tokens", "input-tokens", "output-tokens"),
)
_REQUEST_IDS = ("x-request-id", "request-id", "x-amzn-requestid", "apim-request-id", "mistral-correlation-id")
_DURATION = re.compile(r"(?:(\d{1,6})h)?(?:(\d{1,6})m(?!s))?(?:(\d{1,9}(?:\.\d+)?)(s|ms)?)?")


def read_rate_limits(headers: Mapping[str, str]) -> list[Bucket]:
    buckets = []
    for source in _SOURCES:
        if source.remaining in headers and (remaining := number(headers[source.remaining])) is not None:
            limit = number(headers.get(source.limit))
            if limit and (period := number(headers.get(source.period))):
                # Azure's own reset is in milliseconds on some paths, and in rounded seconds on others.
                reset: float | None = period * max(1 - remaining / limit, 0)
            else:
                reset = _seconds_until(headers.get(source.reset))
            buckets.append(Bucket(source.name, source.counts_tokens, limit or None, remaining, reset))
    return buckets


def request_id(headers: Mapping[str, str]) -> str | None:
    for name in _REQUEST_IDS:
        if name in headers:
            return label(headers[name])
    return None


def _seconds_until(reset: str | None) -> float | None:
    """Read a duration (`284ms`, `6m0s`, `7`) or an RFC 3339 time."""
    if not reset:
        return None
    if duration := _DURATION.fullmatch(reset):
        hours, minutes, rest, unit = duration.groups("0")
        return int(hours) * 3600 + int(minutes) * 60 + float(rest) / (1000 if unit == "ms" else 1)
    try:
        full_at = datetime.fromisoformat(reset)
        cut_off = 0 if full_at.microsecond else 1  # a time in whole seconds may have lost nearly one
        return max(full_at.timestamp() + cut_off - time.time(), 0)
    except (ValueError, OverflowError):
        return None
