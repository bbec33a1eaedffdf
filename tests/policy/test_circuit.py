from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from sidecar.config.schema import CircuitSettings
from sidecar.policy.circuit import LONGEST_HINT, PROBE_LEASE, Circuit

SETTINGS = CircuitSettings()


def after(outcomes, spacing=0.0, hint=None, jitter=0.0):
    circuit = Circuit(lambda: jitter)
    for number, outcome in enumerate(outcomes):
        now = number * spacing
        if outcome == "x":
            circuit.failed(circuit.claim(now), now, SETTINGS, hint)
        else:
            circuit.succeeded(circuit.claim(now), now, SETTINGS)
    return circuit


def test_it_opens_at_the_failure_rate_of_enough_recent_attempts():
    assert after("xxx").open_until is None
    assert after("xxxx").open_until == 10
    assert after("..xxxxxxx").open_until is None
    assert after(".xxxx").open_until == 10
    assert after("x" * 20, spacing=21).open_until is None


def test_a_hint_keeps_it_open_longer_within_a_bound():
    assert [after("xxxx", hint=hint).open_until for hint in (1, 45, 9999)] == [10, 45, 300]


def test_each_failed_probe_doubles_the_pause():
    circuit, pauses = after("xxxx", jitter=1), []
    for _ in range(4):
        now = circuit.open_until
        circuit.failed(circuit.claim(now), now, SETTINGS)
        pauses.append(round(circuit.open_until - now, 6))
    assert pauses == [24, 48, 72, 72]


def test_a_slow_probe_loses_its_lease_but_its_outcome_still_counts():
    circuit = after("xxxx")
    slow = circuit.claim(10)
    assert circuit.claim(10 + PROBE_LEASE - 1) is None
    second = circuit.claim(10 + PROBE_LEASE)
    circuit.succeeded(slow, 45, SETTINGS)
    circuit.failed(second, 50, SETTINGS)
    assert circuit.state(50) == "closed"


class CircuitMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.circuit = Circuit(lambda: 1)
        self.settings = CircuitSettings(min_calls=2, failure_rate=0.5)
        self.now = 0
        self.attempts = []  # (permit, when its lease ends if it is a probe)

    @rule()
    def claim(self):
        state, blocked = self.circuit.state(self.now), self.circuit.blocked_for(self.now)
        permit = self.circuit.claim(self.now)
        assert (permit is None) == bool(blocked)
        assert (permit is None) == (state == "open" or (state == "half_open" and self.probes > 0))
        if permit is not None:
            self.attempts.append((permit, self.now + PROBE_LEASE if state == "half_open" else None))

    @precondition(lambda self: self.attempts)
    @rule(
        which=st.integers(0, 9), end=st.sampled_from(["ok", "fails", "fails", "left"]), hint=st.floats(0, 999)
    )
    def end(self, which, end, hint):
        permit, lease = self.attempts.pop(which % len(self.attempts))
        before = self.circuit.open_until
        if end == "ok":
            self.circuit.succeeded(permit, self.now, self.settings)
        elif end == "fails":
            self.circuit.failed(permit, self.now, self.settings, hint if hint > 500 else None)
        else:
            self.circuit.abandoned(permit)
        if lease is not None and self.now < lease:
            assert self.circuit.state(self.now) == {"ok": "closed", "fails": "open", "left": "half_open"}[end]
        elif lease is None and before is not None:
            assert self.circuit.open_until == before
        if self.circuit.open_until != before:  # what is still under way is no probe of the new state
            self.attempts = [(other, None if ends is None else -1) for other, ends in self.attempts]

    @rule(seconds=st.sampled_from([1, 10, 31, 300]))
    def wait(self, seconds):
        self.now += seconds

    @property
    def probes(self):
        return sum(lease is not None and self.now < lease for _, lease in self.attempts)

    @invariant()
    def at_most_one_probe_runs(self):
        assert self.probes <= 1

    @invariant()
    def it_never_stays_shut_for_good(self):
        assert self.circuit.blocked_for(self.now) <= LONGEST_HINT


TestCircuit = CircuitMachine.TestCase
TestCircuit.settings = settings(max_examples=100, stateful_step_count=60)
