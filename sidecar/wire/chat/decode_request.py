"""A Chat Completions request, read into the canonical form."""

from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from sidecar.wire.request import Request
from sidecar.wire.translation import decoding, reasoning
from sidecar.wire.translation.decoding import Setting, TokenLimit
from sidecar.wire.translation.openai_style import ChoiceMode, Function, OutputSchema, read_output
from sidecar.wire.translation.prompt import (
    SAMPLING,
    CacheMark,
    Call,
    Media,
    Part,
    Prompt,
    Reasoning,
    Result,
    Text,
    Tool,
    ToolChoice,
    ToolKind,
    present,
)
from sidecar.wire.translation.seals import MARK, UNSIGNED, bare_id, open_envelope


class Source(Struct):
    """The fields of an image, a file and a sound."""

    url: str = ""
    detail: str | None = None
    file_data: str | None = None
    file_id: str | None = None
    filename: str | None = None
    data: str = ""
    format: str = ""


class Content(Struct):
    type: str
    text: str | None = None
    refusal: str | None = None
    image_url: Source | str | None = None
    file: Source | None = None
    input_audio: Source | None = None
    cache_control: CacheMark | None = None
    prompt_cache_breakpoint: CacheMark | None = None


class Invocation(Struct, gc=False):
    name: str
    arguments: str | None = None
    input: str = ""


class ToolCall(Struct, gc=False):
    id: str | None = None
    function: Invocation | None = None
    custom: Invocation | None = None


class Message(Struct, tag_field="role", gc=False):
    content: str | list[Content] | None = None
    name: str | None = None
    cache_control: CacheMark | None = None


class System(Message, tag="system"):
    pass


class Developer(Message, tag="developer"):
    pass


class User(Message, tag="user"):
    pass


class Assistant(Message, tag="assistant"):
    refusal: str | None = None
    tool_calls: list[ToolCall] | None = None
    function_call: Invocation | None = None
    reasoning_content: Any = None
    reasoning_details: list[dict[str, Any]] | None = None
    audio: dict[str, Any] | None = None


class Reply(Struct, tag_field="role", tag="tool", gc=False):
    content: Raw = decoding.ABSENT
    tool_call_id: str | None = None
    name: str | None = None
    cache_control: CacheMark | None = None


class LegacyReply(Reply, tag="function"):
    pass


class Grammar(Struct):
    definition: str | None = None


class CustomFormat(Struct):
    grammar: Grammar = msgspec.field(default_factory=Grammar)


class Custom(Struct):
    name: str
    description: str | None = None
    format: CustomFormat = msgspec.field(default_factory=CustomFormat)


class Offer(Struct):
    type: str = "function"
    function: Function | None = None
    custom: Custom | None = None
    cache_control: CacheMark | None = None


class Allowed(Struct):
    mode: ChoiceMode
    tools: list[Offer]


class Choice(Offer):
    name: str | None = None
    allowed_tools: Allowed | None = None


class ResponseFormat(Struct):
    type: str
    json_schema: OutputSchema | None = None


class RouterReasoning(Struct):
    effort: str | None = None
    max_tokens: int | None = None
    enabled: bool = True


class StreamOptions(Struct):
    include_usage: bool | None = None


class Body(Struct):
    messages: list[System | Developer | User | Assistant | Reply | LegacyReply]
    model: Raw = decoding.ABSENT
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    tools: list[Offer] | None = None
    tool_choice: Literal["auto", "none", "required", "any"] | Choice | None = None
    functions: list[Function] | None = None
    function_call: ChoiceMode | Choice | None = None
    parallel_tool_calls: bool | None = None
    response_format: ResponseFormat | None = None
    reasoning_effort: str | None = None
    reasoning: RouterReasoning | None = None
    max_tokens: TokenLimit | None = None
    max_completion_tokens: TokenLimit | None = None
    stop: str | list[str] | None = None
    temperature: Setting | None = None
    top_p: Setting | None = None
    top_k: int | None = None
    seed: int | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    verbosity: str | None = None
    prompt_cache_key: str | None = None
    cache_control: CacheMark | None = None
    n: int | None = None
    logprobs: int | bool | None = None
    logit_bias: dict[str, float] | None = None
    modalities: list[str] | None = None
    web_search_options: dict[str, Any] | None = None


_DECODER = msgspec.json.Decoder(Body)
_CONTENT: msgspec.json.Decoder[str | list[Content] | None] = msgspec.json.Decoder(str | list[Content] | None)


def decode_request(request: Request) -> Prompt:
    body = _DECODER.decode(request.body)
    decoding.refuse_options(
        n=(body.n or 1) > 1,
        logprobs=body.logprobs,
        logit_bias=body.logit_bias,
        modalities=set(body.modalities or ()) - {"text"},
        web_search_options=body.web_search_options is not None,
    )
    prompt = Prompt(
        parallel_calls=body.parallel_tool_calls is not False and not body.functions,
        reasoning=_reasoning(body),
        max_tokens=body.max_completion_tokens or body.max_tokens,
        stop=[body.stop] if isinstance(body.stop, str) else body.stop or [],
        sampling=present(**{name: getattr(body, name) for name in SAMPLING}),
        verbosity=body.verbosity,
        cache=body.cache_control,
        cache_key=body.prompt_cache_key,
        wants_usage=bool(body.stream_options and body.stream_options.include_usage),
        dropped=decoding.unread_fields(request.fields, Body.__struct_fields__),
    )
    if form := body.response_format:
        prompt.output = read_output(form.type, form.json_schema or OutputSchema(), "response_format")
    _read_tools(body, prompt)
    for index, message in enumerate(body.messages):
        if isinstance(message, Reply):
            prompt.add("user", (_result(message, f"messages[{index}]"),))
        else:
            _read_message(message, f"messages[{index}]", prompt)
    return prompt


