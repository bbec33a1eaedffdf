"""A client's request, split once and never parsed whole."""

from dataclasses import dataclass

from msgspec import Raw

from sidecar.core.api import Api, Operation


@dataclass(frozen=True, slots=True, kw_only=True)
class Endpoint:
    """What a path says. For `Operation.OTHER`, `api` only decides the shape of our errors."""

    path: str  # after the provider id, percent-encoded as it came
    api: Api
    operation: Operation
    model: str | None = None  # where the path names it
    stream: bool | None = None  # where the path decides it


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    endpoint: Endpoint
    query: str  # raw, without the `?`
    body: bytes  # decompressed
    fields: dict[str, Raw]  # the top level, as slices of `body`; empty if the body is no JSON object
    model: str | None
    stream: bool
    max_output_tokens: int | None = None
    service_tier: str | None = None
