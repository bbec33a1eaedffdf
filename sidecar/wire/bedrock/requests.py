"""The paths of Bedrock's runtime, and the little that is read or changed in a Converse request."""

import re
from urllib.parse import quote, unquote

from sidecar.catalog.target import Target
from sidecar.core.api import Api, Operation
from sidecar.wire.anthropic.requests import thinking
from sidecar.wire.families import is_claude
from sidecar.wire.members import Changes, Fields, lookup, nested, split
from sidecar.wire.references import find_reference, first_key, first_set
from sidecar.wire.request import Endpoint, Variant
from sidecar.wire.values import count, decode

_ACTIONS: dict[str, tuple[Operation, Variant | None, bool]] = {
    "converse": (Operation.GENERATE, None, False),
    "converse-stream": (Operation.GENERATE, None, True),
    "invoke": (Operation.GENERATE, Variant.INVOKE, False),
    "invoke-with-response-stream": (Operation.GENERATE, Variant.INVOKE, True),
    "count-tokens": (Operation.COUNT_TOKENS, None, False),
}
_ACTION_NAMES = {meaning: name for name, meaning in _ACTIONS.items()} | {
    (Operation.EMBED, Variant.INVOKE, False): "invoke"
}
_PATH = re.compile(rf"/model/(.+)/({'|'.join(_ACTIONS)})$")
_MODEL_FIELDS = "additionalModelRequestFields"
_CONTAINERS = ("messages", "content", "toolResult", "image", "document", "video", "audio", "source")


def endpoint(path: str) -> Endpoint | None:
    found = _PATH.search(path)
    if not found:
        return None
    model = unquote(found[1])
    operation, variant, stream = _ACTIONS[found[2]]
    if found[2] == "invoke" and "embed" in model:
        operation = Operation.EMBED
    return Endpoint(
        path=path, api=Api.BEDROCK, operation=operation, variant=variant, model=model, stream=stream
    )


def path(target: Target, operation: Operation, variant: Variant | None, stream: bool) -> str:
    return f"/model/{quote(target.model, safe='')}/{_ACTION_NAMES[operation, variant, stream]}"


def overrides(target: Target, fields: Fields) -> Changes:
    wanted = target.overrides
    changes = nested(
        fields, "inferenceConfig", temperature=wanted.temperature, maxTokens=wanted.max_output_tokens
    )
    if is_claude(target):
        limit = wanted.max_output_tokens or count(lookup(fields, ("inferenceConfig", "maxTokens")))
        own = split(bytes(fields.get(_MODEL_FIELDS, b"")))
        for_claude = thinking(target, own, limit or target.capabilities.max_output_tokens)
        changes |= nested(
            fields, _MODEL_FIELDS, **{name: decode(value) for name, value in for_claude.items()}
        )
    return changes | nested(fields, "serviceTier", type=wanted.service_tier)


def pinned_by(fields: Fields) -> str | None:
    named = first_set(fields, "guardrailConfig", "promptVariables")
    return named or find_reference(fields, _CONTAINERS, lambda item: first_key(item, "s3Location"))
