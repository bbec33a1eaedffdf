"""Google's error shape."""

from sidecar.core.refusal import Refusal
from sidecar.wire.framing.sse import format_event
from sidecar.wire.values import Json, raw

_STATUSES = {
    401: "UNAUTHENTICATED",
    402: "RESOURCE_EXHAUSTED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    502: "UNAVAILABLE",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
    529: "UNAVAILABLE",
}


def error_body(status: int, reason: str, message: str) -> Json:
    name = _STATUSES.get(status, "INTERNAL" if status >= 500 else "INVALID_ARGUMENT")
    info = {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": reason, "domain": "sidecar"}
    return {"error": {"code": status, "message": message, "status": name, "details": [info]}}


def error_event(error: Refusal) -> bytes:
    return format_event(bytes(raw(error_body(error.reason.status, error.reason, error.message))))
