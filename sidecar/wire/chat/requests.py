"""The paths of Chat Completions, and the little that is read or changed in its requests."""

import re
from urllib.parse import unquote

from sidecar.catalog.target import Target
from sidecar.core.api import Api, Operation
from sidecar.wire.chat.compat import flags_of, reasoning_fields
from sidecar.wire.efforts import BUDGETS
from sidecar.wire.endings import Endings
from sidecar.wire.members import Changes, Fields, lookup, nested, settings
from sidecar.wire.references import find_reference, first_key
from sidecar.wire.request import Endpoint, Request, Variant
from sidecar.wire.values import Json, count, obj

MAX_CHOICES = 128

ENDINGS = Endings(
    Api.OPENAI_CHAT,
    {
        "/chat/completions": (Operation.GENERATE, None),
        "/completions": (Operation.GENERATE, Variant.LEGACY_COMPLETION),
        "/embeddings": (Operation.EMBED, None),
    },
)
_DEPLOYMENT = re.compile(r"/deployments/([^/]+)/")


def endpoint(path: str) -> Endpoint | None:
    deployment = _DEPLOYMENT.search(path)  # on Azure it decides the model, whatever the body says
    return ENDINGS.endpoint(path, unquote(deployment[1]) if deployment else None)


def usage_option(request: Request, target: Target) -> Changes:
    """Return the change that makes a stream report its usage; none if it will anyway, or cannot."""
    if not request.stream or target.capabilities.compat.get("supportsUsageInStreaming") is False:
        return {}
    options = lookup(request.fields, ("stream_options",))
    if options is not None and (type(options) is not dict or options.get("include_usage")):
        return {}
    return nested(request.fields, "stream_options", include_usage=True)


def choices(fields: Fields) -> int:
    return min(count(lookup(fields, ("n",))), MAX_CHOICES) or 1


def overrides(target: Target, fields: Fields) -> Changes:
    wanted = target.overrides
    changes = settings(
        temperature=wanted.temperature,
        service_tier=wanted.service_tier,
        verbosity=wanted.verbosity,
    )
    if effort := wanted.reasoning_effort:
        changes |= {"reasoning_effort": None, **settings(**reasoning_fields(effort, BUDGETS[effort], target))}
    return changes | settings(**dict.fromkeys(_limit_fields(target, fields), wanted.max_output_tokens))


def pinned_by(fields: Fields) -> str | None:
    return find_reference(fields, ("messages", "content", "file"), _stored_item)


def _limit_fields(target: Target, fields: Fields) -> list[str]:
    """Return the spellings that the request uses, or else the one that the vendor knows."""
    used = [name for name in ("max_tokens", "max_completion_tokens") if name in fields]
    return used or ["max_tokens" if "prompt" in fields else flags_of(target)["maxTokensField"]]


def _stored_item(item: Json) -> str | None:
    return "audio.id" if obj(item.get("audio")).get("id") else first_key(item, "file_id")
