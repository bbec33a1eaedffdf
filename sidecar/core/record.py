"""The call record: the one source of a call's totals in metrics, spans, the log and reports."""

from enum import StrEnum

from msgspec import Struct

from sidecar.core.api import Api, Operation
from sidecar.core.caller import Priority
from sidecar.core.usage import Usage

RECORD_VERSION = 1


class Outcome(StrEnum):
    OK = "ok"
    ERROR = "error"  # the provider's, or no answer from it
    REFUSED = "refused"  # the sidecar's
    BROKEN = "broken"  # after output began
    CANCELLED = "cancelled"


class Billing(StrEnum):
    API = "api"
    SUBSCRIPTION = "subscription"


class BreakCause(StrEnum):
    MODEL = "model"
    ROUTE = "route"
    TOOLS = "tools"
    TOOL_ORDER = "tool_order"
    SYSTEM = "system"
    MESSAGES = "messages"
    PARAMETERS = "parameters"
    BREAKPOINTS = "breakpoints"
    TTL = "ttl"
    SERVER = "server"


class Excerpt(Struct):
    before: str
    after: str


class CacheBreak(Struct, kw_only=True, omit_defaults=True):
    cause: BreakCause
    where: str | None
    tokens: int
    cost_usd: float | None
    fix: str = ""
    culprit: str | None = None  # "timestamp", "random_id", "key_order", "tool_added", ...
    excerpt: Excerpt | None = None  # only with `cache.excerpts`


class CacheReport(Struct, kw_only=True):
    """How a call used the prompt cache, apart from any break."""

    cacheable_tokens: int = 0  # what this call could have read, given its conversation so far
    advice: str | None = None
    repairs: tuple[str, ...] = ()
    saved_usd: float | None = None  # by those repairs


class AttemptRecord(Struct, kw_only=True):
    provider: str
    model: str
    status: int | None = None
    result: str = "ok"  # "ok", "cancelled" or a FailureKind
    start_ms: float = 0  # from the start of the call; the queue wait ends here
    queue_ms: float = 0
    first_token_ms: float | None = None  # from `start_ms`
    duration_ms: float = 0
    usage: Usage | None = None
    cost_usd: float | None = None
    billing: Billing | None = None  # None: the call's
    unmetered: bool = False  # maybe billed, and no usage seen
    request_id: str | None = None
    server: str | None = None  # host and port


class CallRecord(Struct, kw_only=True):
    version: int = RECORD_VERSION
    id: str
    time: str  # when the call arrived, in RFC 3339, UTC
    trace_id: str | None = None
    requested_model: str | None = None
    billing: Billing = Billing.API  # of its last attempt
    session: str | None = None
    owner: str | None = None
    agent: str = "unknown"
    priority: Priority = Priority.FOREGROUND
    api: Api  # the client's
    operation: Operation = Operation.GENERATE
    provider: str
    model: str
    fallback: bool = False  # the last attempt did not go to the call's first choice
    stream: bool = False
    status: int | None = None  # None if the client left before it got one
    outcome: Outcome
    error: str | None = None  # a Reason or a FailureKind
    attempts: list[AttemptRecord] = []
    queue_ms: float = 0
    first_token_ms: float | None = None
    duration_ms: float = 0
    usage: Usage | None = None
    cost_usd: float | None = None
    cache_break: CacheBreak | None = None
    cache: CacheReport | None = None
    dropped: tuple[str, ...] = ()  # fields that translation left out
    max_output_tokens: int | None = None
    response_id: str | None = None
    response_model: str | None = None
    finish_reason: str | None = None
