"""Bedrock's error shape."""

from sidecar.core.refusal import Refusal
from sidecar.wire.framing.eventstream import format_exception
from sidecar.wire.values import Json, raw

_TYPES = {
    401: "AccessDeniedException",
    402: "ServiceQuotaExceededException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    429: "ThrottlingException",
    503: "ServiceUnavailableException",
    504: "ModelTimeoutException",
}


def error_body(status: int, reason: str, message: str) -> Json:
    """AWS's SDKs read `__type` when there is no `x-amzn-errortype` header."""
    kind = _TYPES.get(status, "InternalServerException" if status >= 500 else "ValidationException")
    return {"message": message, "__type": kind, "reason": reason}


def error_event(error: Refusal) -> bytes:
    return format_exception(bytes(raw({"message": error.message})), "modelStreamErrorException")
