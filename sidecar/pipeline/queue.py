"""Stage: waits for a slot and for the provider's rate limit, and frees the slot afterwards."""

from __future__ import annotations

import asyncio
import math
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING

from sidecar.core.failure import Failure
from sidecar.core.refusal import Reason, Refusal
from sidecar.pipeline.call import Attempt, AttemptStage, Call
from sidecar.pipeline.waiting import TIMER_RESOLUTION, Bell
from sidecar.pipeline.waiting_room import WaitingRoom, queue_timeout
from sidecar.policy.admission import Admission, Ticket
from sidecar.policy.domains import Domain
from sidecar.policy.pacing import Charge
from sidecar.policy.recovery import asks_for_pause
from sidecar.wire.rate_limits import Bucket

if TYPE_CHECKING:
    from sidecar.fleet.fleet import Fleet


class Queue:
    def __init__(
        self, admission: Admission, room: WaitingRoom, fleet: Fleet | None, inner: AttemptStage
    ) -> None:
        self._admission = admission
        self._room = room
        self._fleet = fleet
        self._inner = inner
        self._admitted = Bell()
        self._pacing_timer: asyncio.TimerHandle | None = None

    async def __call__(self, call: Call, attempt: Attempt) -> Failure | None:
        if not call.metered:
            return await self._inner(call, attempt)
        domain, now = attempt.domain, monotonic()
        ticket = self._admission.enter(domain, call.owner, call.caller.priority, call.size, now)
        try:
            if ticket.charge is None:
                await self._wait(call, attempt, ticket, now)
            assert ticket.charge is not None
            attempt.on_headers = partial(self._observe_limits, domain, ticket.charge)
            failure = await self._inner(call, attempt)
            self._learn(attempt, failure, ticket.charge)
            return failure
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
        deadline = self._room.deadline(call, attempt)
        self._refuse_if_hopeless(ticket, deadline, now)
        with self._room.seat(call, attempt):
            await self._admitted.wait(ticket, deadline)
        if ticket.charge is None:
            raise queue_timeout("a free slot")

    def _refuse_if_hopeless(self, ticket: Ticket, deadline: float, now: float) -> None:
        domain, limit = ticket.domain, self._admission.settings.max_queue
        if domain.queued > limit:
            message = (
                f"admission.max_queue ({limit}) calls already wait for {domain.provider}/{domain.model}."
            )
            raise Refusal(Reason.QUEUE_FULL, message)
        if (ready := self._admission.paced_until(domain, ticket.size)) > deadline:
            raise queue_timeout(f"the rate limit of {domain.provider}/{domain.model}", ready - now)

    def _observe_limits(self, domain: Domain, charge: Charge, buckets: list[Bucket]) -> None:
        domain.pacer.observe(charge, buckets, monotonic())
        self._share_pause(domain, charge.size)
        if domain.queued:
            self.dispatch()

    def _learn(self, attempt: Attempt, failure: Failure | None, charge: Charge) -> None:
        pacer = attempt.domain.pacer
        if failure is None and attempt.metering is not None and attempt.metering.usage is not None:
            pacer.learn(attempt.metering.usage, charge.size)
        elif failure is not None and asks_for_pause(failure):
            pacer.refused(monotonic(), failure.retry_after or 0)
            self._share_pause(attempt.domain, charge.size)

    def _share_pause(self, domain: Domain, size: int) -> None:
        if self._fleet is not None and (pause := self._admission.paced_until(domain, size) - monotonic()) > 0:
            self._fleet.signals.paused(domain, pause)
