"""Whether to try again, when, and where."""

from collections.abc import Callable
from dataclasses import dataclass
from random import random

from sidecar.config.schema import RetrySettings
from sidecar.core.failure import Failure, FailureKind
from sidecar.core.refusal import Reason, Refusal

Setback = Failure | Refusal
"""An attempt that failed, or one that the sidecar did not let go."""

MAX_LOST_ANSWERS = 2

_TURNED_AWAY = {FailureKind.OVERLOADED, FailureKind.RATE_LIMITED, FailureKind.UNREACHABLE}
_UNHEALTHY = _TURNED_AWAY | {FailureKind.SERVER_ERROR, FailureKind.TIMEOUT, FailureKind.BROKEN}
_TRANSIENT = _UNHEALTHY | {FailureKind.STALE_CONNECTION}
_NEVER_AGAIN_HERE = {FailureKind.QUOTA, FailureKind.CONTEXT_OVERFLOW, FailureKind.BAD_CERTIFICATE}
_NOTHING_DONE = _TURNED_AWAY | _NEVER_AGAIN_HERE | {FailureKind.BAD_CREDENTIAL}


def name_of(setback: Setback | None) -> str:
    if setback is None:
        return "ok"
    return setback.reason.value if isinstance(setback, Refusal) else setback.kind.value


def is_retryable(failure: Failure) -> bool:
    if failure.kind in _NEVER_AGAIN_HERE:
        return False
    return failure.kind in _TRANSIENT if failure.should_retry is None else failure.should_retry


def asks_for_pause(failure: Failure) -> bool:
    return failure.kind is FailureKind.RATE_LIMITED and failure.retry_after is not None


def counts_against_circuit(failure: Failure) -> bool:
    return failure.kind in _UNHEALTHY and is_retryable(failure) and not asks_for_pause(failure)


def is_circuit_open(setback: Setback | None) -> bool:
    return isinstance(setback, Refusal) and setback.reason is Reason.CIRCUIT_OPEN


def suits_a_fallback(setback: Setback) -> bool:
    if isinstance(setback, Refusal):
        return setback.reason is not Reason.BUDGET_EXCEEDED
    return setback.kind is not FailureKind.CLIENT_ERROR or is_retryable(setback)


def is_safe_to_repeat(setback: Setback, *, changes_state: bool, lost_answers: int) -> bool:
    """False if the provider may have done work that it must not do, or bill, once more."""
    if isinstance(setback, Refusal):
        return True
    if changes_state:
        return not setback.lost and (setback.kind in _NOTHING_DONE or setback.should_retry is True)
    return lost_answers < MAX_LOST_ANSWERS


@dataclass(slots=True)
class Recovery:
    """The retry budget of one call at one candidate."""

    settings: RetrySettings
    deadline: float
    last_resort: bool  # the last candidate of a foreground call
    jitter: Callable[[], float] = random
    retries: int = 0
    distrusts_pool: bool = False  # the one free retry is used, and the others go on new connections too
    spent: bool = False  # the whole budget went, so the client should not begin again

    def next_delay(self, setback: Setback, now: float, *, has_answered: bool) -> float | None:
        """None means that this candidate is done with.

        An address that has never answered is more likely a mistake than an outage, so it fails fast.
        """
        settings = self.settings
        persists = self.last_resort and has_answered and settings.retries > 0
        if isinstance(setback, Refusal):
            if not (persists and is_circuit_open(setback)):
                return None
            self.spent = self.retries > 0 and now + setback.wait >= self.deadline
            return setback.wait if now + setback.wait < self.deadline else None
        if setback.kind is FailureKind.STALE_CONNECTION and not self.distrusts_pool:
            self.distrusts_pool = True
            return 0.0
        hint = setback.retry_after or 0.0
        if not is_retryable(setback) or (hint and now + hint >= self.deadline):
            return None
        back_off = min(settings.base_delay * 2 ** min(self.retries, 30), settings.max_delay)
        delay = max(hint, back_off * (0.75 + 0.25 * self.jitter()))
        budget = settings.foreground_retries if persists else settings.retries
        if self.retries >= budget or now + delay >= self.deadline:
            self.spent = has_answered and self.retries > 0
            return None
        self.retries += 1
        return delay
