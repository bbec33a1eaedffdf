"""Sums a call up in its record."""

import re
from time import monotonic

from sidecar.core.names import bounded_name
from sidecar.core.record import Billing, CallRecord, Outcome
from sidecar.core.refusal import Refusal
from sidecar.core.usage import Usage
from sidecar.pipeline.call import UNKNOWN, Call, milliseconds
from sidecar.policy.recovery import Setback, name_of

_TRACEPARENT = re.compile(r"[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-[0-9a-f]{16}-")


def record_of(call: Call, setback: Setback | None, *, ran_to_end: bool) -> CallRecord:
    request, caller, response = call.request, call.caller, call.client.response
    provider, model = call.destination
    attempts = [attempt.record for attempt in call.attempts if attempt.record is not None]
    usage: Usage | None = None
    cost: float | None = 0.0
    for attempt in attempts:
        if attempt.usage is not None:
            usage = attempt.usage if usage is None else usage + attempt.usage
        if attempt.usage is not None or attempt.cost_usd is not None:
            cost = None if cost is None or attempt.cost_usd is None else cost + attempt.cost_usd
    record = CallRecord(
        id=call.id,
        time=call.time,
        trace_id=_trace_id(call),
        requested_model=bounded_name(request.model) if request.model else None,
        session=call.session,
        owner=None if call.owner is UNKNOWN else call.owner,
        agent=caller.agent,
        priority=caller.priority,
        api=request.endpoint.api,
        operation=request.endpoint.operation,
        provider=provider,
        model=model,
        stream=request.stream,
        status=None if response is None else response.status,
        outcome=_outcome(call, setback) if ran_to_end else _outcome_after_client_left(call),
        error=None if setback is None else name_of(setback),
        attempts=attempts,
        queue_ms=milliseconds(call.queue_wait),
        duration_ms=milliseconds(monotonic() - call.arrived),
        usage=usage,
        cost_usd=cost if cost or usage is not None else None,
        cache_break=call.cache_break,
        cache=call.cache_report,
        max_output_tokens=request.max_output_tokens,
    )
    if call.attempts:
        _add_last_attempt(record, call)
    return record


def _add_last_attempt(record: CallRecord, call: Call) -> None:
    last = call.attempts[-1]
    record.fallback = last.candidate.target is not call.route[0]
    record.dropped = last.candidate.outbound.dropped
    if last.subscription:
        record.billing = Billing.SUBSCRIPTION
    if last.first_output is not None:
        record.first_token_ms = milliseconds(last.first_output - call.arrived)
    if (metering := last.metering) is not None:
        record.response_id = metering.response_id
        record.response_model = metering.model
        record.finish_reason = metering.finish_reason


def _outcome(call: Call, setback: Setback | None) -> Outcome:
    if setback is None:
        return Outcome.OK
    if call.committed and call.attempts[-1].first_output is not None:
        return Outcome.BROKEN
    return Outcome.REFUSED if isinstance(setback, Refusal) and call.answer is None else Outcome.ERROR


def _outcome_after_client_left(call: Call) -> Outcome:
    """SDKs hang up as soon as they see a stream's last event, or its error."""
    last = call.attempts[-1].record if call.committed else None
    if last is None or last.result == "cancelled":
        return Outcome.CANCELLED
    return Outcome.OK if last.result == "ok" else Outcome.BROKEN


def _trace_id(call: Call) -> str:
    traceparent = call.client.request.headers.get("traceparent")
    continued = _TRACEPARENT.match(traceparent) if traceparent else None
    return continued[1] if continued else call.id
