"""A client's request, split once and never parsed whole."""

from enum import Enum, auto

from msgspec import Raw, Struct

from sidecar.core.api import Api, Operation


class Variant(Enum):
    """A form of an operation that has its own path and body, and that no other API has."""

    LEGACY_COMPLETION = auto()
    COMPACTION = auto()
    BATCH_EMBEDDING = auto()
    INVOKE = auto()  # Bedrock's InvokeModel: the body is in the model's own API


class Endpoint(Struct, frozen=True, kw_only=True):
    """What a path says. For `Operation.OTHER`, `api` only decides the shape of our errors."""

    path: str  # after the provider id, percent-encoded as it came
    api: Api
    operation: Operation
    model: str | None = None  # where the path names it
    stream: bool | None = None  # where the path decides it
    variant: Variant | None = None
    method: str = "POST"


class Request(Struct, frozen=True, kw_only=True):
    endpoint: Endpoint
    query: str  # raw, without the `?`
    body: bytes  # decompressed
    fields: dict[str, Raw]  # the top level, as slices of `body`; empty if the body is no JSON object
    model: str | None
    stream: bool
    max_output_tokens: int | None = None
    service_tier: str | None = None
