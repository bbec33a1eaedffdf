"""The outermost stage: answers the client and makes the call's one record, however the call ends."""

import asyncio
import logging
from typing import Any

from sidecar.core.events import Observer
from sidecar.core.refusal import Reason, Refusal
from sidecar.pipeline.call import Call, CallStage
from sidecar.pipeline.delivery import deliver
from sidecar.pipeline.recording import record_of
from sidecar.policy.recovery import Setback

LAST_WORDS_WAIT = 1.0

log = logging.getLogger(__name__)


class Settle:
    def __init__(self, observer: Observer, inner: CallStage) -> None:
        self._observer = observer
        self._inner = inner
        self._running: set[asyncio.Task[Any]] = set()
        self._out_of_time = False
        self.draining = False

    async def __call__(self, call: Call) -> None:
        task = asyncio.current_task()
        assert task is not None
        self._running.add(task)
        setback: Setback | None = None
        ran_to_end = False
        try:
            setback = await self._run(call, task)
            ran_to_end = True
            await deliver(call, setback)
        finally:
            self._running.discard(task)
            self._report(call, setback, ran_to_end)

    async def drain(self, seconds: float) -> None:
        """Refuse new calls and let the others finish. Those that outlast `seconds` end with an error."""
        self.draining = True
        if self._running:
            await asyncio.wait(self._running, timeout=seconds)
        self._out_of_time = True
        for task in self._running:
            task.cancel()
        if self._running:
            await asyncio.wait(self._running, timeout=LAST_WORDS_WAIT)

    async def _run(self, call: Call, task: asyncio.Task[Any]) -> Setback | None:
        if self.draining:
            return _shutting_down()
        try:
            return await self._inner(call)
        except Refusal as refusal:
            return refusal.with_traceback(None)
        except asyncio.CancelledError:
            if not self._out_of_time or task.uncancel():
                raise
            return _shutting_down()
        except Exception:
            log.exception("Call %s failed inside the sidecar.", call.id)
            return Refusal(
                Reason.INTERNAL_ERROR, f"The sidecar failed. Its log has the cause, under {call.id}."
            )

    def _report(self, call: Call, setback: Setback | None, ran_to_end: bool) -> None:
        if isinstance(setback, Refusal):
            self._observer.refused(setback.reason)
        if call.metered:
            headers = call.client.request.headers
            record = record_of(call, setback, ran_to_end=ran_to_end)
            self._observer.settled(record, headers.get("traceparent"), headers.get("tracestate"))


def _shutting_down() -> Refusal:
    return Refusal(Reason.DRAINING, "The sidecar is shutting down.")
