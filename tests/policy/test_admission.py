from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from sidecar.config.schema import AdmissionSettings
from sidecar.core.caller import Priority
from sidecar.policy.admission import Admission
from sidecar.policy.domains import Domain

FOREGROUND, BACKGROUND, INTERNAL = Priority
limit = st.none() | st.integers(1, 3)
limits = st.builds(AdmissionSettings, max_in_flight=limit, per_domain=limit, per_owner=limit)


class OneSlot:
    def __init__(self):
        self.admission = Admission(AdmissionSettings(max_in_flight=1))
        self.domains = {}
        self.running = self.enter("first")

    def enter(self, owner, priority=FOREGROUND, now=0, domain="d"):
        return self.admission.enter(self.domains.setdefault(domain, Domain(domain)), owner, priority, 0, now)

    def next(self, now=0):
        self.admission.leave(self.running)
        (self.running,) = self.admission.dispatch(now)
        return self.running


def test_owners_take_turns_also_across_domains():
    slot = OneSlot()
    for owner, domain in ["a1", "a2", "a1", "a2", "b1", "b1", "c3"]:
        slot.enter(owner, domain=domain)
    assert "".join(slot.next().owner.name for _ in range(7)) == "abcabaa"


def test_a_foreground_call_waits_for_one_slot_behind_any_amount_of_background_work():
    slot = OneSlot()
    for number in range(500):
        slot.enter(str(number % 7), BACKGROUND)
    urgent = slot.enter("0")
    assert slot.next(now=29) is urgent


def test_waiting_raises_a_call_by_one_priority_at_a_time():
    slot = OneSlot()
    old = slot.enter("a", INTERNAL)
    background = slot.enter("b", BACKGROUND, now=31)
    foreground = slot.enter("c", now=59)
    assert slot.next(now=59) is foreground
    slot.enter("d", now=60)
    assert slot.next(now=60) is old
    assert background.level == 1


def test_a_paced_domain_holds_its_own_calls_only():
    admission, paced = Admission(AdmissionSettings()), Domain("paced")
    paced.pacer.hold(0, 5)
    held = admission.enter(paced, "a", FOREGROUND, 0, 0)
    assert admission.enter(Domain("other"), "a", FOREGROUND, 0, 0).charge is not None
    assert (admission.dispatch(4), admission.next_dispatch(), admission.dispatch(5)) == ([], 5, [held])


class AdmissionMachine(RuleBasedStateMachine):
    @initialize(chosen=limits)
    def begin(self, chosen):
        self.admission = Admission(chosen)
        self.domains = [Domain(name) for name in "xyz"]
        self.tickets = []
        self.now = 0

    @property
    def running(self):
        return [ticket for ticket in self.tickets if ticket.charge is not None]

    @property
    def waiting(self):
        return [ticket for ticket in self.tickets if ticket.charge is None]

    def fits(self, ticket, others):
        chosen = self.admission.settings
        return all(
            bound is None or count < bound
            for bound, count in [
                (chosen.max_in_flight, len(others)),
                (chosen.per_domain, sum(other.domain is ticket.domain for other in others)),
                (chosen.per_owner, sum(other.owner is ticket.owner for other in others)),
            ]
        )

    def check_admitted(self, admitted):
        running = [ticket for ticket in self.running if ticket not in admitted]
        for ticket in admitted:
            assert self.fits(ticket, running)
            assert ticket.domain.pacer.held_until <= self.now
            assert not [other for other in self.able_to_go(running) if other.level < ticket.level]
            running.append(ticket)

    def able_to_go(self, running):
        return [t for t in self.waiting if self.fits(t, running) and t.domain.pacer.held_until <= self.now]

    def dispatch(self):
        self.check_admitted(self.admission.dispatch(self.now))

    @rule(domain=st.integers(0, 2), owner=st.sampled_from("abc"), priority=st.sampled_from(Priority))
    def arrive(self, domain, owner, priority):
        ticket = self.admission.enter(self.domains[domain], owner, priority, 0, self.now)
        self.tickets.append(ticket)
        self.check_admitted([ticket] if ticket.charge else [])
        self.dispatch()

    @precondition(lambda self: self.tickets)
    @rule(which=st.integers(0, 99))
    def finish_or_cancel(self, which):
        self.admission.leave(self.tickets.pop(which % len(self.tickets)))
        self.dispatch()

    @rule(seconds=st.sampled_from([1, 29, 31]))
    def wait(self, seconds):
        self.now += seconds
        self.dispatch()

    @rule(domain=st.integers(0, 2))
    def get_rate_limited(self, domain):
        self.domains[domain].pacer.hold(self.now, 20)

    @rule(chosen=limits)
    def reload(self, chosen):
        self.admission.configure(chosen)
        self.dispatch()

    @precondition(lambda self: self.waiting)
    @rule(newcomers=st.booleans())
    def everyone_gets_in_despite_a_flood_of_foreground_calls(self, newcomers):
        early = self.waiting
        for turn in range(4 * len(early) + 20):
            self.wait(31)
            self.arrive(turn % 3, f"new {turn}" if newcomers else "a", FOREGROUND)
            if self.running:
                self.finish_or_cancel(self.tickets.index(self.running[0]))
            if all(ticket.charge for ticket in early):
                return
        raise AssertionError("a waiter starved")

    @invariant()
    def nobody_waits_who_could_go(self):
        assert not self.able_to_go(self.running)

    @invariant()
    def the_counts_are_true(self):
        assert self.admission.in_flight == len(self.running)
        assert self.admission.has_waiters == bool(self.waiting)
        for domain in self.domains:
            assert domain.in_flight + domain.queued == sum(ticket.domain is domain for ticket in self.tickets)

    def teardown(self):
        for ticket in getattr(self, "tickets", ()):
            self.admission.leave(ticket)
        if hasattr(self, "admission"):
            admission = self.admission
            assert (admission.in_flight, admission.has_waiters, admission._owners) == (0, False, {})
            assert not any(admission._ageing.values())


TestAdmission = AdmissionMachine.TestCase
TestAdmission.settings = settings(max_examples=120, stateful_step_count=50)