def _reasoning(body: Body) -> Reasoning | None:
    if body.reasoning_effort:
        return reasoning.by_effort(body.reasoning_effort, "reasoning_effort")
    if not (asked := body.reasoning):
        return None
    if asked.max_tokens:
        return reasoning.by_budget(asked.max_tokens)
    return reasoning.by_effort(asked.effort if asked.enabled else "none", "reasoning.effort")


def _read_tools(body: Body, prompt: Prompt) -> None:
    prompt.tools = [_tool(offer, f"tools[{index}]") for index, offer in enumerate(body.tools or ())]
    for index, function in enumerate(body.functions or ()):
        prompt.tools.append(function.as_tool(f"functions[{index}]"))
        prompt.tools[-1].kind = ToolKind.LEGACY
    choice = body.tool_choice or body.function_call or "auto"
    if isinstance(choice, str):
        prompt.tool_choice = ToolChoice("required" if choice == "any" else choice)
    elif allowed := choice.allowed_tools:
        names = {_tool(offer, "tool_choice.allowed_tools").name for offer in allowed.tools}
        prompt.tools = [tool for tool in prompt.tools if tool.name in names]
        prompt.tool_choice = ToolChoice(allowed.mode)
    else:
        prompt.tool_choice = ToolChoice("required", choice.name or _tool(choice, "tool_choice").name)


def _tool(offer: Offer, where: str) -> Tool:
    if offer.type == "function":
        tool = (offer.function or Function()).as_tool(f"{where}.function")
    elif custom := offer.custom:
        tool = decoding.freeform_tool(custom.name, custom.description, custom.format.grammar.definition)
    else:
        raise decoding.hosted_tool(where, offer.type)
    tool.cache = offer.cache_control
    return tool


def _result(reply: Reply, where: str) -> Result:
    result = decoding.tool_result(bare_id(reply.tool_call_id or ""), reply.content, where, _read_reply)
    result.name, result.cache = reply.name or "", result.cache or reply.cache_control
    return result


def _read_message(message: Message, where: str, prompt: Prompt) -> None:
    if message.name:
        prompt.dropped.add("messages.name")
    parts = _contents(message.content, where)
    if message.cache_control and parts:
        parts[-1].cache = message.cache_control
    if type(message) is Assistant:
        prompt.add("assistant", _output(message, parts, where))
    else:
        prompt.add("user" if isinstance(message, User) else "system", parts)


def _read_reply(content: Raw, where: str) -> list[Text | Media]:
    return _contents(decoding.decoded(content, _CONTENT, f"{where}.content"), where)


def _contents(contents: str | list[Content] | None, where: str) -> list[Text | Media]:
    if not isinstance(contents, list):
        return [Text(contents)] if contents else []
    parts = []
    for index, content in enumerate(contents):
        if content.type != "thinking":
            part = _content(content, f"{where}.content[{index}]")
            part.cache = content.cache_control or content.prompt_cache_breakpoint
            parts.append(part)
    return parts


def _content(content: Content, where: str) -> Text | Media:
    match content.type, content.image_url or content.file or content.input_audio:
        case (("text" | "refusal"), _):
            return Text(content.text or content.refusal or "")
        case "image_url", str(url):
            return decoding.media_at(where, url, "image/jpeg")
        case "image_url", Source(url=url, detail=detail):
            return decoding.media_at(where, url, "image/jpeg", detail=detail)
        case "file", Source(file_id=str()):
            raise decoding.server_state(f"{where}.file.file_id")
        case "file", Source(file_data=data, filename=filename):
            return decoding.media_at(where, data or "", "application/pdf", filename or "")
        case "input_audio", Source(data=data, format=form):
            return Media(where, f"audio/{form}", data)
        case (("image_url" | "file" | "input_audio"), _):
            raise decoding.malformed(where, f"needs `{content.type}`")
    raise decoding.unknown_kind(where, content.type)


def _output(message: Assistant, said: list[Text | Media], where: str) -> list[Part]:
    if message.audio and message.audio.get("id"):
        raise decoding.server_state(f"{where}.audio")
    parts: list[Part] = [UNSIGNED] if message.reasoning_content else []
    if details := message.reasoning_details:
        parts = [open_envelope(detail.get("data")) or UNSIGNED for detail in details]
    parts += [Text(message.refusal)] if message.refusal else said
    if message.function_call and not message.tool_calls:
        message.tool_calls = [ToolCall(function=message.function_call)]
    for call in message.tool_calls or ():
        call_id = call.id or ""
        if MARK in call_id:
            parts.append(open_envelope(call_id) or UNSIGNED)
            call_id = bare_id(call_id)
        if call.function:
            name, arguments = call.function.name, decoding.call_arguments(call.function.arguments or "")
        elif call.custom:
            name, arguments = call.custom.name, decoding.freeform_arguments(call.custom.input)
        else:
            raise decoding.malformed(f"{where}.tool_calls", "holds a call with no `function`")
        parts.append(Call(call_id, name, arguments))
    return parts
