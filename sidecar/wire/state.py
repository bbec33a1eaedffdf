"""What a request has to do with state that its provider keeps."""

from sidecar.core.api import Operation
from sidecar.wire.dialects import DIALECTS
from sidecar.wire.request import Request

_SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})


def pinned_by(request: Request) -> str | None:
    """Return the field that names something which only the request's own channel has."""
    return DIALECTS[request.endpoint.api].pinned_by(request.fields)


def changes_state(request: Request) -> bool:
    """Tell whether the provider would do something twice if the request were repeated."""
    endpoint = request.endpoint
    if endpoint.operation is Operation.OTHER:
        return endpoint.method not in _SAFE_METHODS
    return DIALECTS[endpoint.api].changes_state(request.fields)
