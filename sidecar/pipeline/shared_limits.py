"""Stage: holds `per_owner` and `per_domain` across a fleet. Without such a limit it makes no round trip."""

from __future__ import annotations

from contextlib import ExitStack
from time import monotonic
from typing import TYPE_CHECKING

from sidecar.core.events import Observer
from sidecar.pipeline.call import Attempt, AttemptStage, Call
from sidecar.pipeline.live import LiveConfig
from sidecar.pipeline.queue import announce_wait, queue_timeout
from sidecar.pipeline.waiting import sleep_until
from sidecar.policy.admission import LEVELS
from sidecar.policy.recovery import Setback

if TYPE_CHECKING:
    from sidecar.fleet.fleet import Fleet

POLL_PER_PLACE = 0.02
LONGEST_POLL = 0.5


class SharedLimits:
    def __init__(self, config: LiveConfig, fleet: Fleet, observer: Observer, inner: AttemptStage) -> None:
        self._config = config
        self._fleet = fleet
        self._observer = observer
        self._inner = inner

    async def __call__(self, call: Call, attempt: Attempt) -> Setback | None:
        if not call.metered:
            return await self._inner(call, attempt)
        settings = self._config.current.admission
        deadline = call.wait_limit(settings.max_wait - attempt.queue_wait, monotonic())
        handicap = LEVELS[call.caller.priority] * settings.ageing
        with ExitStack() as held:
            # Always in this order, so that no two calls can each hold what the other waits for.
            for name, limit in (
                (f"owner {call.owner}", settings.per_owner),
                (attempt.domain.key, settings.per_domain),
            ):
                if limit is None:
                    continue
                lease = held.enter_context(self._fleet.leases.lease(name, limit, handicap))
                while ahead := await lease.places_ahead():
                    await self._pause(call, attempt, ahead, deadline)
            return await self._inner(call, attempt)

    async def _pause(self, call: Call, attempt: Attempt, ahead: int, deadline: float) -> None:
        now = monotonic()
        if now >= deadline:
            raise queue_timeout("a free slot in the fleet")
        if not attempt.queue_wait:
            announce_wait(self._observer, call)
        await sleep_until(min(now + min(ahead * POLL_PER_PLACE, LONGEST_POLL), deadline))
        call.waited(monotonic() - now, attempt)
