"""The one observer that the pipeline talks to. It passes each fact on to the sinks."""

import time
from collections.abc import Callable, Mapping

from msgspec.structs import asdict, replace

from sidecar.core.events import CacheBroke, Event, Finished
from sidecar.core.record import AttemptRecord, CallRecord
from sidecar.core.refusal import Reason
from sidecar.core.status import Load, Spend, Status
from sidecar.telemetry import spend
from sidecar.telemetry.calls import RecentCalls
from sidecar.telemetry.events import EventStream
from sidecar.telemetry.log import open_log
from sidecar.telemetry.metrics import Metrics, Sink, package_version
from sidecar.telemetry.tracing import TracedCall, open_tracing

FLUSH_SECONDS = 2


class Telemetry:
    def __init__(self, environ: Mapping[str, str], log_path: str | None, load: Callable[[], Load]) -> None:
        self._load = load
        self._started = time.monotonic()
        self._spend = Spend()
        self._log = open_log(log_path) if log_path else None
        self._spans = open_tracing(environ)
        self.export_excerpts = True  # False keeps prompt text out of the log; spans never carry it
        self.listeners: list[Callable[[CallRecord], None]] = []
        self.calls = RecentCalls()
        self.events = EventStream()
        sinks: dict[str, Sink | None] = {"log": self._log, "spans": self._spans, "events": self.events}
        self.metrics = Metrics(load, {name: sink for name, sink in sinks.items() if sink})

    def event(self, event: Event) -> None:
        self.metrics.event(event)
        self.events.publish(event)

    def attempted(self, attempt: AttemptRecord) -> None:
        self.metrics.attempted(attempt)

    def refused(self, reason: Reason) -> None:
        self.metrics.refused(reason)

    def reloaded(self, ok: bool) -> None:
        self.metrics.reloaded(ok)

    def settled(self, record: CallRecord, traceparent: str | None, tracestate: str | None) -> None:
        self.calls.add(record)
        spend.add(self._spend, record)
        self.metrics.settled(record)
        if self._log:
            self._log.put(record if self.export_excerpts else _without_excerpt(record))
        if self._spans:
            self._spans.put(TracedCall(record, traceparent, tracestate))
        if self.events.subscribers:
            self._announce(record)
        for listener in self.listeners:
            listener(record)

    def status(self) -> Status:
        return Status(
            **asdict(self._load()),
            version=package_version(),
            uptime=round(time.monotonic() - self._started, 3),
            spend=replace(self._spend),
        )

    async def linger(self, seconds: float) -> None:
        """Once the last call has settled, wait for the scrape that takes the final values."""
        await self.metrics.next_scrape(seconds)

    def close(self) -> None:
        """Flush the log and the spans. Blocks, for `FLUSH_SECONDS` at most."""
        deadline = time.monotonic() + FLUSH_SECONDS
        for outbox in (self._log, self._spans):
            if outbox:
                outbox.close(deadline)

    def _announce(self, record: CallRecord) -> None:
        call = (record.id, record.provider, record.model)
        if record.cache_break:
            self.events.publish(CacheBroke(*call, record.agent, record.session, record.cache_break))
        self.events.publish(Finished(*call, record))


def _without_excerpt(record: CallRecord) -> CallRecord:
    if record.cache_break is None:
        return record
    return replace(record, cache_break=replace(record.cache_break, excerpt=None))
