"""The canonical form, written as a Responses request that leaves nothing with the provider."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from sidecar.catalog.target import Target
from sidecar.wire.efforts import effort_word
from sidecar.wire.families import (
    is_openai_model,
)
from sidecar.wire.translation import openai_style
from sidecar.wire.translation.fitting import drop_cache_marks
from sidecar.wire.translation.prompt import Call, Media, Part, Prompt, Result, Text, joined_text, present
from sidecar.wire.translation.seals import Seal
from sidecar.wire.values import Json

_MIN_OUTPUT_TOKENS = 16
_PLAIN_INSTRUCTIONS = "Answer the user."


def max_stop_sequences(target: Target) -> int:
    return 0


def encode_request(prompt: Prompt, target: Target) -> Json:
    drop_cache_marks(prompt)
    openai_style.ask_for_json(prompt)
    names = {"temperature": "temperature", "top_p": "top_p"}
    instructions = _fit_to_chatgpt(prompt) if target.channel.subscription else None
    may_reason = prompt.reasoning or target.capabilities.reasoning_efforts
    return present(
        model=target.model,
        stream=prompt.stream or target.channel.subscription,
        store=False,
        include=["reasoning.encrypted_content"] if may_reason else None,
        max_output_tokens=prompt.max_tokens and max(prompt.max_tokens, _MIN_OUTPUT_TOKENS),
        **prompt.take_sampling(names if openai_style.takes_sampling(prompt, target) else {}),
        reasoning=_reasoning(prompt, target),
        text=present(format=_format(prompt), verbosity=prompt.verbosity) or None,
        prompt_cache_key=openai_style.cache_key(prompt, target),
        **_tool_fields(prompt, target),
        instructions=instructions,
        input=list(_input(prompt, "developer" if is_openai_model(target) else "system")),
    )


def _fit_to_chatgpt(prompt: Prompt) -> str:
    """Return the `instructions` that ChatGPT's backend insists on. It takes no output limit."""
    if prompt.max_tokens:
        prompt.max_tokens = None
        prompt.dropped.add("max_tokens")
    system, prompt.system = prompt.system, []
    return joined_text(system) or _PLAIN_INSTRUCTIONS


def _reasoning(prompt: Prompt, target: Target) -> Json | None:
    if not (reasoning := prompt.reasoning):
        return None
    if not target.capabilities.compat.get("supportsReasoningEffort", True):
        prompt.dropped.add("reasoning")
        return None
    word = effort_word(reasoning.effort, target)
    return present(effort=word, summary="auto" if reasoning.shown else None) or None


def _format(prompt: Prompt) -> Json | None:
    if not (output := prompt.output):
        return None
    if not output.schema:
        return {"type": "json_object"}
    return {"type": "json_schema", **openai_style.write_output_schema(output, output.schema, prompt.dropped)}


def _tool_fields(prompt: Prompt, target: Target) -> Json:
    if not prompt.tools:
        return {}
    choice = prompt.tool_choice
    return {
        "tools": [  # here a tool is strict unless it says otherwise
            {"type": "function", "strict": False} | function
            for function in openai_style.write_functions(prompt, target)
        ],
        "tool_choice": {"type": "function", "name": choice.name} if choice.name else choice.mode,
        "parallel_tool_calls": prompt.parallel_calls,
    }


def _input(prompt: Prompt, system_role: str) -> Iterator[Json]:
    """The system prompt is the first item: some models put `instructions` last, where no cache helps."""
    if prompt.system:
        yield _message(system_role, prompt.system)
    for message in prompt.messages:
        role = system_role if message.role == "system" else message.role
        for is_content, parts in groupby(message.parts, _is_content):
            if is_content:
                yield _message(role, list(parts))
            else:
                yield from (item for part in parts for item in _items(part))


def _is_content(part: Part) -> bool:
    return isinstance(part, Text | Media)


def _message(role: str, parts: Sequence[Part]) -> Json:
    return {"type": "message", "role": role, "content": _content(parts)}


def _items(part: Part) -> Iterator[Json]:
    if type(part) is Call:
        arguments = bytes(part.arguments).decode()
        yield {"type": "function_call", "call_id": part.id, "name": part.name, "arguments": arguments}
    elif type(part) is Result:
        yield {
            "type": "function_call_output",
            "call_id": part.call_id,
            "output": part.verbatim or _content(part.parts),
        }
    elif type(part) is Seal:
        yield from part.blocks


def _content(parts: Sequence[Part]) -> str | list[Json]:
    if not any(type(part) is Media for part in parts):
        return joined_text(parts)
    return [_part(part) for part in parts if isinstance(part, Text | Media)]


def _part(part: Text | Media) -> Json:
    if type(part) is Text:
        return {"type": "input_text", "text": part.text}
    if part.is_image:
        return {"type": "input_image", "image_url": part.address, "detail": part.detail or "auto"}
    file = openai_style.write_file(part)
    return {"type": "input_file", **({"file_url": part.url} if part.url else file)}
