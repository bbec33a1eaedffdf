"""The paths of Messages, at Anthropic and on Vertex, where the path names the model instead of the body."""

import re
from urllib.parse import unquote

from sidecar.catalog.target import Cloud, Target
from sidecar.core.api import Api, Operation
from sidecar.wire.endings import Endings, name_model
from sidecar.wire.members import Changes, settings
from sidecar.wire.request import Endpoint, Request, Variant
from sidecar.wire.vertex import model_path

VERTEX_VERSION = "vertex-2023-10-16"

_ENDINGS = Endings(
    Api.ANTHROPIC,
    {"/messages": (Operation.GENERATE, None), "/messages/count_tokens": (Operation.COUNT_TOKENS, None)},
)
_COLLECTION = re.compile(
    r"/(?:threads|conversations|sessions|completions)/[^/]+/messages"
)  # other APIs' lists
_ON_VERTEX = re.compile(r"/publishers/anthropic/models/([^/]+)(?::|%3[Aa])(?:rawPredict|streamRawPredict)$")
_COUNTER = "count-tokens"


def endpoint(path: str) -> Endpoint | None:
    if found := _ON_VERTEX.search(path):
        if found[1] == _COUNTER:
            return Endpoint(path=path, api=Api.ANTHROPIC, operation=Operation.COUNT_TOKENS)
        return Endpoint(path=path, api=Api.ANTHROPIC, operation=Operation.GENERATE, model=unquote(found[1]))
    return None if _COLLECTION.search(path) else _ENDINGS.endpoint(path)


def path(target: Target, operation: Operation, variant: Variant | None, stream: bool) -> str:
    if target.channel.cloud is not Cloud.VERTEX:
        return _ENDINGS.path(target, operation, variant, stream)
    model = _COUNTER if operation is Operation.COUNT_TOKENS else target.model
    return (
        f"{model_path(target.channel, 'anthropic', model)}:{'streamRawPredict' if stream else 'rawPredict'}"
    )


def address(request: Request, target: Target) -> Changes:
    if target.channel.cloud is not Cloud.VERTEX:
        return name_model(request, target) | {"anthropic_version": None}
    changes = {} if "anthropic_version" in request.fields else settings(anthropic_version=VERTEX_VERSION)
    counting = request.endpoint.operation is Operation.COUNT_TOKENS
    return changes | (name_model(request, target) if counting else {"model": None})
