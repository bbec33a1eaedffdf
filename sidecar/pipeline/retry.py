"""Stage: repeats attempts at one candidate. It waits with no slot held."""

from dataclasses import dataclass
from time import monotonic

from msgspec import Struct

from sidecar.core.caller import Priority
from sidecar.core.events import Observer, Retrying
from sidecar.core.refusal import Refusal
from sidecar.pipeline.call import AttemptStage, Call, Candidate, milliseconds
from sidecar.pipeline.credentials import Credentials
from sidecar.pipeline.waiting import Bell, sleep_until
from sidecar.policy.domains import Domain
from sidecar.policy.memory import HeldBytes
from sidecar.policy.recovery import (
    MAX_LOST_ANSWERS,
    Recovery,
    Setback,
    is_circuit_open,
    is_safe_to_repeat,
    name_of,
)
from sidecar.wire.state import changes_state


def may_repeat(call: Call, setback: Setback) -> bool:
    """Whether the call can go again at all, to this candidate or to another."""
    if call.committed:
        return False
    changes = changes_state(call.request)
    if changes and not call.metered:  # its API is unknown, and so is what a refusal looks like
        return not any(attempt.sent for attempt in call.attempts)
    return is_safe_to_repeat(setback, changes_state=changes, lost_answers=call.lost_answers)


@dataclass(frozen=True)
class Retry:
    credentials: Credentials
    memory: HeldBytes
    circuit_news: Bell
    observer: Observer
    inner: AttemptStage

    async def __call__(self, call: Call, candidate: Candidate) -> Setback | None:
        call.retries_spent = False
        tries = _Tries(self, call, candidate)
        await tries.attempt()
        if tries.setback is not None and not call.committed:
            await tries.recover()
        return tries.setback


class _Tries(Struct):
    stage: Retry
    call: Call
    candidate: Candidate
    setback: Setback | None = None
    domain: Domain | None = None
    delay: float = 0

    async def attempt(self, recovery: Recovery | None = None) -> None:
        call = self.call
        try:
            attempt = self.stage.credentials.attempt(call, self.candidate)
            attempt.needs_new_connection = recovery is not None and recovery.distrusts_pool
            self.domain = attempt.domain
            failure = self.setback = await self.stage.inner(call, attempt)
        except Refusal as refusal:
            self.setback = refusal.with_traceback(None)
            return
        if failure is not None and failure.lost and call.metered and not call.request.stream:
            call.lost_answers += 1

    async def recover(self) -> None:
        call, settings = self.call, self.call.snapshot.config.retry
        is_foreground = call.metered and call.caller.priority is Priority.FOREGROUND
        recovery = Recovery(
            settings,
            deadline=call.recovery_deadline,
            last_resort=is_foreground and self.candidate.is_last(),
        )
        if self._plan_retry(recovery):
            # tenacity costs as much as the rest of a small call, so only a retry pays for it.
            from tenacity import AsyncRetrying, retry_if_result

            await self._pause(self.delay)
            retrying = AsyncRetrying(
                retry=retry_if_result(lambda _: self._plan_retry(recovery)),
                wait=lambda _: self.delay,
                sleep=self._pause,
            )
            try:
                await retrying(self.attempt, recovery)
            finally:
                retrying.iter_state.reset()  # a cycle, which would keep the request until a collection
        lost_too_many = self.setback is not None and call.lost_answers >= MAX_LOST_ANSWERS
        call.retries_spent = recovery.spent or lost_too_many

    def _plan_retry(self, recovery: Recovery) -> bool:
        call, candidate, setback = self.call, self.candidate, self.setback
        if setback is None or self.domain is None or not may_repeat(call, setback):
            return False
        delay = recovery.next_delay(setback, monotonic(), has_answered=self.domain.has_answered)
        if delay is None:
            return False
        self.delay = delay
        if call.metered:
            where = call.id, candidate.provider, candidate.model
            self.stage.observer.event(
                Retrying(*where, len(call.attempts), name_of(setback), milliseconds(delay))
            )
        return True

    async def _pause(self, seconds: float) -> None:
        with self.stage.memory.waiting(self.call.held_bytes):
            if is_circuit_open(self.setback):
                await self.stage.circuit_news.wait(self.domain, monotonic() + seconds)
            else:
                await sleep_until(monotonic() + seconds)
