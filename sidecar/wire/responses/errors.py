"""The error event of a Responses stream."""

from sidecar.core.refusal import Refusal
from sidecar.wire.chat.errors import error_body
from sidecar.wire.framing.sse import format_event
from sidecar.wire.values import raw


def error_event(error: Refusal) -> bytes:
    """The documented event has flat fields, but the SDKs raise only on a nested `error`."""
    flat = {
        "type": "error",
        "code": error.reason,
        "message": error.message,
        "param": None,
        "sequence_number": 0,
    }
    return format_event(
        bytes(raw(flat | error_body(error.reason.status, error.reason, error.message))), "error"
    )
