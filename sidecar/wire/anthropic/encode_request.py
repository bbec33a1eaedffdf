"""The canonical form, written as a Messages request."""

from sidecar.catalog.target import Target
from sidecar.wire.translation import claude
from sidecar.wire.translation.decoding import unknown_kind
from sidecar.wire.translation.fitting import keep_cache_marks, narrow_cache_marks
from sidecar.wire.translation.history import alternating_turns
from sidecar.wire.translation.openai_style import ask_for_json
from sidecar.wire.translation.prompt import (
    CacheMark,
    Call,
    Media,
    Message,
    Prompt,
    Result,
    Text,
    Tool,
    present,
)
from sidecar.wire.translation.schemas import claude_strict
from sidecar.wire.translation.seals import Seal
from sidecar.wire.values import Json

_MEDIA_TYPES = frozenset({"image/jpeg", "image/png", "image/gif", "image/webp", "application/pdf"})
_MAX_STRICT_TOOLS = 20


def max_stop_sequences(target: Target) -> int:
    return 16


def encode_request(prompt: Prompt, target: Target) -> Json:
    ask_for_json(prompt)
    _place_cache_marks(prompt, target)
    turns = alternating_turns(prompt.messages)
    claude.trim_prefill(turns)
    fields = claude.thinking_fields(prompt, turns, target)
    if prompt.output and prompt.output.schema:
        form = {"type": "json_schema", "schema": claude_strict(prompt.output.schema)}
        fields.setdefault("output_config", {})["format"] = form
    return present(
        model=target.model,
        stream=prompt.stream,
        max_tokens=claude.output_limit(prompt, target),
        **fields,
        **claude.sampling_fields(prompt, target, fields),
        stop_sequences=prompt.stop or None,
        **cache_control(prompt.cache),
        **_tool_fields(prompt, target),
        system=[_block(part) for part in prompt.system] or None,
        messages=[_message(turn) for turn in turns],
    )


def cache_control(mark: CacheMark | None) -> Json:
    if not mark:
        return {}
    return {
        "cache_control": {"type": "ephemeral", "ttl": "1h"} if mark.ttl == "1h" else {"type": "ephemeral"}
    }


def _place_cache_marks(prompt: Prompt, target: Target) -> None:
    narrow_cache_marks(prompt, target.capabilities.compat)
    if not keep_cache_marks(prompt) and claude.counts_on_caching(prompt, target):
        if target.channel.provider == "anthropic":
            prompt.cache = CacheMark()
        else:
            claude.mark_preamble(prompt)


def _tool_fields(prompt: Prompt, target: Target) -> Json:
    if not prompt.tools:
        return {}
    choice = prompt.tool_choice
    kind = "tool" if choice.name else "any" if choice.mode == "required" else choice.mode
    serial = not prompt.parallel_calls and kind != "none"
    enforces = target.capabilities.compat.get("supportsStrictTools", not target.capabilities.known)
    are_few = sum(tool.strict for tool in prompt.tools) <= _MAX_STRICT_TOOLS
    prompt.relax_tools(lambda tool: enforces and are_few)
    return {
        "tools": [_tool(tool) for tool in prompt.tools],
        "tool_choice": present(type=kind, name=choice.name, disable_parallel_tool_use=serial or None),
    }


def _tool(tool: Tool) -> Json:
    return present(
        name=tool.name,
        description=tool.description or None,
        input_schema=claude_strict(tool.schema) if tool.strict else tool.schema,
        strict=tool.strict or None,
        **cache_control(tool.cache),
    )


def _message(turn: Message) -> Json:
    content: list[Json] = []
    for part in turn.parts:
        if type(part) is Seal:
            content += part.blocks
        else:
            content.append(_block(part))
    return {"role": turn.role, "content": content}


def _block(part: Text | Media | Call | Result) -> Json:
    block: Json
    if type(part) is Text:
        block = {"type": "text", "text": part.text}
    elif type(part) is Call:
        block = {"type": "tool_use", "id": part.id, "name": part.name, "input": part.arguments}
    elif type(part) is Result:
        block = {"type": "tool_result", "tool_use_id": part.call_id}
        if part.verbatim or (len(part.parts) == 1 and not part.media):
            block["content"] = part.text
        elif part.parts:
            block["content"] = [_block(inner) for inner in part.parts]
        if part.is_error:
            block["is_error"] = True
    else:
        block = _attachment(part)
    return block | cache_control(part.cache) if part.cache else block


def _attachment(media: Media) -> Json:
    if media.media_type not in _MEDIA_TYPES:
        raise unknown_kind(media.where, media.media_type)
    inline = {"type": "base64", "media_type": media.media_type, "data": media.data}
    source = {"type": "url", "url": media.url} if media.url else inline
    if media.is_image:
        return {"type": "image", "source": source}
    return present(type="document", source=source, title=media.filename or None)
