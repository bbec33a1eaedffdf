"""What happens to a call while it runs. Encoded as JSON, these are the events of `/events`."""

from typing import Literal, Protocol

from msgspec import Struct

from sidecar.core.caller import Priority
from sidecar.core.record import AttemptRecord, CacheBreak, CallRecord
from sidecar.core.refusal import Reason

CircuitState = Literal["closed", "half_open", "open"]


class Event(Struct, tag_field="type"):
    call_id: str
    provider: str
    model: str


class Queued(Event, tag="queued"):
    agent: str
    priority: Priority


class Admitted(Event, tag="admitted"):
    """An attempt starts."""

    agent: str
    priority: Priority
    attempt: int
    queue_ms: float


class Retrying(Event, tag="retrying"):
    attempt: int  # how many have been made
    reason: str
    delay_ms: float


class FellBack(Event, tag="fallback"):
    to_provider: str
    to_model: str
    reason: str


class CircuitChanged(Event, tag="circuit"):
    state: CircuitState


class Stalled(Event, tag="stalled"):
    silent_ms: float


class CacheBroke(Event, tag="cache_break"):
    agent: str
    session: str | None
    cache_break: CacheBreak


class Finished(Event, tag="finished"):
    record: CallRecord


class Observer(Protocol):
    """Told as things happen. No method may block or raise."""

    def event(self, event: Event) -> None: ...

    def attempted(self, attempt: AttemptRecord) -> None: ...

    def refused(self, reason: Reason) -> None: ...

    def settled(self, record: CallRecord, traceparent: str | None, tracestate: str | None) -> None:
        """Called once for each metered call. `CacheBroke` and `Finished` are derived from this."""
