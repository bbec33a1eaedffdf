import math

import pytest

from sidecar.config.schema import RetrySettings
from sidecar.core.failure import Failure, FailureKind
from sidecar.core.refusal import Reason, Refusal
from sidecar.policy.liveness import Alarm, Liveness
from sidecar.policy.recovery import Recovery, counts_against_circuit

OVERLOADED = Failure(FailureKind.OVERLOADED)
OPEN = Refusal(Reason.CIRCUIT_OPEN, "", wait=10)


def delays(setback, *, last_resort=False, deadline=math.inf, answered=True, jitter=1.0, **settings):
    recovery, waited = Recovery(RetrySettings(**settings), deadline, last_resort, lambda: jitter), []
    while (delay := recovery.next_delay(setback, sum(waited), has_answered=answered)) is not None:
        waited.append(delay)
    return waited, recovery.spent


def test_back_off_doubles_up_to_its_cap_with_jitter():
    assert delays(OVERLOADED) == ([0.5, 1], True)
    assert delays(OVERLOADED, jitter=0) == ([0.375, 0.75], True)
    assert delays(OVERLOADED, last_resort=True) == ([0.5, 1, 2, 4, *[8] * 8], True)


def test_one_deadline_bounds_all_the_waits():
    assert delays(OVERLOADED, last_resort=True, deadline=4) == ([0.5, 1, 2], True)
    assert delays(OPEN, last_resort=True, deadline=25) == ([10, 10], False)


def test_a_hint_is_obeyed_or_handed_back():
    assert delays(Failure(FailureKind.RATE_LIMITED, retry_after=20), deadline=30) == ([20], False)


def test_only_a_last_resort_at_an_address_that_has_answered_persists():
    assert delays(OVERLOADED, last_resort=True, answered=False) == ([0.5, 1], False)
    assert delays(OPEN) == delays(OPEN, last_resort=True, answered=False) == ([], False)


def test_no_retries_ends_all_of_them():
    for setback in (OVERLOADED, OPEN):
        assert delays(setback, last_resort=True, retries=0) == ([], False)


@pytest.mark.parametrize(
    ("failure", "counts"),
    [
        (Failure(FailureKind.TIMEOUT), True),
        (Failure(FailureKind.RATE_LIMITED), True),
        (Failure(FailureKind.RATE_LIMITED, retry_after=1), False),
        (Failure(FailureKind.OVERLOADED, retry_after=1), True),
        (Failure(FailureKind.CLIENT_ERROR), False),
        (Failure(FailureKind.QUOTA), False),
    ],
)
def test_what_counts_against_the_circuit(failure, counts):
    assert counts_against_circuit(failure) is counts


def alarms(liveness, now=0):
    raised = []
    while not raised or raised[-1][1] is not Alarm.TIMED_OUT:
        now = liveness.next_check(now)
        if alarm := liveness.check(now):
            raised.append((now, alarm))
    return raised


def test_silence_before_output_ends_the_hold_and_is_no_stall():
    liveness = Liveness(0, first_output=600, idle=300)
    liveness.hold_until = 20
    assert alarms(liveness) == [(20, Alarm.HOLD_OVER), (600, Alarm.TIMED_OUT)]


@pytest.mark.parametrize(("idle", "stall"), [(300, 30), (10, 5)])
def test_silence_after_output_is_reported_once_and_then_ends_the_stream(idle, stall):
    liveness = Liveness(0, first_output=600, idle=idle)
    liveness.last_output = 5000
    assert alarms(liveness, 5000) == [(5000 + stall, Alarm.STALLED), (5000 + idle, Alarm.TIMED_OUT)]


def test_time_spent_on_a_slow_client_is_not_silence():
    liveness = Liveness(0, first_output=600, idle=10)
    liveness.last_output, liveness.paused = 0, True
    assert liveness.check(100) is None
    liveness.resume(100)
    assert alarms(liveness, 100)[-1] == (110, Alarm.TIMED_OUT)
