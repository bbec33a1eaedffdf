"""The paths of Responses, and the little that is read or changed in its requests."""

from sidecar.catalog.target import Target
from sidecar.core.api import Api, Operation
from sidecar.wire.efforts import effort_word
from sidecar.wire.endings import Endings
from sidecar.wire.members import Changes, Fields, lookup, nested, settings
from sidecar.wire.references import find_reference, first_key, first_set
from sidecar.wire.request import Variant
from sidecar.wire.values import Json, objects, text

ENDINGS = Endings(
    Api.OPENAI_RESPONSES,
    {
        "/responses": (Operation.GENERATE, None),
        "/responses/compact": (Operation.GENERATE, Variant.COMPACTION),
        "/responses/input_tokens": (Operation.COUNT_TOKENS, None),
    },
)
_CONTAINERS = ("input", "content", "output", "tools", "container", "environment", "input_image_mask")


def overrides(target: Target, fields: Fields) -> Changes:
    wanted = target.overrides
    effort = wanted.reasoning_effort
    return {
        **settings(
            temperature=wanted.temperature,
            max_output_tokens=wanted.max_output_tokens,
            service_tier=wanted.service_tier,
        ),
        **nested(fields, "reasoning", effort=effort and (effort_word(effort, target) or effort)),
        **nested(fields, "text", verbosity=wanted.verbosity),
    }


def pinned_by(fields: Fields) -> str | None:
    named = first_set(fields, "previous_response_id", "conversation", "prompt")
    return named or find_reference(fields, _CONTAINERS, _stored_item)


def changes_state(fields: Fields) -> bool:
    calls_out = any(tool.get("type") == "mcp" for tool in objects(lookup(fields, ("tools",))))
    return calls_out or first_set(fields, "conversation", "background") is not None


def _stored_item(item: Json) -> str | None:
    if item.get("type") == "item_reference" or (item.get("id") and item.keys() <= {"id", "type"}):
        return "id"
    if text(item.get("container")):
        return "container"
    return first_key(item, "file_id", "file_ids", "vector_store_ids", "container_id")
