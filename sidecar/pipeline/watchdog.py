"""The one timer of an attempt."""

import asyncio
from collections.abc import Callable
from time import monotonic

from sidecar.pipeline.waiting import TIMER_RESOLUTION
from sidecar.policy.liveness import Alarm, Liveness


class Watchdog:
    __slots__ = ("_due", "_liveness", "_on_alarm", "_timer")

    def __init__(self, liveness: Liveness, on_alarm: Callable[[Alarm], None], now: float) -> None:
        self._liveness = liveness
        self._on_alarm = on_alarm
        self._arm(now)

    def reconsider(self, now: float) -> None:
        """Call it after bringing a deadline forward."""
        if self._liveness.next_check(now) < self._due:
            self._timer.cancel()
            self._arm(now)

    def stop(self) -> None:
        self._timer.cancel()
        del self._on_alarm  # a cycle through it would keep the whole call until the next collection

    def _arm(self, now: float) -> None:
        self._due = self._liveness.next_check(now)
        self._timer = asyncio.get_running_loop().call_later(self._due - now + TIMER_RESOLUTION, self._check)

    def _check(self) -> None:
        now = monotonic()
        alarm = self._liveness.check(now)
        if alarm is not Alarm.TIMED_OUT:
            self._arm(now)
        if alarm is not None:
            self._on_alarm(alarm)
