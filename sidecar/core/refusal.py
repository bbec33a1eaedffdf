"""The sidecar's own errors."""

import math
from enum import StrEnum
from typing import Self

MAX_RETRY_AFTER = 30  # agents give up on longer waits


class Reason(StrEnum):
    """The value of `x-sidecar-error`, with the HTTP status that goes with it."""

    status: int

    def __new__(cls, name: str, status: int = 500) -> Self:
        reason = str.__new__(cls, name)
        reason._value_ = name
        reason.status = status
        return reason

    BAD_REQUEST = "bad_request", 400
    UNTRANSLATABLE = "untranslatable", 400
    NO_CREDENTIAL = "no_credential", 401
    BUDGET_EXCEEDED = "budget_exceeded", 402
    FORBIDDEN = "forbidden", 403
    UNKNOWN_ROUTE = "unknown_route", 404
    UNKNOWN_MODEL = "unknown_model", 404
    TOO_LARGE = "too_large", 413
    QUEUE_FULL = "queue_full", 429
    QUEUE_TIMEOUT = "queue_timeout", 429
    INTERNAL_ERROR = "internal_error", 500
    UPSTREAM_UNREACHABLE = "upstream_unreachable", 502
    UPSTREAM_BROKEN = "upstream_broken", 502
    CIRCUIT_OPEN = "circuit_open", 503
    DRAINING = "draining", 503
    UPSTREAM_TIMEOUT = "upstream_timeout", 504


class Refusal(Exception):
    """Raised by any layer; the client gets it in the error shape of its own API."""

    def __init__(self, reason: Reason, message: str, wait: float = 1) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.wait = wait

    @property
    def retry_after(self) -> int | None:
        if self.reason.status not in (429, 503):
            return None
        return min(max(math.ceil(self.wait), 1), MAX_RETRY_AFTER)
