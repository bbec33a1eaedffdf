"""The canonical form, written as a Chat Completions request."""

from collections.abc import Iterator, Sequence

from sidecar.catalog.target import Target
from sidecar.wire.anthropic.encode_request import cache_control
from sidecar.wire.chat.compat import Flags, flags_of, reasoning_fields
from sidecar.wire.families import (
    is_openai_model,
)
from sidecar.wire.translation import openai_style
from sidecar.wire.translation.decoding import untranslatable
from sidecar.wire.translation.fitting import drop_cache_marks, keep_cache_marks, narrow_cache_marks
from sidecar.wire.translation.history import NO_CONTENT, without_system_turns
from sidecar.wire.translation.prompt import Call, Media, Part, Prompt, Result, Text, joined_text, present
from sidecar.wire.translation.seals import Seal
from sidecar.wire.values import Json, text

_AUDIO_FORMATS = {"audio/wav": "wav", "audio/x-wav": "wav", "audio/mp3": "mp3", "audio/mpeg": "mp3"}
_MEDIA_FOLLOWS = "The result is attached to the next message."
_ACKNOWLEDGEMENT = "I have the results."


def max_stop_sequences(target: Target) -> int:
    """OpenAI's reasoning models take none."""
    reasons = is_openai_model(target) and target.capabilities.reasoning_efforts
    return 0 if reasons else 4


def encode_request(prompt: Prompt, target: Target) -> Json:
    flags = flags_of(target)
    if flags.get("cacheControlFormat") == "anthropic":
        narrow_cache_marks(prompt, flags)
        keep_cache_marks(prompt)
    else:
        drop_cache_marks(prompt)
    openai_style.ask_for_json(prompt)
    names = {name: name for name in ("temperature", "top_p", "presence_penalty", "frequency_penalty")}
    names["seed"] = flags.get("seedField", "seed")
    asks_usage = prompt.stream and flags.get("supportsUsageInStreaming", True)
    reasoning = prompt.reasoning
    return present(
        model=target.model,
        stream=prompt.stream,
        stream_options={"include_usage": True} if asks_usage else None,
        **{flags["maxTokensField"]: prompt.max_tokens},
        **prompt.take_sampling(names if openai_style.takes_sampling(prompt, target) else {}),
        **(reasoning_fields(reasoning.effort, reasoning.tokens, target) if reasoning else {}),
        stop=prompt.stop or None,
        verbosity=prompt.verbosity,
        response_format=_response_format(prompt),
        prompt_cache_key=openai_style.cache_key(prompt, target),
        **cache_control(prompt.cache),
        **_tool_fields(prompt, target, flags),
        messages=_messages(prompt, flags),
    )


def _response_format(prompt: Prompt) -> Json | None:
    if not (output := prompt.output):
        return None
    if not output.schema:
        return {"type": "json_object"}
    return {
        "type": "json_schema",
        "json_schema": openai_style.write_output_schema(output, output.schema, prompt.dropped),
    }


def _tool_fields(prompt: Prompt, target: Target, flags: Flags) -> Json:
    if not prompt.tools:
        return {}
    choice = prompt.tool_choice
    named = {"type": "function", "function": {"name": choice.name}}
    return {
        "tools": [
            {"type": "function", "function": function, **cache_control(tool.cache)}
            for tool, function in zip(prompt.tools, openai_style.write_functions(prompt, target), strict=True)
        ],
        "tool_choice": named if choice.name else None if choice.mode == "auto" else choice.mode,
        "parallel_tool_calls": None if prompt.parallel_calls else False,
        "tool_stream": True if prompt.stream and flags.get("zaiToolStream") else None,
    }


def _messages(prompt: Prompt, flags: Flags) -> list[Json]:
    messages = [{"role": "system", "content": _content(prompt.system)}] if prompt.system else []
    keeps_system = flags.get("supportsMidConvoSystemMessages")
    for turn in prompt.messages if keeps_system else without_system_turns(prompt.messages):
        if turn.role == "assistant":
            messages.append(_assistant(turn.parts, flags))
        else:
            messages += _input(turn.role, turn.parts, flags)
    return messages


def _assistant(parts: list[Part], flags: Flags) -> Json:
    texts = [part for part in parts if type(part) is Text]
    no_content = "" if flags.get("requiresNonNullAssistantContent") else None
    message: Json = {"role": "assistant", "content": _content(texts) if texts else no_content}
    if flags.get("requiresReasoningContentOnAssistantMessages"):
        message["reasoning_content"] = ""
    calls = [_call(part) for part in parts if type(part) is Call]
    if calls:
        message["tool_calls"] = calls
    for block in (block for part in parts if type(part) is Seal for block in part.blocks):
        _add_thinking(message, block)
    return message


def _call(call: Call) -> Json:
    function = {"name": call.name, "arguments": bytes(call.arguments).decode()}
    return {"id": call.id, "type": "function", "function": function}


def _add_thinking(message: Json, block: Json) -> None:
    """A block is one of `reasoning_details`, the first call's `extra_content`, or `reasoning_content`."""
    if "type" in block:
        message.setdefault("reasoning_details", []).append(block)
    elif "extra_content" in block:
        message.get("tool_calls", [message])[0]["extra_content"] = block["extra_content"]
    else:
        earlier = message.get("reasoning_content", "")
        message["reasoning_content"] = earlier + text(block.get("reasoning_content"))


def _input(role: str, parts: list[Part], flags: Flags) -> Iterator[Json]:
    """A tool message holds only text, so the media of a result go in a user message after it."""
    said: list[Text | Media] = []
    for part in parts:
        if type(part) is Result:
            media = part.media
            told = part.text or (_MEDIA_FOLLOWS if media else NO_CONTENT)
            content = [{"type": "text", "text": told, **cache_control(part.cache)}] if part.cache else told
            yield {"role": "tool", "tool_call_id": part.call_id, "content": content}
            said += media
        elif isinstance(part, Text | Media):
            said.append(part)
    if said:
        if isinstance(parts[0], Result) and flags.get("requiresAssistantAfterToolResult"):
            yield {"role": "assistant", "content": _ACKNOWLEDGEMENT}
        yield {"role": role, "content": _content(said)}


def _content(parts: Sequence[Text | Media]) -> str | list[Json]:
    """Every vendor takes a string; not all take a list."""
    if all(type(part) is Text and not part.cache for part in parts):
        return joined_text(parts)
    return [_part(part) | cache_control(part.cache) for part in parts]


def _part(part: Text | Media) -> Json:
    if type(part) is Text:
        return {"type": "text", "text": part.text}
    if part.is_image:
        detail = part.detail if part.detail in ("low", "high") else None
        return {"type": "image_url", "image_url": present(url=part.address, detail=detail)}
    if part.url:
        raise untranslatable(part.where, "it takes no file by URL, and the sidecar downloads nothing")
    if form := _AUDIO_FORMATS.get(part.media_type):
        return {"type": "input_audio", "input_audio": {"data": part.data, "format": form}}
    return {"type": "file", "file": openai_style.write_file(part)}
