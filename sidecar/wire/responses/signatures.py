"""Where Responses keeps encrypted reasoning and ids."""

import re

from sidecar.wire.translation.host import Host, Signatures
from sidecar.wire.translation.seals import MARK
from sidecar.wire.values import Json, obj, objects, text

_SIGNATURE = "encrypted_content"


def _hand_over(items: list[Json], host: Host) -> list[Json]:
    """An item's id ties it to the reasoning before it, so it goes when that goes."""
    kept = []
    foreign_turn = False
    for item in items:
        is_ours = MARK in text(item.get("id"))
        if item.get("type") == "reasoning":
            foreign_turn = is_ours or not host.claim(item, _SIGNATURE)
            if foreign_turn:
                continue
            if item.get(_SIGNATURE) == "":
                del item[_SIGNATURE]
        elif item.get("role", "assistant") != "assistant" or text(item.get("type")).endswith("_output"):
            foreign_turn = False
        elif is_ours or (foreign_turn and ("role" in item or "call_id" in item)):
            item.pop("id", None)
        host.fit_id(item, "call_id")
        kept.append(item)
    return kept


def _seal_answer(event: Json, host: Host) -> None:
    for item in (obj(event.get("item")), *objects((obj(event.get("response")) or event).get("output"))):
        if item.get("type") == "reasoning":
            host.seal(item, _SIGNATURE)
        host.export_id(item, "call_id")


RESPONSES = Signatures(
    history="input",
    hand_over=_hand_over,
    signs=re.compile(rb'"reasoning"\s*+[,}]|"call_id"'),
    seal_answer=_seal_answer,
)
