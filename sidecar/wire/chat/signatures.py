"""Where Chat Completions keeps call ids, and where its vendors have added signatures."""

import re
from collections.abc import Iterator

from sidecar.wire.translation.host import Host, Signatures
from sidecar.wire.values import Json, obj, objects


def _signed(message: Json) -> Iterator[tuple[Json, str]]:
    """Yield each signature's place: in OpenRouter's `reasoning_details`, and in Google's `extra_content`."""
    for detail in objects(message.get("reasoning_details")):
        yield from ((detail, key) for key in ("data", "signature") if detail.get(key))
    for holder in (message, *objects(message.get("tool_calls"))):
        google = obj(obj(holder.get("extra_content")).get("google"))
        if google.get("thought_signature"):
            yield google, "thought_signature"


def _hand_over(messages: list[Json], host: Host) -> list[Json]:
    for message in messages:
        calls = objects(message.get("tool_calls"))
        if not all(host.claim(holder, key) for holder, key in _signed(message)):
            for name in ("reasoning_details", "reasoning_content", "reasoning", "thought_signature"):
                message.pop(name, None)
            for holder in (message, *calls):
                holder.pop("extra_content", None)
        host.fit_id(message, "tool_call_id")
        for call in calls:
            host.fit_id(call, "id")
    return messages


def _seal_answer(event: Json, host: Host) -> None:
    for choice in objects(event.get("choices")):
        message = obj(choice.get("message")) or obj(choice.get("delta"))
        for holder, key in _signed(message):
            host.seal(holder, key)
        for call in objects(message.get("tool_calls")):
            host.export_id(call, "id")


CHAT = Signatures(
    history="messages",
    hand_over=_hand_over,
    signs=re.compile(rb'signature"|"reasoning\.encrypted"|"tool_calls"\s*+:\s*+\['),
    seal_answer=_seal_answer,
)
