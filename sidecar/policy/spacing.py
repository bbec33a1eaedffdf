"""Learns the rate of a provider that says only "retry after".

Its bucket was empty at each of two runs of refusals, so the calls that it took between them show its
rate. Refusals that are few and far between are rather someone else's doing, and teach nothing.
"""

import math
from typing import NamedTuple

ENOUGH_REFUSALS = 6
ENOUGH_SHARE = 1 / 3
TRUSTED_FOR = 60.0
MARGIN = 1.05
QUICKEN = 0.997  # at each call, to find out whether more is allowed
SLOW_DOWN = 1.15  # at each refusal, but never past what was measured


class _Count(NamedTuple):
    at: float
    taken: int
    refused: int


class Spacing:
    def __init__(self) -> None:
        self.next_at = 0.0
        self._gap = self._measured_gap = 0.0
        self._trusted_until = -math.inf
        self._taken = self._refused = 0
        self._anchor = _Count(-math.inf, 0, 0)
        self._last_hint: tuple[float, float] | None = None  # when it came, and how long it said

    def sent(self, now: float) -> None:
        if self._last_hint is not None:
            self._measure(*self._last_hint)
            self._last_hint = None
        self._taken += 1
        if now < self._trusted_until:
            self._gap *= QUICKEN
            self.next_at = now + self._gap

    def refused(self, now: float, hint: float) -> None:
        self._taken -= 1
        self._refused += 1
        self._last_hint = now, hint
        self._gap = min(self._gap * SLOW_DOWN, self._measured_gap)

    def _measure(self, told_at: float, hint: float) -> None:
        """Never while spacing: it would measure its own gaps, and grow ever slower."""
        count, anchor = _Count(told_at + hint, self._taken, self._refused), self._anchor
        elapsed, taken, refused = (
            count.at - anchor.at,
            count.taken - anchor.taken,
            count.refused - anchor.refused,
        )
        if 0 < elapsed < TRUSTED_FOR and told_at >= self._trusted_until:
            if refused < ENOUGH_REFUSALS:
                return
            if taken > 0 and refused >= ENOUGH_SHARE * (refused + taken):
                self._gap = self._measured_gap = min(elapsed / taken * MARGIN, max(hint, 1))
                self._trusted_until = count.at + TRUSTED_FOR
        self._anchor = count
