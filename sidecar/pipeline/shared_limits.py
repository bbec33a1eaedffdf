"""Stage: holds `per_owner` and `per_domain` across a fleet. Without such a limit it makes no round trip."""

from __future__ import annotations

from contextlib import ExitStack
from time import monotonic
from typing import TYPE_CHECKING

from sidecar.core.failure import Failure
from sidecar.pipeline.call import Attempt, AttemptStage, Call
from sidecar.pipeline.live import LiveConfig
from sidecar.pipeline.waiting import sleep_until
from sidecar.pipeline.waiting_room import WaitingRoom, queue_timeout
from sidecar.policy.admission import LEVELS

if TYPE_CHECKING:
    from sidecar.fleet.fleet import Fleet
    from sidecar.fleet.leases import Lease

POLL_PER_PLACE = 0.02
LONGEST_POLL = 0.5


class SharedLimits:
    def __init__(self, config: LiveConfig, room: WaitingRoom, fleet: Fleet, inner: AttemptStage) -> None:
        self._config = config
        self._room = room
        self._fleet = fleet
        self._inner = inner

    async def __call__(self, call: Call, attempt: Attempt) -> Failure | None:
        if not call.metered:
            return await self._inner(call, attempt)
        settings = self._config.current.admission
        handicap = LEVELS[call.caller.priority] * settings.ageing
        # Always in this order, so that no two calls can each hold what the other waits for.
        limits = {f"owner {call.owner}": settings.per_owner, attempt.domain.key: settings.per_domain}
        with ExitStack() as held:
            for name, limit in limits.items():
                if limit is not None:
                    lease = held.enter_context(self._fleet.leases.lease(name, limit, handicap))
                    if ahead := await lease.places_ahead():
                        await self._wait(call, attempt, lease, ahead)
            return await self._inner(call, attempt)

    async def _wait(self, call: Call, attempt: Attempt, lease: Lease, ahead: int) -> None:
        deadline = self._room.deadline(call, attempt)
        with self._room.seat(call, attempt):
            while ahead:
                if (now := monotonic()) >= deadline:
                    raise queue_timeout("a free slot in the fleet")
                await sleep_until(min(now + min(ahead * POLL_PER_PLACE, LONGEST_POLL), deadline))
                ahead = await lease.places_ahead()
