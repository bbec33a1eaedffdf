"""A Responses request, read into the canonical form."""

from __future__ import annotations

from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from sidecar.wire.request import Request
from sidecar.wire.translation import decoding, reasoning
from sidecar.wire.translation.decoding import Setting, TokenLimit
from sidecar.wire.translation.openai_style import ChoiceMode, Function, OutputSchema, read_output
from sidecar.wire.translation.prompt import (
    CacheMark,
    Call,
    Media,
    Prompt,
    Result,
    Text,
    Tool,
    ToolChoice,
    ToolKind,
    present,
)
from sidecar.wire.translation.schemas import as_raw
from sidecar.wire.translation.seals import UNSIGNED, open_envelope


class Content(Struct):
    type: str
    text: str | None = None
    refusal: str | None = None
    image_url: str | None = None
    detail: str | None = None
    file_id: str | None = None
    file_data: str | None = None
    file_url: str | None = None
    filename: str | None = None
    prompt_cache_breakpoint: CacheMark | None = None


class Grammar(Struct):
    definition: str | None = None


class Offer(Function):
    type: str = "function"
    format: Grammar | None = None
    tools: list[Offer] = msgspec.field(default_factory=list)
    execution: str | None = None
    external_web_access: bool | None = None


class Item(Struct, gc=False):
    type: str | None = None
    role: Literal["system", "developer", "user", "assistant"] | None = None
    content: str | list[Content] | None = None
    call_id: str | None = None
    name: str | None = None
    namespace: str | None = None
    arguments: str | dict[str, Any] | None = None
    input: str = ""
    output: Raw = decoding.ABSENT
    encrypted_content: str | None = None
    execution: str | None = None
    tools: list[Offer] = []


class Choice(Struct):
    type: str
    name: str | None = None
    namespace: str | None = None
    mode: ChoiceMode = "auto"
    tools: list[Choice] = []


class Format(OutputSchema):
    type: str = "text"


class TextOptions(Struct):
    format: Format | None = None
    verbosity: str | None = None


class ReasoningOptions(Struct):
    effort: str | None = None
    summary: str | None = None


class Body(Struct):
    input: str | list[Item] | None = None
    model: Raw = decoding.ABSENT
    instructions: str | None = None
    stream: bool | None = None
    tools: list[Offer] | None = None
    tool_choice: ChoiceMode | Choice | None = None
    parallel_tool_calls: bool | None = None
    text: TextOptions | None = None
    reasoning: ReasoningOptions | None = None
    max_output_tokens: TokenLimit | None = None
    temperature: Setting | None = None
    top_p: Setting | None = None
    prompt_cache_key: str | None = None
    include: list[str] | None = None
    store: bool | None = None
    top_logprobs: int | None = None
    background: bool | None = None
    previous_response_id: str | None = None
    conversation: Any = None
    prompt: Any = None


SEARCH_TOOL = "tool_search"

_LOGPROBS = "message.output_text.logprobs"
_DECODER = msgspec.json.Decoder(Body)
_CONTENT: msgspec.json.Decoder[str | list[Content] | None] = msgspec.json.Decoder(str | list[Content] | None)

# What a hosted tool did in an earlier turn. The text that the model made of it is in the history too.
_HOSTED_STEPS = frozenset(
    {
        *("web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call"),
        *("mcp_call", "mcp_list_tools", "configuration_update"),
    }
)


def decode_request(request: Request) -> Prompt:
    body = _DECODER.decode(request.body)
    for name in ("previous_response_id", "conversation", "prompt", "background"):
        if getattr(body, name):
            raise decoding.server_state(name)
    decoding.refuse_options(top_logprobs=body.top_logprobs, include=_LOGPROBS in (body.include or ()))
    if body.input is None:
        raise decoding.malformed("input", "is required")
    prompt = Prompt(
        system=[Text(body.instructions or "")],
        parallel_calls=body.parallel_tool_calls is not False,
        max_tokens=body.max_output_tokens,
        sampling=present(temperature=body.temperature, top_p=body.top_p),
        cache_key=body.prompt_cache_key,
        dropped=decoding.unread_fields(request.fields, Body.__struct_fields__),
    )
    _read_options(body, prompt)
    _read_tools(body.tools or [], "tools", prompt)
    items = [Item(role="user", content=body.input)] if isinstance(body.input, str) else body.input
    for index, item in enumerate(items):
        _read_item(item, f"input[{index}]", prompt)
    _read_choice(body.tool_choice or "auto", prompt)
    return prompt


def _read_options(body: Body, prompt: Prompt) -> None:
    if body.store:
        prompt.dropped.add("store")
    if (asked := body.reasoning) and (asked.effort or asked.summary):
        prompt.reasoning = reasoning.by_effort(asked.effort, "reasoning.effort")
    if text := body.text:
        prompt.verbosity = text.verbosity
        if text.format:
            prompt.output = read_output(text.format.type, text.format, "text.format")


