"""The sidecar's own errors, in the shape that each API's clients parse."""

from sidecar.core.api import Api
from sidecar.core.failure import FailureKind
from sidecar.wire.dialects import DIALECTS
from sidecar.wire.values import raw

_OVERFLOW_PHRASES = {
    Api.ANTHROPIC: "prompt is too long",
    Api.GEMINI: "The input token count exceeds the maximum number of tokens allowed",
}


def worded_for(api: Api, kind: FailureKind, message: str) -> str:
    """Agents compact their history when they see their own vendor's phrase for an overflow."""
    phrase = _OVERFLOW_PHRASES.get(api) if kind is FailureKind.CONTEXT_OVERFLOW else None
    return f"{phrase}: {message}" if phrase else message


def error_body(api: Api, status: int, reason: str, message: str) -> bytes:
    return bytes(raw(DIALECTS[api].error_body(status, reason, message)))
