"""Records and loads to feed telemetry with."""

from sidecar.core.api import Api
from sidecar.core.record import AttemptRecord, BreakCause, CacheBreak, CallRecord, Excerpt, Outcome
from sidecar.core.status import DomainStatus, Load
from sidecar.core.usage import Usage

USAGE = Usage(input=12, cache_read=100, cache_write=50, output=30, reasoning=10)
BREAK = CacheBreak(
    cause=BreakCause.SYSTEM,
    where="system[1]",
    tokens=4000,
    cost_usd=0.125,
    fix="Move the timestamp to the end.",
    excerpt=Excerpt("private 10:01", "private 10:02"),
)


def attempt(**changes):
    fields = {"provider": "anthropic", "model": "claude", "status": 200, "usage": USAGE, "cost_usd": 0.25}
    return AttemptRecord(**{"duration_ms": 900, "server": "api.example:443"} | fields | changes)


def record(**changes):
    """A good call. Unless `attempts` are given, it has one that agrees with it."""
    shared = {"provider": "anthropic", "model": "claude", "usage": USAGE, "cost_usd": 0.25}
    shared = {name: changes.get(name, value) for name, value in shared.items()}
    fields = {
        "id": "call-1",
        "time": "2027-01-04T10:00:00.250Z",
        "api": Api.ANTHROPIC,
        "agent": "coder",
        "status": 200,
        "outcome": Outcome.OK,
        "attempts": [attempt(**shared)],
        "first_token_ms": 300,
        "duration_ms": 1000,
    }
    return CallRecord(**fields | shared | changes)


def domain(**changes):
    fields = {"provider": "anthropic", "model": "claude", "in_flight": 0, "queued": 0, "circuit": "closed"}
    return DomainStatus(**fields | changes, paced_for=0)


def load(**changes):
    return Load(**{"draining": False, "in_flight": 0, "held_bytes": 0, "queued": {}, "domains": []} | changes)
