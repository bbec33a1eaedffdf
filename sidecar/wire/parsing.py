"""Reading what the pipeline needs from a request's body, and changing single fields of it."""

from collections.abc import Mapping

from msgspec import Raw

from sidecar.core.api import Operation
from sidecar.wire.dialects import DIALECTS
from sidecar.wire.members import lookup, splice, split
from sidecar.wire.request import Endpoint, Request
from sidecar.wire.values import count, decode, label, text

_TRUE = Raw(b"true")


def read_request(endpoint: Endpoint, query: str, body: bytes) -> Request:
    """Never raises: a body that is no JSON object has no fields."""
    return _request(endpoint, query, body, {} if endpoint.operation is Operation.OTHER else split(body))


def with_fields(request: Request, changes: Mapping[str, Raw | None]) -> Request:
    """Set these top-level fields, or remove those given as None. All other bytes stay as they were."""
    fields = request.fields
    if not fields or all(fields.get(name) == value for name, value in changes.items()):
        return request
    changed = {name: value for name, value in {**fields, **changes}.items() if value is not None}
    return _request(request.endpoint, request.query, splice(request.body, fields, changes), changed)


def _request(endpoint: Endpoint, query: str, body: bytes, fields: dict[str, Raw]) -> Request:
    dialect = DIALECTS[endpoint.api]
    model = endpoint.model or text(decode(fields.get("model")))
    return Request(
        endpoint=endpoint,
        query=query,
        body=body,
        fields=fields,
        model=model if model.isprintable() and model else None,
        stream=fields.get("stream") == _TRUE if endpoint.stream is None else endpoint.stream,
        max_output_tokens=count(lookup(fields, *dialect.output_limits)) or None,
        service_tier=label(lookup(fields, *dialect.service_tiers)),
    )
