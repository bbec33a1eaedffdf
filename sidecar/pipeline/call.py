"""The context that travels with a call through the stages."""

import math
from collections.abc import Awaitable, Callable
from functools import lru_cache
from time import gmtime, monotonic, strftime, time_ns

from msgspec import Struct, field
from msgspec.structs import replace
from multidict import CIMultiDict

from sidecar.cache.tracker import Turn
from sidecar.catalog.snapshot import Snapshot
from sidecar.catalog.target import Route, Target
from sidecar.core.caller import Caller
from sidecar.core.failure import Failure
from sidecar.core.names import bounded_name
from sidecar.core.record import AttemptRecord, CacheBreak, CacheReport
from sidecar.core.usage import Metering
from sidecar.pipeline.downstream import Downstream
from sidecar.policy.domains import Domain
from sidecar.policy.memory import HeldBytes
from sidecar.policy.recovery import Setback
from sidecar.wire.outbound import Outbound
from sidecar.wire.rate_limits import Bucket
from sidecar.wire.reader import AnswerReader
from sidecar.wire.request import Request

UNKNOWN = "unknown"
ANSWER_MARGIN = 0.05  # of a client's timeout is kept back, so that our answer reaches it in time


def timestamp() -> str:
    second, millisecond = divmod(time_ns() // 1_000_000, 1000)
    return f"{_date_and_time(second)}.{millisecond:03}Z"


@lru_cache(maxsize=1)
def _date_and_time(second: int) -> str:
    return strftime("%Y-%m-%dT%H:%M:%S", gmtime(second))


class Candidate(Struct, eq=False):
    """One target of a call's route, with the request made ready for it."""

    target: Target
    provider: str
    model: str  # the target's, fit for records and labels
    outbound: Outbound
    untouched: bool  # the client's body goes as it came, compressed or not
    is_last: Callable[[], bool]  # asked only after a failure


class Attempt(Struct, eq=False):
    candidate: Candidate
    domain: Domain
    subscription: bool
    needs_new_connection: bool = False
    headers: CIMultiDict[str] = field(default_factory=CIMultiDict)  # set as it leaves, like the next two
    secret: str | None = None  # the sidecar's own key, if that is the one in use
    signs: bool = False  # with the sidecar's cloud identity
    on_headers: Callable[[list[Bucket]], None] | None = None
    on_output: Callable[[], None] | None = None
    queue_wait: float = 0.0
    started: float = 0.0
    first_output: float | None = None
    server: str | None = None
    sent: bool = False
    status: int | None = None
    request_id: str | None = None
    reader: AnswerReader | None = None
    failure: Failure | None = None
    metering: Metering | None = None
    record: AttemptRecord | None = None


class Answer(Struct):
    """What a provider said, and the client has yet to get."""

    attempt: Attempt
    status: int
    headers: CIMultiDict[str]
    body: bytes = b""


class Call(Struct, eq=False, kw_only=True):
    id: str
    client: Downstream
    snapshot: Snapshot
    request: Request  # has no body until intake has read it
    metered: bool
    provider: str | None  # named by the path; None on the routes by model name
    headers: CIMultiDict[str]  # end to end, with no credential but the client's own
    own_key: str | None
    caller: Caller = Caller()
    arrived: float = field(default_factory=monotonic)
    time: str = field(default_factory=timestamp)
    compressed_body: bytes | None = None  # as it came, if `request.body` had to be decompressed
    size: int = 0
    held_bytes: int = 0
    commit: str | None = None  # as the request asked
    route: Route = ()
    turn: Turn | None = None
    session: str | None = None
    owner: str = UNKNOWN
    attempts: list[Attempt] = []
    queue_wait: float = 0.0
    lost_answers: int = 0
    answer: Answer | None = None  # the latest
    local_answer: bytes | None = None  # made without a provider
    committed: bool = False  # the client is to get this answer, whatever follows
    retries_spent: bool = False
    cache_break: CacheBreak | None = None
    cache_report: CacheReport | None = None

    @property
    def holds_to_end(self) -> bool:
        return (self.commit or self.snapshot.config.stream.commit) == "end" and self.metered

    @property
    def gives_up_at(self) -> float:
        """When the client must have its response headers."""
        patience = self.caller.patience
        if patience is None or self.caller.kept_alive_by_processing:
            return math.inf
        return self.arrived + patience * (1 - ANSWER_MARGIN)

    @property
    def destination(self) -> tuple[str, str]:
        """The provider and model that answered; else the last that was tried; else the one asked for."""
        if self.attempts:
            candidate = (self.answer.attempt if self.answer else self.attempts[-1]).candidate
            return candidate.provider, candidate.model
        if self.route:
            return self.route[0].channel.provider, model_name(self.route[0].model)
        return self.provider or UNKNOWN, model_name(self.request.model)

    def wait_limit(self, seconds: float, now: float) -> float:
        """The time at which a wait of at most `seconds` must end."""
        return min(now + seconds, self.gives_up_at)

    @property
    def recovery_deadline(self) -> float:
        return self.wait_limit(self.snapshot.config.retry.foreground_deadline, self.arrived)

    def let_go_of_request(self, memory: HeldBytes) -> None:
        """Once nothing will be sent again, a long stream need not keep its prompt."""
        memory.total -= self.held_bytes
        self.held_bytes = 0
        self.request = replace(self.request, body=b"", fields={})
        self.compressed_body = None
        if self.turn is not None:
            self.turn.let_go_of_request()
        for attempt in self.attempts:
            attempt.candidate.outbound.body = b""


def milliseconds(seconds: float) -> float:
    return int(seconds * 10_000 + 0.5) / 10


def model_name(model: str | None) -> str:
    return bounded_name(model) if model else UNKNOWN


# What a stage calls next. Each returns None once there is a whole answer, and may raise a Refusal.
CallStage = Callable[[Call], Awaitable[Setback | None]]
CandidateStage = Callable[[Call, Candidate], Awaitable[Setback | None]]
AttemptStage = Callable[[Call, Attempt], Awaitable[Failure | None]]
