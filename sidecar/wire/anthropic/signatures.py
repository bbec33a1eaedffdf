"""Where Messages keeps signatures and call ids."""

import re

from sidecar.wire.members import Changes, Fields, lookup
from sidecar.wire.translation.host import Host, Signatures
from sidecar.wire.values import Json, obj, objects, text

_SIGNED_BY = {"thinking": "signature", "signature_delta": "signature", "redacted_thinking": "data"}
_IDS = {"tool_use": "id", "tool_result": "tool_use_id"}


def _hand_over(messages: list[Json], host: Host) -> list[Json]:
    for message in messages:
        if blocks := objects(message.get("content")):
            message["content"] = [block for block in blocks if _stays(block, host)]
    return [message for message in messages if message.get("content") != []]


def _stays(block: Json, host: Host) -> bool:
    kind = text(block.get("type"))
    if kind in _IDS:
        host.fit_id(block, _IDS[kind])
    return kind not in _SIGNED_BY or host.claim(block, _SIGNED_BY[kind])


def _settings(messages: list[Json], fields: Fields) -> Changes:
    """On a budget, Claude can only continue a turn that began with its own thinking."""
    may_think = True
    for message in reversed(messages):
        first = next((text(block.get("type")) for block in objects(message.get("content"))), "text")
        if message.get("role") == "assistant":
            may_think = first in _SIGNED_BY
        elif message.get("role") == "user" and first != "tool_result":
            break
    if may_think or lookup(fields, ("thinking", "type")) != "enabled":
        return {}
    return {"thinking": None, "context_management": None}  # its edits to thinking need thinking to be on


def _seal_answer(event: Json, host: Host) -> None:
    for block in (obj(event.get("content_block")), obj(event.get("delta")), *objects(event.get("content"))):
        kind = text(block.get("type"))
        if kind in _SIGNED_BY:
            host.seal(block, _SIGNED_BY[kind])
        elif kind == "tool_use":
            host.export_id(block, "id")


ANTHROPIC = Signatures(
    history="messages",
    hand_over=_hand_over,
    settings=_settings,
    signs=re.compile(rb'thinking"\s*+[,}]|"signature_delta"|"tool_use"'),
    seal_answer=_seal_answer,
)
