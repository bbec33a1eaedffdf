"""The books on calls that wait to go: for a slot, a rate limit, a budget or the fleet."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from sidecar.core.caller import Priority
from sidecar.core.events import Observer, Queued
from sidecar.core.refusal import Reason, Refusal
from sidecar.pipeline.call import Attempt, Call
from sidecar.pipeline.live import LiveConfig
from sidecar.policy.memory import HeldBytes


def queue_timeout(what: str, wait: float = 1) -> Refusal:
    return Refusal(Reason.QUEUE_TIMEOUT, f"The call cannot wait any longer for {what}.", wait)


class WaitingRoom:
    def __init__(self, config: LiveConfig, memory: HeldBytes, observer: Observer) -> None:
        self._config = config
        self._memory = memory
        self._observer = observer
        self.queued = dict.fromkeys(Priority, 0)

    def deadline(self, call: Call, attempt: Attempt) -> float:
        """When an attempt must stop waiting. A retry is also bound by the deadline of the whole call."""
        deadline = call.wait_limit(self._config.current.admission.max_wait - attempt.queue_wait, monotonic())
        return min(deadline, call.recovery_deadline) if call.attempts else deadline

    @contextmanager
    def seat(self, call: Call, attempt: Attempt) -> Iterator[None]:
        if not self._memory.may_queue():
            raise self._memory.refusal()
        candidate, caller, began = attempt.candidate, call.caller, monotonic()
        if not attempt.queue_wait:
            self._observer.event(
                Queued(call.id, candidate.provider, candidate.model, caller.agent, caller.priority)
            )
        self.queued[caller.priority] += 1
        try:
            with self._memory.waiting(call.held_bytes):
                yield
        finally:
            self.queued[caller.priority] -= 1
            waited = monotonic() - began
            call.queue_wait += waited
            attempt.queue_wait += waited
