"""Stage: repeats attempts at one candidate. It waits with no slot held."""

from collections.abc import Container
from time import monotonic

from sidecar.core.caller import Priority
from sidecar.core.events import Observer, Retrying
from sidecar.core.failure import Failure
from sidecar.core.refusal import Refusal
from sidecar.pipeline.call import AttemptStage, Call, Candidate, milliseconds
from sidecar.pipeline.credentials import Credentials
from sidecar.pipeline.waiting import Bell, sleep_until
from sidecar.policy.domains import Domain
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


class Retry:
    def __init__(
        self,
        credentials: Credentials,
        answered: Container[str],
        recovered: Bell,
        observer: Observer,
        inner: AttemptStage,
    ) -> None:
        self._credentials = credentials
        self._answered = answered
        self._recovered = recovered
        self._observer = observer
        self._inner = inner

    async def __call__(self, call: Call, candidate: Candidate) -> Setback | None:
        call.retries_spent = False
        setback, domain = await self._try(call, candidate)
        if setback is None or call.committed:
            return setback
        settings = call.snapshot.config.retry
        is_foreground = call.metered and call.caller.priority is Priority.FOREGROUND
        recovery = Recovery(
            settings,
            deadline=call.wait_limit(settings.foreground_deadline, call.arrived),
            last_resort=is_foreground and candidate.is_last(),
        )
        setback = await self._recover(call, candidate, recovery, setback, domain)
        call.retries_spent = setback is not None and (recovery.spent or call.lost_answers >= MAX_LOST_ANSWERS)
        return setback

    async def _try(self, call: Call, candidate: Candidate) -> tuple[Setback | None, Domain | None]:
        try:
            attempt = self._credentials.attempt(call, candidate)
            setback = await self._inner(call, attempt)
        except Refusal as refusal:
            return refusal, None
        if isinstance(setback, Failure) and setback.lost and call.metered and not call.request.stream:
            call.lost_answers += 1
        return setback, attempt.domain

    async def _recover(
        self,
        call: Call,
        candidate: Candidate,
        recovery: Recovery,
        setback: Setback | None,
        domain: Domain | None,
    ) -> Setback | None:
        """tenacity costs as much as the rest of a small call, so it is entered only for a retry."""
        delay = self._next_delay(call, candidate, recovery, setback)
        if delay is None:
            return setback
        from tenacity import AsyncRetrying, retry_if_result

        async def pause(seconds: float) -> None:
            if is_circuit_open(setback):
                await self._recovered.wait(domain, monotonic() + seconds)
            else:
                await sleep_until(monotonic() + seconds)

        async def try_again() -> bool:
            nonlocal setback, domain, delay
            setback, domain = await self._try(call, candidate)
            delay = self._next_delay(call, candidate, recovery, setback)
            return delay is not None

        await pause(delay)
        await AsyncRetrying(retry=retry_if_result(bool), wait=lambda _: delay or 0, sleep=pause)(try_again)
        return setback

    def _next_delay(
        self, call: Call, candidate: Candidate, recovery: Recovery, setback: Setback | None
    ) -> float | None:
        if setback is None or not may_repeat(call, setback):
            return None
        has_answered = candidate.target.channel.base_url in self._answered
        delay = recovery.next_delay(setback, monotonic(), has_answered=has_answered)
        if delay is not None and call.metered:
            reason, attempts = name_of(setback), len(call.attempts)
            self._observer.event(
                Retrying(call.id, candidate.provider, candidate.model, attempts, reason, milliseconds(delay))
            )
        return delay
