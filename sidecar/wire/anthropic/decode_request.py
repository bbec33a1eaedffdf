"""A Messages request, read into the canonical form."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Raw, Struct

from sidecar.wire.request import Request
from sidecar.wire.translation import decoding, reasoning
from sidecar.wire.translation.decoding import Setting
from sidecar.wire.translation.prompt import (
    NO_PARAMETERS,
    CacheMark,
    Call,
    JsonOutput,
    Media,
    Part,
    Prompt,
    Reasoning,
    Text,
    Tool,
    ToolChoice,
    joined_text,
    present,
)
from sidecar.wire.translation.seals import UNSIGNED, open_envelope
from sidecar.wire.values import decode, text


class Source(Struct):
    type: str
    media_type: str = ""
    data: str = ""
    url: str = ""
    content: str | list[Block] | None = None


class Block(Struct, gc=False):
    type: str
    text: str = ""
    cache_control: CacheMark | None = None
    id: str = ""
    name: str = ""
    input: Raw = decoding.ABSENT
    tool_use_id: str = ""
    content: Raw = decoding.ABSENT
    is_error: bool | None = None
    signature: str | None = None
    data: str | None = None
    source: Source | str | None = None
    title: str | None = None
    tool_name: str = ""
    context: str | None = None
    citations: Any = None


class Message(Struct):
    role: Literal["user", "assistant", "system"]
    content: str | list[Block]


class Offer(Struct):
    name: str = ""
    type: str | None = None
    description: str | None = None
    input_schema: Raw = decoding.ABSENT
    strict: bool | None = None
    cache_control: CacheMark | None = None


class Choice(Struct):
    type: Literal["auto", "any", "tool", "none"]
    name: str | None = None
    disable_parallel_tool_use: bool | None = None


class Thinking(Struct):
    type: str
    budget_tokens: int | None = None
    display: str | None = None


class Format(Struct):
    schema: Raw = decoding.ABSENT


class OutputConfig(Struct):
    effort: str | None = None
    format: Format | None = None


class Body(Struct):
    messages: list[Message]
    model: Raw = decoding.ABSENT
    system: str | list[Block] | None = None
    stream: bool | None = None
    tools: list[Offer] | None = None
    tool_choice: Choice | None = None
    thinking: Thinking | None = None
    output_config: OutputConfig | None = None
    output_format: Format | None = None
    max_tokens: Annotated[int, Meta(ge=0)] | None = None
    stop_sequences: list[str] | None = None
    temperature: Setting | None = None
    top_p: Setting | None = None
    top_k: int | None = None
    cache_control: CacheMark | None = None
    container: Any = None
    thread: Any = None
    mcp_servers: Any = None


_DECODER = msgspec.json.Decoder(Body)
_CONTENT: msgspec.json.Decoder[str | list[Block] | None] = msgspec.json.Decoder(str | list[Block] | None)
_BILLING_LINE = "x-anthropic-billing-header:"  # differs on every request, so it would break any cache
_HOSTED_STEPS = ("_tool_use", "_tool_result", "tool_addition", "tool_removal")


def decode_request(request: Request) -> Prompt:
    body = _DECODER.decode(request.body)
    for name in ("container", "thread"):
        if getattr(body, name):
            raise decoding.server_state(name)
    if body.mcp_servers:
        raise decoding.hosted_tool("mcp_servers", "mcp")
    config = body.output_config or OutputConfig()
    prompt = Prompt(
        reasoning=_reasoning(body.thinking, config.effort),
        max_tokens=None if body.max_tokens is None else max(body.max_tokens, 1),
        stop=body.stop_sequences or [],
        sampling=present(temperature=body.temperature, top_p=body.top_p, top_k=body.top_k),
        cache=body.cache_control,
        caches_unasked=False,
        dropped=decoding.unread_fields(request.fields, Body.__struct_fields__),
    )
    if form := config.format or body.output_format:
        prompt.output = JsonOutput(decoding.json_object(form.schema, "output_config.format.schema"))
    _read_tools(body, prompt)
    _read_system(body.system, prompt)
    for index, message in enumerate(body.messages):
        _read_message(message, f"messages[{index}].content", prompt)
    return prompt


def _reasoning(thinking: Thinking | None, effort: str | None) -> Reasoning | None:
    if not thinking:
        return reasoning.by_effort(effort, "output_config.effort", shown=False) if effort else None
    if thinking.type == "disabled":
        return Reasoning("none")
    shown = thinking.display != "omitted"
    if thinking.budget_tokens:
        return reasoning.by_budget(thinking.budget_tokens, shown=shown)
    return reasoning.by_effort(effort, "output_config.effort", shown=shown)


def _read_tools(body: Body, prompt: Prompt) -> None:
    for index, offer in enumerate(body.tools or ()):
        where = f"tools[{index}]"
        if offer.type and offer.type.startswith("tool_search_tool"):  # deferred tools are all sent
            prompt.dropped.add("tools.tool_search")
        elif offer.type and offer.type != "custom":
            raise decoding.hosted_tool(where, offer.type)
        elif not offer.name:
            raise decoding.malformed(where, "needs a `name`")
        else:
            schema = decoding.json_object(offer.input_schema, f"{where}.input_schema") or NO_PARAMETERS
            description = offer.description or ""
            prompt.tools.append(
                Tool(offer.name, description, schema, bool(offer.strict), cache=offer.cache_control)
            )
    if choice := body.tool_choice:
        mode = choice.type
        prompt.tool_choice = (
            ToolChoice("required", choice.name) if mode in ("any", "tool") else ToolChoice(mode)
        )
        prompt.parallel_calls = not choice.disable_parallel_tool_use


def _read_system(system: str | list[Block] | None, prompt: Prompt) -> None:
    prompt.add("system", _contents(system, "system"))
    if prompt.system and prompt.system[0].text.startswith(_BILLING_LINE):
        prompt.system[0].text = prompt.system[0].text.partition("\n")[2]
        prompt.dropped.add("system.billing_header")


def _read_message(message: Message, where: str, prompt: Prompt) -> None:
    if isinstance(message.content, str):
        prompt.add(message.role, [Text(message.content)])
        return
    parts: list[Part] = []
    for index, block in enumerate(message.content):
        if block.type == "compaction":
            _restart_from_summary(block, prompt)
        elif block.type.endswith(_HOSTED_STEPS):
            prompt.dropped.add(f"messages.{block.type[:48]}")
        else:
            if block.context:
                parts.append(Text(block.context))
            if block.citations:
                prompt.dropped.add("citations")
            parts.append(_part(block, message.role, f"{where}[{index}]"))
    prompt.add(message.role, parts)


def _restart_from_summary(block: Block, prompt: Prompt) -> None:
    """Anthropic itself ignores all that precedes a compaction block."""
    if summary := text(decode(block.content)):
        prompt.messages = []
        prompt.add("user", [Text(summary, cache=block.cache_control)])


def _part(block: Block, role: str, where: str) -> Part:
    match block.type, role:
        case "tool_use", "assistant":
            return Call(block.id, block.name, decoding.call_arguments(block.input), cache=block.cache_control)
        case "tool_result", "user":
            result = decoding.tool_result(block.tool_use_id, block.content, where, _inner)
            result.is_error, result.cache = bool(block.is_error), block.cache_control or result.cache
            return result
        case (("thinking" | "redacted_thinking"), "assistant"):
            return open_envelope(block.signature or block.data) or UNSIGNED
        case (("tool_use" | "tool_result" | "thinking" | "redacted_thinking"), _):
            raise decoding.malformed(where, f"cannot be a `{block.type}` in a message of the {role}")
    return _content(block, where)


def _inner(content: Raw, where: str) -> list[Text | Media]:
    return _contents(decoding.decoded(content, _CONTENT, f"{where}.content"), f"{where}.content")


def _contents(blocks: str | list[Block] | None, where: str) -> list[Text | Media]:
    if not isinstance(blocks, list):
        return [Text(blocks or "")]
    return [_content(block, f"{where}[{index}]") for index, block in enumerate(blocks)]


def _content(block: Block, where: str) -> Text | Media:
    part: Text | Media
    match block.type, block.source:
        case "text", _:
            part = Text(block.text)
        case "tool_reference", _:
            part = Text(f"The tool {block.tool_name} can now be called.")
        case "search_result", str(source):
            part = decoding.document(joined_text(_inner(block.content, where)), f"{block.title} ({source})")
        case (("image" | "document"), Source() as source):
            part = _attachment(block, source, where)
        case (("image" | "document" | "search_result"), _):
            raise decoding.malformed(where, "needs a `source`")
        case "container_upload", _:
            raise decoding.server_state(f"{where}.file_id")
        case _:
            raise decoding.unknown_kind(where, block.type)
    part.cache = block.cache_control
    return part


def _attachment(block: Block, source: Source, where: str) -> Text | Media:
    match source.type:
        case "base64":
            return decoding.inline_media(where, source.media_type, source.data, block.title or "")
        case "url":
            return decoding.media_at(
                where, source.url, "image/jpeg" if block.type == "image" else "application/pdf"
            )
        case "text":
            return decoding.document(source.data, block.title)
        case "content":
            parts = _contents(source.content, f"{where}.source.content")
            if image := next((part for part in parts if isinstance(part, Media)), None):
                raise decoding.untranslatable(image.where, "it has no document that holds images")
            return decoding.document(joined_text(parts), block.title)
        case "file":
            raise decoding.server_state(f"{where}.source.file_id")
    raise decoding.unknown_kind(f"{where}.source", source.type)
