"""The circuit of one domain.

closed ──too many failures──▶ open ──time──▶ half_open ──probe succeeds──▶ closed
                                ▲                │
                                └──probe fails───┘
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from random import random

from sidecar.config.schema import CircuitSettings
from sidecar.core.events import CircuitState

PROBE_LEASE = 30.0
LONGEST_REOPENING = 60.0
LONGEST_HINT = 300.0
REOPENING_JITTER = 0.2
WINDOW_SLICES = 30


@dataclass(slots=True)
class _Slice:
    start: float
    attempts: int = 0
    failures: int = 0


class Circuit:
    """An attempt `claim`s a permit, and gives it back with `succeeded`, `failed` or `abandoned`.

    Permits are numbers that grow, and a change of state begins a new epoch of them. So the late outcome of
    an attempt from before the change counts for nothing, while that of a probe that outlived its lease does.
    """

    def __init__(self, jitter: Callable[[], float] = random) -> None:
        self._jitter = jitter
        self._window: deque[_Slice] = deque()
        self._epoch = 0
        self._permit = 0  # the latest given
        self._open_for = 0.0
        self._lease_ends = 0.0
        self.open_until: float | None = None

    def state(self, now: float) -> CircuitState:
        if self.open_until is None:
            return "closed"
        return "open" if now < self.open_until else "half_open"

    def blocked_for(self, now: float) -> float:
        """How long no attempt may go, at most: a probe can end it sooner."""
        if self.open_until is None:
            return 0.0
        return max(self.open_until - now, self._lease_ends - now, 0.0)

    def claim(self, now: float) -> int | None:
        if self.open_until is not None:
            if self.blocked_for(now):
                return None
            self._permit += 1
            self._lease_ends = now + PROBE_LEASE
        return self._permit

    def succeeded(self, permit: int, now: float, settings: CircuitSettings) -> None:
        if permit < self._epoch:
            return
        if self.open_until is None:
            self._current_slice(now, settings).attempts += 1
        else:
            self.close()

    def failed(self, permit: int, now: float, settings: CircuitSettings, hint: float | None = None) -> None:
        if permit < self._epoch:
            return
        if self.open_until is not None:
            self._open_for = max(min(self._open_for * 2, LONGEST_REOPENING), settings.open_for)
            pause = self._open_for * (1 + REOPENING_JITTER * self._jitter())
        elif self._trips(now, settings):
            pause = self._open_for = settings.open_for
        else:
            return
        self._begin_epoch(now + max(pause, min(hint or 0, LONGEST_HINT)))

    def abandoned(self, permit: int) -> None:
        """The attempt said nothing about the provider's health. If it was the probe, another may go."""
        if permit == self._permit:
            self._lease_ends = 0.0

    def open(self, now: float, seconds: float) -> None:
        """Take over what another sidecar found."""
        self._open_for = seconds
        self._begin_epoch(now + seconds)

    def close(self) -> None:
        self._begin_epoch(None)

    def _begin_epoch(self, open_until: float | None) -> None:
        self._epoch = self._permit = self._permit + 1
        self._window.clear()
        self._lease_ends = 0.0
        self.open_until = open_until

    def _trips(self, now: float, settings: CircuitSettings) -> bool:
        current = self._current_slice(now, settings)
        current.attempts += 1
        current.failures += 1
        attempts = sum(part.attempts for part in self._window)
        failures = sum(part.failures for part in self._window)
        return attempts >= settings.min_calls and failures / attempts >= settings.failure_rate

    def _current_slice(self, now: float, settings: CircuitSettings) -> _Slice:
        window = self._window
        while window and window[0].start <= now - settings.window:
            window.popleft()
        if not window or now - window[-1].start >= settings.window / WINDOW_SLICES:
            window.append(_Slice(now))
        return window[-1]
