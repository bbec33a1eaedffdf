"""Stage: places a call in its conversation, and learns afterwards how it used the prompt cache."""

from sidecar.cache.tracker import PromptCache
from sidecar.core.api import Operation
from sidecar.pipeline.call import Call, CallStage
from sidecar.policy.recovery import Setback


class Caching:
    def __init__(self, cache: PromptCache, inner: CallStage) -> None:
        self._cache = cache
        self._inner = inner

    async def __call__(self, call: Call) -> Setback | None:
        if call.request.endpoint.operation is not Operation.GENERATE:
            return await self._inner(call)
        turn = call.turn = self._cache.begin(call.request, call.caller, call.snapshot.config.cache)
        if turn is None:
            return await self._inner(call)
        call.session = turn.session
        call.owner = call.caller.owner or turn.session
        try:
            return await self._inner(call)
        finally:
            last = call.attempts[-1] if call.attempts else None
            if last is None:
                turn.finish(None, None)
            else:
                account = hash(last.secret or call.own_key)
                call.cache_break, call.cache_report = turn.finish(
                    last.candidate.target, last.metering, account
                )
