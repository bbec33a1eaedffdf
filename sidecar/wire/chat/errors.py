"""OpenAI's error shape."""

from sidecar.core.refusal import Refusal
from sidecar.wire.framing.sse import format_event
from sidecar.wire.values import Json, raw

_TYPES = {
    401: "authentication_error",
    402: "insufficient_quota",
    403: "permission_error",
    429: "rate_limit_error",
}


def error_body(status: int, reason: str, message: str) -> Json:
    kind = _TYPES.get(status, "server_error" if status >= 500 else "invalid_request_error")
    return {"error": {"message": message, "type": kind, "param": None, "code": reason}}


def error_event(error: Refusal) -> bytes:
    return format_event(bytes(raw(error_body(error.reason.status, error.reason, error.message))))
