"""Stage: tries a call's candidates in order."""

import asyncio
from time import monotonic

from sidecar.cache.tracker import FAN_OUT_WAIT
from sidecar.catalog.target import Channel, Target
from sidecar.core.bounded import Recent
from sidecar.core.events import FellBack, Observer
from sidecar.core.failure import Failure, FailureKind
from sidecar.core.refusal import Refusal
from sidecar.pipeline.call import Call, Candidate, CandidateStage, model_name
from sidecar.pipeline.candidates import Candidates, Check, candidate_for
from sidecar.pipeline.retry import may_repeat
from sidecar.policy.affinity import Affinity, left_a_cache
from sidecar.policy.recovery import Setback, name_of, suits_a_fallback


def _always() -> bool:
    return True


class Fallback:
    def __init__(self, checks: tuple[Check, ...], observer: Observer, inner: CandidateStage) -> None:
        self._checks = checks
        self._observer = observer
        self._inner = inner
        self._affinity = Affinity()
        self._rejects_usage_option = Recent[Channel, None](1024)

    async def __call__(self, call: Call) -> Setback | None:
        if len(call.route) > 1 and call.metered:
            setback = await self._try_each(call)
        else:
            primary, rejecting = call.route[0], self._rejects_usage_option
            ask_usage = not rejecting or primary.channel not in rejecting  # hashing a channel is slow
            setback = await self._try(
                call, candidate_for(call, primary, ask_usage=ask_usage, is_last=_always)
            )
        if isinstance(setback, Refusal) and call.attempts:
            return call.attempts[-1].failure or setback  # what went wrong says more than why we then stopped
        return setback

    async def _try_each(self, call: Call) -> Setback | None:
        candidates = Candidates(call, self._affinity, self._checks, self._rejects_usage_option)
        candidate, left = candidates.next(), candidates.skipped
        setback: Setback | None = left[1] if left else None
        previous = left[0] if left else None
        try:
            while candidate is not None:
                if previous is not None:
                    self._announce(call, previous, candidate, setback)
                setback = await self._try(call, candidate)
                if setback is None or not (suits_a_fallback(setback) and may_repeat(call, setback)):
                    break
                previous, candidate = candidate.target, candidates.next()
            return setback
        finally:
            self._remember_who_answered(call)
            candidates.close()

    async def _try(self, call: Call, candidate: Candidate) -> Setback | None:
        if candidate.outbound.local_answer is not None:
            call.local_answer = candidate.outbound.local_answer
            return None
        if call.turn is not None and (leader := call.turn.leader(candidate.target)) is not None:
            now = monotonic()
            await asyncio.wait([leader], timeout=call.wait_limit(FAN_OUT_WAIT, now) - now)
            call.queue_wait += monotonic() - now
        setback = await self._inner(call, candidate)
        if not isinstance(setback, Failure):
            return setback
        if setback.kind is FailureKind.CLIENT_ERROR and candidate.outbound.spare_answer is not None:
            call.answer, call.local_answer = None, candidate.outbound.spare_answer
            return None
        if setback.kind is FailureKind.OPTION_REJECTED:
            call.answer = None  # it is about an option that the client never sent
            plain = candidate_for(call, candidate.target, ask_usage=False, is_last=candidate.is_last)
            try:
                return await self._inner(call, plain)
            finally:
                if call.attempts[-1].reader is not None:
                    self._rejects_usage_option.put(candidate.target.channel, None)
        return setback

    def _announce(self, call: Call, left: Target, to: Candidate, setback: Setback | None) -> None:
        provider, model = left.channel.provider, model_name(left.model)
        self._observer.event(FellBack(call.id, provider, model, to.provider, to.model, name_of(setback)))

    def _remember_who_answered(self, call: Call) -> None:
        attempt = call.attempts[-1] if call.attempts else None
        if (
            attempt is None
            or attempt.metering is None
            or attempt.record is None
            or attempt.record.result != "ok"
        ):
            return
        # A session that was only inferred may be two callers who asked the same short question.
        stays = call.caller.session is not None or left_a_cache(attempt.metering.usage)
        session = call.session if stays else None
        self._affinity.answered(
            call.route, attempt.candidate.target, session, attempt.metering.response_id, monotonic()
        )
