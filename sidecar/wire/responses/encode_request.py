"""The canonical form, written as a Responses request that leaves nothing with the provider."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from sidecar.catalog.target import Target
from sidecar.wire.translation import openai_style
from sidecar.wire.translation.fitting import drop_cache_marks
from sidecar.wire.translation.prompt import Call, Media, Part, Prompt, Result, Text, joined_text, present
from sidecar.wire.translation.reasoning import vendor_word
from sidecar.wire.translation.seals import Seal
from sidecar.wire.values import Json

_MIN_OUTPUT_TOKENS = 16


def max_stop_sequences(target: Target) -> int:
    return 0


def encode_request(prompt: Prompt, target: Target) -> Json:
    drop_cache_marks(prompt)
    openai_style.ask_for_json(prompt)
    names = {"temperature": "temperature", "top_p": "top_p"}
    if target.channel.subscription and prompt.max_tokens:  # ChatGPT's backend takes no limit
        prompt.max_tokens = None
        prompt.dropped.add("max_tokens")
    return present(
        model=target.model,
        stream=prompt.stream or target.channel.subscription,
        store=False,
        include=["reasoning.encrypted_content"] if target.capabilities.reasoning_efforts else None,
        max_output_tokens=prompt.max_tokens and max(prompt.max_tokens, _MIN_OUTPUT_TOKENS),
        **prompt.take_sampling(names if openai_style.takes_sampling(prompt, target) else {}),
        reasoning=_reasoning(prompt, target),
        text=present(format=_format(prompt), verbosity=prompt.verbosity) or None,
        prompt_cache_key=openai_style.cache_key(prompt, target),
        **_tool_fields(prompt, target),
        input=list(_input(prompt, "developer" if openai_style.is_openai_model(target) else "system")),
    )


def _reasoning(prompt: Prompt, target: Target) -> Json | None:
    reasoning = prompt.reasoning
    if not reasoning or not target.capabilities.compat.get("supportsReasoningEffort", True):
        return None
    if not reasoning.is_on and not target.capabilities.effort_values.get("none"):
        return None
    return present(
        effort=vendor_word(reasoning, target.capabilities), summary="auto" if reasoning.shown else None
    )


def _format(prompt: Prompt) -> Json | None:
    if not (output := prompt.output):
        return None
    if not output.schema:
        return {"type": "json_object"}
    return {"type": "json_schema", **openai_style.write_output_schema(output, output.schema)}


def _tool_fields(prompt: Prompt, target: Target) -> Json:
    if not prompt.tools:
        return {}
    choice = prompt.tool_choice
    return {
        "tools": [  # here a tool is strict unless it says otherwise
            {"type": "function", "strict": False} | openai_style.write_function(tool, target)
            for tool in prompt.tools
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
    if isinstance(part, Call):
        arguments = bytes(part.arguments).decode()
        yield {"type": "function_call", "call_id": part.id, "name": part.name, "arguments": arguments}
    elif isinstance(part, Result):
        yield {
            "type": "function_call_output",
            "call_id": part.call_id,
            "output": part.verbatim or _content(part.parts),
        }
    elif isinstance(part, Seal):
        yield from part.blocks


def _content(parts: Sequence[Part]) -> str | list[Json]:
    if not any(isinstance(part, Media) for part in parts):
        return joined_text(parts)
    return [_part(part) for part in parts if isinstance(part, Text | Media)]


def _part(part: Text | Media) -> Json:
    if isinstance(part, Text):
        return {"type": "input_text", "text": part.text}
    if part.is_image:
        return {"type": "input_image", "image_url": part.address, "detail": part.detail or "auto"}
    file = openai_style.write_file(part)
    return {"type": "input_file", **({"file_url": part.url} if part.url else file)}
