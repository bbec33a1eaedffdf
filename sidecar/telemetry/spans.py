"""Builds a call's spans after the fact, from the times in its record."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.sdk.trace.sampling import Decision, Sampler
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import (
    SpanContext,
    SpanKind,
    Status,
    StatusCode,
    TraceFlags,
    TraceState,
    get_current_span,
)
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from sidecar.core.record import CallRecord
from sidecar.telemetry import span_attributes
from sidecar.telemetry.span_attributes import Attributes
from sidecar.telemetry.tracing import TracedCall

SCOPE = InstrumentationScope("sidecar")
SAMPLED = TraceFlags(TraceFlags.SAMPLED)
FAILED, UNSET = Status(StatusCode.ERROR), Status(StatusCode.UNSET)

_ids = RandomIdGenerator()
_propagator = TraceContextTextMapPropagator()


@dataclass(slots=True)
class _Trace:
    resource: Resource
    trace_id: int
    state: TraceState
    arrived_ns: int

    def at(self, offset_ms: float) -> int:
        return self.arrived_ns + round(offset_ms * 1e6)

    def span(
        self,
        name: str,
        parent: SpanContext | None,
        period_ms: tuple[float, float],
        attributes: Attributes,
        kind: SpanKind = SpanKind.CLIENT,
        events: Sequence[Event] = (),
    ) -> ReadableSpan:
        return ReadableSpan(
            name,
            SpanContext(self.trace_id, _ids.generate_span_id(), False, SAMPLED, self.state),
            parent,
            self.resource,
            attributes,
            events,
            kind=kind,
            status=FAILED if "error.type" in attributes else UNSET,
            start_time=self.at(period_ms[0]),
            end_time=self.at(period_ms[1]),
            instrumentation_scope=SCOPE,
        )


class SpanBuilder:
    def __init__(self, resource: Resource, sampler: Sampler) -> None:
        self._resource = resource
        self._sampler = sampler

    def spans(self, call: TracedCall) -> list[ReadableSpan]:
        """The call's span, then its children; none if the trace is not sampled."""
        record = call.record
        headers = {"traceparent": call.traceparent or "", "tracestate": call.tracestate or ""}
        context = _propagator.extract(headers)
        client = get_current_span(context).get_span_context()
        trace_id = client.trace_id or int(record.trace_id or "0", 16) or _ids.generate_trace_id()
        name = f"{span_attributes.operation_name(record)} {record.model}".rstrip()
        if self._sampler.should_sample(context, trace_id, name).decision is not Decision.RECORD_AND_SAMPLE:
            return []

        arrived_ns = round(datetime.fromisoformat(record.time).timestamp() * 1e6) * 1000
        trace = _Trace(self._resource, trace_id, client.trace_state, arrived_ns)
        events = []
        if record.cache_break:
            found_at = trace.at(record.duration_ms)
            events.append(Event("cache_break", span_attributes.of_cache_break(record.cache_break), found_at))
        parent = client if client.is_valid else None
        whole = trace.span(
            name, parent, (0, record.duration_ms), span_attributes.of_call(record), events=events
        )
        return [whole, *_children(trace, whole.context, record)]


def _children(trace: _Trace, parent: SpanContext, record: CallRecord) -> list[ReadableSpan]:
    def queue(end_ms: float, wait_ms: float) -> ReadableSpan:
        attributes: Attributes = {"sidecar.priority": str(record.priority)}
        return trace.span("queue", parent, (max(end_ms - wait_ms, 0), end_ms), attributes, SpanKind.INTERNAL)

    children = []
    for number, attempt in enumerate(record.attempts, 1):
        if number == 1 or attempt.queue_ms:
            children.append(queue(attempt.start_ms, attempt.queue_ms))
        period = (attempt.start_ms, min(attempt.start_ms + attempt.duration_ms, record.duration_ms))
        children.append(trace.span("attempt", parent, period, span_attributes.of_attempt(attempt, number)))

    never_admitted_ms = record.queue_ms - sum(attempt.queue_ms for attempt in record.attempts)
    if never_admitted_ms >= 1:
        children.append(queue(record.duration_ms, never_admitted_ms))
    return children
