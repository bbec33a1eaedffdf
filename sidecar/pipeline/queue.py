"""Stage: waits for a slot and for the provider's rate limit, and frees the slot afterwards."""

from __future__ import annotations

import asyncio
import math
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING

from sidecar.core.events import Observer, Queued
from sidecar.core.failure import Failure
from sidecar.core.refusal import Reason, Refusal
from sidecar.pipeline.call import Attempt, AttemptStage, Call
from sidecar.pipeline.waiting import TIMER_RESOLUTION, Bell
from sidecar.policy.admission import Admission, Ticket
from sidecar.policy.domains import Domain
from sidecar.policy.memory import HeldBytes
from sidecar.policy.pacing import Charge
from sidecar.policy.recovery import Setback, asks_for_pause
from sidecar.wire.rate_limits import Bucket

if TYPE_CHECKING:
    from sidecar.fleet.fleet import Fleet


def announce_wait(observer: Observer, call: Call) -> None:
    observer.event(Queued(call.id, *call.destination, call.caller.agent, call.caller.priority))


def queue_timeout(what: str, wait: float = 1) -> Refusal:
    return Refusal(Reason.QUEUE_TIMEOUT, f"The call cannot wait any longer for {what}.", wait)


class Queue:
    def __init__(
        self,
        admission: Admission,
        memory: HeldBytes,
        fleet: Fleet | None,
        observer: Observer,
        inner: AttemptStage,
    ) -> None:
        self._admission = admission
        self._memory = memory
        self._fleet = fleet
        self._observer = observer
        self._inner = inner
        self._admitted = Bell()
        self._pacing_timer: asyncio.TimerHandle | None = None

    async def __call__(self, call: Call, attempt: Attempt) -> Setback | None:
        if not call.metered:
            return await self._inner(call, attempt)
        domain, now = attempt.domain, monotonic()
        ticket = self._admission.enter(domain, call.owner, call.caller.priority, call.size, now)
        try:
            if ticket.charge is None:
                await self._wait(call, attempt, ticket, now)
            assert ticket.charge is not None
            attempt.on_headers = partial(self._observe_limits, domain, ticket.charge)
            setback = await self._inner(call, attempt)
            self._learn(attempt, setback, call.size)
            return setback
        except Refusal as refusal:
            return refusal
        finally:
            if ticket.charge is not None and not attempt.sent:
                domain.pacer.refund(ticket.charge)
            self._admission.leave(ticket)
            self.dispatch()

    def dispatch(self) -> None:
        """Let go all that may go now, and come back when pacing will let more."""
        if self._pacing_timer is not None:
            self._pacing_timer.cancel()
            self._pacing_timer = None
        if not self._admission.has_waiters:
            return
        now = monotonic()
        for ticket in self._admission.dispatch(now):
            self._admitted.ring(ticket)
        if (due := self._admission.next_dispatch()) < math.inf:
            self._pacing_timer = asyncio.get_running_loop().call_later(
                due - now + TIMER_RESOLUTION, self.dispatch
            )

    async def _wait(self, call: Call, attempt: Attempt, ticket: Ticket, now: float) -> None:
        self.dispatch()
        if ticket.charge is not None:
            return
        deadline = call.wait_limit(self._admission.settings.max_wait, now)
        self._refuse_if_hopeless(ticket, deadline, now)
        candidate, caller = attempt.candidate, call.caller
        self._observer.event(
            Queued(call.id, candidate.provider, candidate.model, caller.agent, caller.priority)
        )
        self._memory.queued += call.held_bytes
        try:
            await self._admitted.wait(ticket, deadline)
        finally:
            self._memory.queued -= call.held_bytes
            call.waited(monotonic() - now, attempt)
        if ticket.charge is None:
            raise queue_timeout("a free slot")

    def _refuse_if_hopeless(self, ticket: Ticket, deadline: float, now: float) -> None:
        domain, limit = ticket.domain, self._admission.settings.max_queue
        if domain.queued > limit:
            message = (
                f"admission.max_queue ({limit}) calls already wait for {domain.provider}/{domain.model}."
            )
            raise Refusal(Reason.QUEUE_FULL, message)
        if not self._memory.may_queue():
            raise self._memory.refusal()
        if (ready := self._admission.paced_until(domain, ticket.size)) > deadline:
            raise queue_timeout(f"the rate limit of {domain.provider}/{domain.model}", ready - now)

    def _observe_limits(self, domain: Domain, charge: Charge, buckets: list[Bucket]) -> None:
        domain.pacer.observe(charge, buckets, monotonic())
        self._share_pause(domain, charge.size)
        if domain.queued:
            self.dispatch()

    def _learn(self, attempt: Attempt, setback: Setback | None, size: int) -> None:
        pacer = attempt.domain.pacer
        if setback is None and attempt.metering is not None and attempt.metering.usage is not None:
            pacer.learn(attempt.metering.usage, size)
        elif isinstance(setback, Failure) and asks_for_pause(setback):
            pacer.hold(monotonic(), setback.retry_after or 0)
            self._share_pause(attempt.domain, size)

    def _share_pause(self, domain: Domain, size: int) -> None:
        if self._fleet is not None and (pause := self._admission.paced_until(domain, size) - monotonic()) > 0:
            self._fleet.signals.paused(domain, pause)
