"""What the calls that have not finished are doing, pieced together from their events."""

from threading import Lock
from typing import NamedTuple

from sidecar.core.bounded import Recent
from sidecar.core.events import Admitted, Event, FellBack, Finished, Queued, Retrying, Stalled

MAX_RUNNING = 1000


class RunningCall(NamedTuple):
    agent: str
    route: str
    since: float
    state: str
    note: str


class Activity:
    """Written by the thread that reads the events, and read by the one that draws."""

    def __init__(self) -> None:
        self._calls: Recent[str, RunningCall] = Recent(MAX_RUNNING)
        self._lock = Lock()

    def apply(self, event: Event, now: float) -> None:
        with self._lock:
            known = self._calls.get(event.call_id)
            if isinstance(event, Finished):
                self._calls.pop(event.call_id, None)
            elif step := _step(event):
                agent = event.agent if isinstance(event, Queued | Admitted) else known.agent if known else ""
                since = known.since if known else now
                self._calls.put(
                    event.call_id, RunningCall(agent, f"{event.provider}/{event.model}", since, *step)
                )

    def clear(self) -> None:
        with self._lock:
            self._calls.clear()

    def oldest_first(self) -> list[RunningCall]:
        with self._lock:
            return sorted(self._calls.values(), key=lambda call: call.since)


def _step(event: Event) -> tuple[str, str] | None:
    match event:
        case Queued():
            return "queued", event.priority
        case Admitted():
            return "running", f"attempt {event.attempt}" if event.attempt > 1 else ""
        case Retrying():
            return "retrying", f"attempt {event.attempt}: {event.reason}"
        case FellBack():
            return "retrying", f"falls back to {event.to_provider}/{event.to_model}"
        case Stalled():
            return "stalled", "the provider is silent"
    return None