def _read_tools(offers: list[Offer], where: str, prompt: Prompt, namespace: str | None = None) -> None:
    for index, offer in enumerate(offers):
        place = f"{where}[{index}]"
        if offer.type == "namespace":
            _read_tools(offer.tools, f"{place}.tools", prompt, offer.name)
        elif _is_dispensable(offer, offers):
            prompt.dropped.add(f"tools.{offer.type}")
        else:
            prompt.tools.append(_tool(offer, place))
            prompt.tools[-1].namespace = namespace


def _is_dispensable(offer: Offer, offers: list[Offer]) -> bool:
    """Deferred tools are all sent, so no search is needed. And Codex offers its web search unasked."""
    if offer.type == SEARCH_TOOL:
        return offer.execution != "client"
    is_stock_search = offer.type == "web_search" and offer.external_web_access is not None
    return is_stock_search and any(other.type in ("function", "custom") for other in offers)


def _tool(offer: Offer, where: str) -> Tool:
    if offer.type == "function":
        return offer.as_tool(where)
    if offer.type == "custom":
        return decoding.freeform_tool(offer.name, offer.description, (offer.format or Grammar()).definition)
    if offer.type != SEARCH_TOOL:
        raise decoding.hosted_tool(where, offer.type)
    offer.name = SEARCH_TOOL
    return msgspec.structs.replace(offer.as_tool(where), kind=ToolKind.SEARCH)


def _read_choice(choice: ChoiceMode | Choice, prompt: Prompt) -> None:
    if isinstance(choice, str):
        prompt.tool_choice = ToolChoice(choice)
    elif choice.type == "allowed_tools":
        names = {tool.name for tool in choice.tools}
        prompt.tools = [
            tool for tool in prompt.tools if tool.name in names or tool.namespace in names - {None}
        ]
        prompt.tool_choice = ToolChoice(choice.mode)
    elif choice.type in ("function", "custom"):
        prompt.tool_choice = ToolChoice("required", choice.name, choice.namespace)
    else:
        raise decoding.hosted_tool("tool_choice", choice.type)


def _read_item(item: Item, where: str, prompt: Prompt) -> None:
    match item.type:
        case "message" | None if item.role:
            role = "system" if item.role == "developer" else item.role
            prompt.add(role, _contents(item.content, f"{where}.content"))
        case "function_call" | "custom_tool_call":
            prompt.add("assistant", [_call(item, where)])
        case "function_call_output" | "custom_tool_call_output":
            prompt.add("user", [decoding.tool_result(item.call_id or "", item.output, where, _read_output)])
        case "reasoning":
            prompt.add("assistant", [open_envelope(item.encrypted_content) or UNSIGNED])
        case "agent_message":
            prompt.add("user", _contents(item.content, f"{where}.content"))
        case "additional_tools" | "tool_search_call" | "tool_search_output":
            _read_tool_discovery(item, where, prompt)
        case kind if kind in _HOSTED_STEPS:
            prompt.dropped.add(f"input.{kind}")
        case "message":
            raise decoding.malformed(where, "needs a `role`")
        case "item_reference" | "compaction" | None:
            raise decoding.server_state(f"{where} ({item.type or 'item_reference'})")
        case kind:
            raise decoding.unknown_kind(where, kind)


def _read_tool_discovery(item: Item, where: str, prompt: Prompt) -> None:
    known = len(prompt.tools)
    _read_tools(item.tools, f"{where}.tools", prompt)
    if item.execution != "client":
        return
    if item.type == "tool_search_call":
        item.name = SEARCH_TOOL
        prompt.add("assistant", [_call(item, where)])
    else:
        found = ", ".join(tool.name for tool in prompt.tools[known:]) or "none"
        prompt.add("user", [Result(item.call_id or "", [Text(f"Tools that can now be called: {found}")])])


def _call(item: Item, where: str) -> Call:
    if not item.name:
        raise decoding.malformed(where, "needs a `name`")
    if item.type == "custom_tool_call":
        arguments = decoding.freeform_arguments(item.input)
    elif isinstance(item.arguments, dict):
        arguments = as_raw(item.arguments)
    else:
        arguments = decoding.call_arguments(item.arguments or "")
    return Call(item.call_id or "", item.name, arguments, item.namespace)


def _read_output(output: Raw, where: str) -> list[Text | Media]:
    return _contents(decoding.decoded(output, _CONTENT, f"{where}.output"), f"{where}.output")


def _contents(contents: str | list[Content] | None, where: str) -> list[Text | Media]:
    if not isinstance(contents, list):
        return [Text(contents or "")]
    parts = [_content(content, f"{where}[{index}]") for index, content in enumerate(contents)]
    for part, content in zip(parts, contents, strict=True):
        part.cache = content.prompt_cache_breakpoint
    return parts


def _content(content: Content, where: str) -> Text | Media:
    if content.file_id:
        raise decoding.server_state(f"{where}.file_id")
    if content.type in ("input_text", "output_text", "text", "refusal"):
        return Text(content.text or content.refusal or "")
    if content.type == "input_image":
        return decoding.media_at(where, content.image_url or "", "image/jpeg", detail=content.detail)
    if content.type == "input_file":
        address = content.file_data or content.file_url or ""
        return decoding.media_at(where, address, "application/pdf", content.filename or "")
    raise decoding.unknown_kind(where, content.type)
