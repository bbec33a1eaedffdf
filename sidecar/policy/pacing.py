"""Holds calls that one domain's rate limit would refuse.

The provider's buckets refill steadily. Each answer's headers say how full they were when its request
arrived; from there, the pacer adds the refill and takes off the calls that have gone since.
"""

from collections.abc import Sequence

from msgspec import Struct

from sidecar.core.usage import Usage
from sidecar.policy.spacing import Spacing
from sidecar.wire.rate_limits import Bucket

LONGEST_HOLD = 300.0
ASSUMED_PERIOD = 60.0  # of a limit that names no reset time
BYTES_PER_TOKEN = 4


class Charge(Struct):
    """What one attempt is expected to take from the buckets."""

    size: int
    at: float
    calls_before: int
    bytes_before: int


class _Level(Struct):
    bucket: Bucket
    limit: float
    rate: float
    level: float
    at: float

    def refill(self, now: float) -> None:
        self.level = min(self.limit, self.level + self.rate * (now - self.at))
        self.at = now


class Pacer:
    def __init__(self) -> None:
        self.held_until = 0.0
        self._levels: list[_Level] = []
        self._spacing = Spacing()
        self._observed_call = -1
        self._calls = 0
        self._bytes = 0
        self._last_usage: tuple[Usage, int] | None = None

    def ready_at(self, size: int) -> float:
        """When a request of `size` bytes would fit. A time in the past means now."""
        ready = self.held_until if self._levels else max(self.held_until, self._spacing.next_at)
        for level in self._levels:
            missing = min(self._cost(level.bucket, size), level.limit) - level.level
            if missing > 0:
                ready = max(ready, level.at + min(missing / level.rate, LONGEST_HOLD))
        return ready

    def charge(self, size: int, now: float) -> Charge:
        charge = Charge(size, now, self._calls, self._bytes)
        self._calls += 1
        self._bytes += size
        self._spacing.sent(now)
        for level in self._levels:
            level.refill(now)
            level.level -= min(self._cost(level.bucket, size), level.limit)
        return charge

    def refund(self, charge: Charge) -> None:
        """The attempt was never sent."""
        for level in self._levels:
            level.level = min(level.limit, level.level + self._cost(level.bucket, charge.size))

    def refused(self, now: float, hint: float) -> None:
        self.hold(now, hint)
        self._spacing.refused(now, min(hint, LONGEST_HOLD))

    def hold(self, now: float, seconds: float) -> None:
        self.held_until = max(self.held_until, now + min(seconds, LONGEST_HOLD))

    def observe(self, charge: Charge, buckets: Sequence[Bucket], now: float) -> None:
        if charge.calls_before < self._observed_call:
            return
        self._observed_call = charge.calls_before
        calls_since = self._calls - charge.calls_before - 1
        mean_size = (self._bytes - charge.bytes_before - charge.size) // max(calls_since, 1)
        self._levels = [level for bucket in buckets if (level := _level_of(bucket, charge.at))]
        for level in self._levels:
            level.level -= calls_since * min(self._cost(level.bucket, mean_size), level.limit)
            level.refill(now)

    def learn(self, usage: Usage, size: int) -> None:
        self._last_usage = usage, max(size, 1)

    def _cost(self, bucket: Bucket, size: int) -> float:
        """Errs low: a call held for nothing is worse than a 429, which is retried anyway.

        Cache reads are left out, as most providers do not count them.
        """
        if not bucket.counts_tokens:
            return 1
        if self._last_usage is None:
            return max(size / BYTES_PER_TOKEN, 1)
        usage, last_size = self._last_usage
        fresh_input = (usage.input + usage.cache_write) * min(size / last_size, 1)
        return max(fresh_input if "input" in bucket.name else fresh_input + usage.output, 1)


def _level_of(bucket: Bucket, at: float) -> _Level | None:
    if bucket.limit is None:
        if bucket.remaining > 0 or not bucket.reset:
            return None
        return _Level(bucket, limit=1, rate=1 / bucket.reset, level=0, at=at)
    used = bucket.limit - bucket.remaining
    if bucket.limit <= 0 or used <= 0 or bucket.reset == 0:
        return None
    rate = used / bucket.reset if bucket.reset else bucket.limit / ASSUMED_PERIOD
    return _Level(bucket, bucket.limit, rate, bucket.remaining, at)
