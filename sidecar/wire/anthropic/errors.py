"""Anthropic's error shape."""

from sidecar.core.refusal import Refusal
from sidecar.wire.framing.sse import format_event
from sidecar.wire.values import Json, raw

_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    503: "overloaded_error",
    504: "timeout_error",
    529: "overloaded_error",
}


def error_body(status: int, reason: str, message: str) -> Json:
    kind = _TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": message, "details": {"error_code": reason}}}


def error_event(error: Refusal) -> bytes:
    return format_event(bytes(raw(error_body(error.reason.status, error.reason, error.message))), "error")
