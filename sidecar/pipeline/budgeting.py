"""Stage: reserves the most that an attempt could cost, and settles what it did cost."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from time import monotonic
from typing import TYPE_CHECKING

from sidecar.catalog.target import Target
from sidecar.core.failure import Failure
from sidecar.core.record import Billing, CallRecord
from sidecar.pipeline.call import UNKNOWN, Attempt, AttemptStage, Call, timestamp
from sidecar.pipeline.estimator import Estimator
from sidecar.pipeline.live import LiveConfig
from sidecar.pipeline.waiting import Bell
from sidecar.pipeline.waiting_room import WaitingRoom, queue_timeout
from sidecar.policy.budget import Ledger, Reservation, has_room
from sidecar.telemetry.spend import billed_as

if TYPE_CHECKING:
    from sidecar.fleet.fleet import Fleet

FLEET_POLL = 0.05
DAY = slice(10)  # of a timestamp


class Budgeting:
    def __init__(
        self,
        config: LiveConfig,
        estimator: Estimator,
        room: WaitingRoom,
        fleet: Fleet | None,
        inner: AttemptStage,
    ) -> None:
        self._config = config
        self._estimator = estimator
        self._room = room
        self._fleet = fleet
        self._inner = inner
        self._ledger = Ledger()
        self._settled = Bell()
        self._began = timestamp()

    @property
    def applies(self) -> bool:
        budgets = self._config.current.budgets
        return budgets.per_day_usd is not None or budgets.per_owner_usd is not None

    async def __call__(self, call: Call, attempt: Attempt) -> Failure | None:
        if not call.metered or attempt.subscription:
            return await self._inner(call, attempt)
        reserved = None
        if self.applies:
            reserved = await self._reserve(call, attempt) or await self._wait(call, attempt)
        try:
            return await self._inner(call, attempt)
        finally:
            self._settle(call, attempt)
            if reserved is not None:
                reserved.close()

    def check_priced(self, call: Call, target: Target) -> None:
        """A fallback without a price is skipped. A primary without one is refused, when its turn comes."""
        if self.applies and target is not call.route[0] and not target.channel.subscription:
            self._estimator.worst_case(call, target)

    def restore(self, records: Iterable[CallRecord]) -> None:
        """Count what an earlier process spent."""
        for record in records:
            if record.time < self._began and (usd := billed_as(record, Billing.API)):
                self._ledger.spend(record.owner or UNKNOWN, record.time[DAY], usd)

    async def _wait(self, call: Call, attempt: Attempt) -> ExitStack:
        deadline = self._room.deadline(call, attempt)
        with self._room.seat(call, attempt):
            while (now := monotonic()) < deadline:
                await self._settled.wait(
                    self, deadline if self._fleet is None else min(deadline, now + FLEET_POLL)
                )
                if reserved := await self._reserve(call, attempt):
                    return reserved
        raise queue_timeout("the calls that have reserved the rest of the budget")

    async def _reserve(self, call: Call, attempt: Attempt) -> ExitStack | None:
        """Closing the result gives the reservation back. None means that the rest is reserved by others."""
        budgets = self._config.current.budgets
        usd = self._estimator.worst_case(call, attempt.candidate.target)
        reservation = Reservation(call.owner, call.time[DAY], usd)
        if not self._ledger.reserve(reservation, budgets):
            return None
        with ExitStack() as held:
            held.callback(self._ledger.release, reservation)
            if self._fleet is not None:
                held.callback(self._fleet.ledger.release, reservation)
                if (accounts := await self._fleet.ledger.reserve(reservation)) is not None:
                    self._ledger.catch_up(reservation, *accounts)
                    if not has_room(*accounts, budgets):
                        return None
            held.callback(self._settled.ring, self)
            return held.pop_all()

    def _settle(self, call: Call, attempt: Attempt) -> None:
        record = attempt.record
        if record is None or record.cost_usd is None:
            return
        self._ledger.spend(call.owner, call.time[DAY], record.cost_usd)
        if self.applies:
            if record.result == "ok":
                self._estimator.learn(attempt.candidate.target, record.cost_usd)
            if self._fleet is not None:
                self._fleet.ledger.spend(call.owner, call.time[DAY], record.cost_usd)
