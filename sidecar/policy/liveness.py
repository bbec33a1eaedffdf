"""The watchdog's decisions for one attempt."""

import math
from enum import Enum, auto

LONGEST_UNREPORTED_SILENCE = 30.0
LONGEST_INTERVAL = 10.0
WAIT_AFTER_ERROR = 1.0  # usage and an end marker may still follow an error event


class Alarm(Enum):
    TIMED_OUT = auto()
    STALLED = auto()
    HOLD_OVER = auto()


class Liveness:
    """The relay only notes times here. One timer calls `check`, and again at `next_check`."""

    __slots__ = ("_idle", "_reported", "_stall", "deadline", "hold_until", "last_output", "paused")

    def __init__(self, now: float, first_output: float, idle: float) -> None:
        self.deadline = now + first_output  # applies until there is output
        self.hold_until = math.inf
        self.last_output: float | None = None
        self.paused = False  # while the client is slow, the provider cannot be blamed for silence
        self._idle = idle
        self._stall = min(LONGEST_UNREPORTED_SILENCE, idle / 2)
        self._reported: float | None = None

    def resume(self, now: float) -> None:
        self.paused = False
        if self.last_output is not None:
            self.last_output = now

    def expect_end(self, now: float) -> None:
        self.deadline = now + WAIT_AFTER_ERROR
        self.last_output = None
        self.hold_until = math.inf

    def check(self, now: float) -> Alarm | None:
        if self.paused:
            return None
        if now >= self._timeout_at():
            return Alarm.TIMED_OUT
        if now >= self.hold_until:
            self.hold_until = math.inf
            return Alarm.HOLD_OVER
        if now >= self._stall_at():
            self._reported = self.last_output
            return Alarm.STALLED
        return None

    def next_check(self, now: float) -> float:
        """Never further off than a stall or the usual hold takes, so that neither needs a new timer."""
        routine = now + min(self._stall, LONGEST_INTERVAL)
        return routine if self.paused else min(self._timeout_at(), self.hold_until, self._stall_at(), routine)

    def _timeout_at(self) -> float:
        return self.deadline if self.last_output is None else self.last_output + self._idle

    def _stall_at(self) -> float:
        if self.last_output is None or self.last_output == self._reported:
            return math.inf
        return self.last_output + self._stall
