"""Stage: times an attempt, prices what it reported, and makes its record, however it ends."""

from time import monotonic

from sidecar.catalog.pricing import Pricer
from sidecar.core.events import Admitted, Observer
from sidecar.core.failure import Failure
from sidecar.core.record import AttemptRecord, Billing
from sidecar.core.refusal import Refusal
from sidecar.pipeline.call import Attempt, AttemptStage, Call, milliseconds
from sidecar.policy.recovery import name_of


class Meter:
    def __init__(self, pricer: Pricer, observer: Observer, inner: AttemptStage) -> None:
        self._pricer = pricer
        self._observer = observer
        self._inner = inner

    async def __call__(self, call: Call, attempt: Attempt) -> Failure | None:
        attempt.started = monotonic()
        call.attempts.append(attempt)
        if not call.metered:
            return await self._inner(call, attempt)
        candidate, caller = attempt.candidate, call.caller
        number, queue_ms = len(call.attempts), milliseconds(attempt.queue_wait)
        self._observer.event(
            Admitted(
                call.id, candidate.provider, candidate.model, caller.agent, caller.priority, number, queue_ms
            )
        )
        result = "cancelled"
        try:
            ending = await self._inner(call, attempt)
            result = name_of(ending)
            return ending
        except Refusal as refusal:
            result = name_of(refusal)
            raise
        finally:
            self._observer.attempted(self._record(call, attempt, result))

    def _record(self, call: Call, attempt: Attempt, result: str) -> AttemptRecord:
        candidate, reader, failure = attempt.candidate, attempt.reader, attempt.failure
        if reader is not None and result == "cancelled":
            # SDKs hang up as soon as they see the last event.
            result = name_of(reader.failure) if reader.complete or reader.failure else result
        metering = attempt.metering = reader.metering() if reader is not None else None
        usage = metering.usage if metering is not None else None
        maybe_billed = reader is not None or (failure.lost if failure else attempt.sent)
        attempt.record = AttemptRecord(
            provider=candidate.provider,
            model=candidate.model,
            status=attempt.status,
            result=result,
            start_ms=milliseconds(attempt.started - call.arrived),
            queue_ms=milliseconds(attempt.queue_wait),
            first_token_ms=milliseconds(attempt.first_output - attempt.started)
            if attempt.first_output
            else None,
            duration_ms=milliseconds(monotonic() - attempt.started),
            usage=usage,
            cost_usd=self._pricer.cost(candidate.target, metering) if metering is not None else None,
            billing=Billing.SUBSCRIPTION if attempt.subscription else Billing.API,
            unmetered=usage is None and maybe_billed,
            request_id=attempt.request_id,
            server=attempt.server,
        )
        return attempt.record
