"""The paths of Gemini, at Google AI and on Vertex. They name the model and decide on streaming."""

import re
from urllib.parse import quote, unquote

from sidecar.catalog.target import Cloud, Target
from sidecar.core.api import Api, Operation
from sidecar.wire.members import Changes, lookup, nested, settings
from sidecar.wire.request import Endpoint, Request, Variant
from sidecar.wire.values import objects
from sidecar.wire.vertex import model_path

_METHODS: dict[str, tuple[Operation, Variant | None, bool]] = {
    "generateContent": (Operation.GENERATE, None, False),
    "streamGenerateContent": (Operation.GENERATE, None, True),
    "countTokens": (Operation.COUNT_TOKENS, None, False),
    "embedContent": (Operation.EMBED, None, False),
    "batchEmbedContents": (Operation.EMBED, Variant.BATCH_EMBEDDING, False),
}
_METHOD_NAMES = {meaning: name for name, meaning in _METHODS.items()}
_COLLECTION = re.compile(r"/(?:models|tunedModels|endpoints)/")


def endpoint(path: str) -> Endpoint | None:
    resource, _, method = unquote(path).rpartition(":")
    if method not in _METHODS:
        return None
    operation, variant, stream = _METHODS[method]
    model = _COLLECTION.split(resource, maxsplit=1)[-1].removeprefix("/")
    return Endpoint(
        path=path, api=Api.GEMINI, operation=operation, variant=variant, model=model, stream=stream
    )


def path(target: Target, operation: Operation, variant: Variant | None, stream: bool) -> str:
    model = target.model.removeprefix("models/")
    method = _METHOD_NAMES[operation, variant, stream]
    if target.channel.cloud is Cloud.VERTEX:
        return f"{model_path(target.channel, 'google', model)}:{method}"
    return f"/models/{quote(model, safe='')}:{method}"


def address(request: Request, target: Target) -> Changes:
    """Where a body repeats the path's model, the two must agree."""
    fields = request.fields
    model = f"models/{target.model.removeprefix('models/')}"
    if request.model == target.model:
        return {}
    if "requests" in fields:
        return settings(requests=[item | {"model": model} for item in objects(lookup(fields, ("requests",)))])
    if "generateContentRequest" in fields:
        return nested(fields, "generateContentRequest", model=model)
    return settings(model=model) if "model" in fields else {}
