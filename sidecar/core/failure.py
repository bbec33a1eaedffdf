"""Why an attempt at a provider did not give an answer."""

from enum import StrEnum

from msgspec import Struct


class FailureKind(StrEnum):
    """The values are also the `result` of an attempt, in records and metrics."""

    OVERLOADED = "overloaded"
    RATE_LIMITED = "rate_limited"
    SERVER_ERROR = "server_error"  # with 408 and 409
    TIMEOUT = "timeout"
    UNREACHABLE = "unreachable"  # nothing was sent
    BROKEN = "broken"  # reset, or ended early
    STALE_CONNECTION = "stale_connection"  # a pooled one closed without a byte of an answer
    BAD_CERTIFICATE = "bad_certificate"
    QUOTA = "quota"
    CONTEXT_OVERFLOW = "context_overflow"
    BAD_CREDENTIAL = "bad_credential"
    CLIENT_ERROR = "client_error"
    OPTION_REJECTED = "option_rejected"  # the provider refused the usage option that the sidecar added


class Failure(Struct, frozen=True):
    kind: FailureKind
    message: str = ""  # ours, never the provider's: theirs can echo a prompt or a key
    retry_after: float | None = None  # seconds, as the provider asked
    should_retry: bool | None = None  # the provider's `x-should-retry`
    lost: bool = False  # sent and never refused, so the provider may have done, and billed, the work
