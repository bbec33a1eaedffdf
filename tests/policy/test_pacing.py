import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidecar.core.usage import Usage
from sidecar.policy.pacing import Pacer
from sidecar.wire.rate_limits import Bucket


def requests(limit, remaining, reset):
    return Bucket(name="requests", counts_tokens=False, limit=limit, remaining=remaining, reset=reset)


def told(*buckets):
    pacer = Pacer()
    pacer.observe(pacer.charge(0, 0), buckets, 0)
    return pacer


@pytest.mark.parametrize(
    ("bucket", "ready"),
    [
        (requests(60, 1, 59), 0),
        (requests(60, 0, 60), 1),  # the reset time is when it is full, not when one more fits
        (requests(30, 0, None), 2),
        (requests(None, 0, 7), 7),
        (requests(0, 0, 7), 0),
        (requests(1, 0, 86_400), 300),
    ],
)
def test_a_call_is_held_until_it_would_fit(bucket, ready):
    assert told(bucket).ready_at(0) == ready


def test_calls_that_the_provider_had_not_seen_are_taken_off():
    pacer = Pacer()
    first, second, _ = (pacer.charge(0, 0) for _ in range(3))
    pacer.observe(second, [requests(10, 1, 9)], 0)
    pacer.observe(first, [requests(10, 2, 8)], 0)
    assert pacer.ready_at(0) == 1


def test_a_call_that_was_never_sent_uses_nothing():
    pacer = told(requests(10, 1, 9))
    pacer.refund(pacer.charge(0, 0))
    assert pacer.ready_at(0) == 0


def test_a_cached_prompt_is_expected_to_take_only_its_fresh_tokens():
    pacer = told(Bucket(name="input-tokens", counts_tokens=True, limit=60_000, remaining=1000, reset=59))
    assert pacer.ready_at(8000) == 1
    pacer.learn(Usage(input=3000, cache_read=90_000, output=500), 400_000)
    assert (pacer.ready_at(410_000), pacer.ready_at(4000)) == (2, 0)


@given(limit=st.integers(1, 50), rate=st.floats(0.1, 100))
def test_a_greedy_caller_is_never_refused_and_gets_nearly_all_that_is_allowed(limit, rate):
    pacer, level, now, calls = Pacer(), float(limit), 0.0, 200
    for _ in range(calls):
        at = max(now, pacer.ready_at(0))
        level, now = min(limit, level + (at - now) * rate) - 1, at
        assert level > -1e-6
        pacer.observe(
            pacer.charge(0, now), [requests(limit, max(int(level), 0), (limit - level) / rate)], now
        )
    assert now <= calls / rate


def test_retry_after_alone_is_enough_to_learn_the_rate():
    pacer, rate, level, now, taken, refusals = Pacer(), 10, 10.0, 1.0, 0, 0
    while taken < 600:
        at = max(now + 0.001, pacer.ready_at(0))
        level, now = min(10, level + (at - now) * rate), at
        pacer.charge(0, now)
        if level >= 1 - 1e-9:
            level, taken = level - 1, taken + 1
        else:
            refusals += 1
            pacer.refused(now, (1 - level) / rate)
    assert refusals < 0.05 * taken
    assert taken / now > 0.9 * rate


@pytest.mark.parametrize("share", [0.02, 0.1, 0.2])
def test_refusals_at_random_cost_little_more_than_their_own_waits(share):
    pacer, dice, now, refusals = Pacer(), random.Random(0), 1.0, 0
    for _ in range(20_000):
        now = max(now + 0.001, pacer.ready_at(0))
        pacer.charge(0, now)
        if dice.random() < share:
            refusals += 1
            pacer.refused(now, 0.01)
    assert now < 3 * (20 + refusals * 0.01)
