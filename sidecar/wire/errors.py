"""The sidecar's own errors, in the shape that each API's clients parse."""

from sidecar.core.api import Api
from sidecar.wire.dialects import DIALECTS
from sidecar.wire.values import raw


def error_body(api: Api, status: int, reason: str, message: str) -> bytes:
    return bytes(raw(DIALECTS[api].error_body(status, reason, message)))
