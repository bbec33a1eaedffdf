"""A generateContent request, read into the canonical form."""

from __future__ import annotations

import mimetypes
from collections.abc import Iterator
from itertools import groupby
from typing import Any, Literal

import msgspec
from msgspec import Struct

from sidecar.wire.request import Request
from sidecar.wire.translation import decoding, reasoning
from sidecar.wire.translation.decoding import Setting, TokenLimit
from sidecar.wire.translation.prompt import (
    NO_PARAMETERS,
    SAMPLING,
    Call,
    JsonOutput,
    Media,
    Part,
    Prompt,
    Reasoning,
    Result,
    Text,
    Tool,
    ToolChoice,
    present,
)
from sidecar.wire.translation.schemas import as_raw, camel_case, from_openapi
from sidecar.wire.translation.seals import UNSIGNED, Seal, open_envelope
from sidecar.wire.values import Json


class Proto(Struct, rename="camel"):
    pass


class Blob(Proto):
    mime_type: str = ""
    data: str = ""
    file_uri: str = ""
    display_name: str = ""


class Function(Proto):
    """A call, or its response."""

    name: str
    id: str | None = None
    args: Json | None = None
    response: Json | None = None
    parts: list[Piece] = []


class Piece(Proto):
    text: str | None = None
    thought: bool | None = None
    thought_signature: str | None = None
    inline_data: Blob | None = None
    file_data: Blob | None = None
    function_call: Function | None = None
    function_response: Function | None = None


class Content(Proto):
    role: Literal["user", "model", "function", "tool", "system", ""] = "user"
    parts: list[Piece] = []


class Declaration(Proto):
    name: str
    description: str = ""
    parameters: Json | None = None
    parameters_json_schema: Json | None = None


class Offer(Proto):
    function_declarations: list[Declaration] = []


class CallingConfig(Proto):
    mode: str = "AUTO"
    allowed_function_names: list[str] = []


class ToolConfig(Proto):
    function_calling_config: CallingConfig | None = None


class ThinkingConfig(Proto):
    include_thoughts: bool = False
    thinking_budget: int | None = None
    thinking_level: str | None = None


class Generation(Proto):
    max_output_tokens: TokenLimit | None = None
    stop_sequences: list[str] = []
    temperature: Setting | None = None
    top_p: Setting | None = None
    top_k: int | None = None
    seed: int | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    response_mime_type: str = "text/plain"
    response_schema: Json | None = None
    response_json_schema: Json | None = None
    thinking_config: ThinkingConfig | None = None
    candidate_count: int = 1
    response_logprobs: bool = False
    response_modalities: list[str] = []


class Body(Proto):
    contents: list[Content]
    model: str | None = None
    system_instruction: Content | str | None = None
    tools: list[Offer] = []
    tool_config: ToolConfig | None = None
    generation_config: Generation = msgspec.field(default_factory=Generation)
    cached_content: str | None = None


_CALLERS_OWN = frozenset(
    {"args", "response", "parameters", "parametersJsonSchema", "responseSchema", "responseJsonSchema"}
)
_LISTS = frozenset({"contents", "parts", "tools", "functionDeclarations"})
_GOOGLE_ONLY = ("generativelanguage.googleapis.com/", "youtube.com/", "youtu.be/")


def decode_request(request: Request) -> Prompt:
    fields = _normalised(msgspec.json.decode(request.body, type=Json))
    if isinstance(counted := fields.get("generateContentRequest"), dict):
        fields = counted
    body = msgspec.convert(fields, Body, strict=False)
    if body.cached_content:
        raise decoding.server_state("cachedContent")
    prompt = _read_generation(body.generation_config)
    prompt.dropped = decoding.unread_fields(fields, Body.__struct_encode_fields__) | decoding.unread_fields(
        fields.get("generationConfig", ()), Generation.__struct_encode_fields__, "generationConfig."
    )
    for index, offer in enumerate(fields.get("tools", ())):
        for kind in offer.keys() - {"functionDeclarations"}:
            raise decoding.hosted_tool(f"tools[{index}]", kind)
    _read_tools(body, prompt)
    if isinstance(system := body.system_instruction, Content):
        prompt.add("system", _contents(system.parts, "systemInstruction"))
    elif system:
        prompt.add("system", [Text(system)])
    for index, content in enumerate(body.contents):
        _read_content(content, f"contents[{index}]", prompt)
    for message in prompt.messages:
        if message.role == "assistant":
            message.parts = list(_rejoined(message.parts))
    return prompt


def _rejoined(parts: list[Part]) -> Iterator[Part]:
    """SDKs keep each chunk of a streamed text as a part of its own."""
    for kind, run in groupby(parts, type):
        if kind is Text:
            yield Text("".join(part.text for part in run if isinstance(part, Text)))
        else:
            yield from run


def _normalised(fields: Json) -> Json:
    """Google also takes snake_case names, nulls, and one object in place of a list."""
    normal = {}
    for key, value in fields.items():
        name = camel_case(key) if "_" in key else key
        if isinstance(value, dict) and name not in _CALLERS_OWN:
            normal[name] = [_normalised(value)] if name in _LISTS else _normalised(value)
        elif isinstance(value, list):
            normal[name] = [_normalised(item) if isinstance(item, dict) else item for item in value]
        elif value is not None:
            normal[name] = value
    return normal


def _read_generation(config: Generation) -> Prompt:
    wants_json = config.response_mime_type == "application/json"
    decoding.refuse_options(
        candidateCount=config.candidate_count > 1,
        responseLogprobs=config.response_logprobs,
        responseModalities=any(kind.upper() != "TEXT" for kind in config.response_modalities),
        responseMimeType=not wants_json and config.response_mime_type != "text/plain",
    )
    schema = _schema(config.response_json_schema, config.response_schema)
    return Prompt(
        output=JsonOutput(schema) if wants_json or schema else None,
        reasoning=_reasoning(config.thinking_config or ThinkingConfig()),
        max_tokens=config.max_output_tokens,
        stop=config.stop_sequences,
        sampling=present(**{name: getattr(config, name) for name in SAMPLING}),
    )


def _reasoning(config: ThinkingConfig) -> Reasoning | None:
    if config.thinking_budget is not None:
        return reasoning.by_budget(config.thinking_budget, shown=config.include_thoughts)
    level = None if config.thinking_level == "THINKING_LEVEL_UNSPECIFIED" else config.thinking_level
    if level or config.include_thoughts:
        return reasoning.by_effort(level, "thinkingConfig.thinkingLevel", shown=config.include_thoughts)
    return None


def _schema(json_schema: Json | None, openapi: Json | None) -> msgspec.Raw | None:
    return as_raw(json_schema) if json_schema else from_openapi(openapi) if openapi else None


def _read_tools(body: Body, prompt: Prompt) -> None:
    calling = (body.tool_config and body.tool_config.function_calling_config) or CallingConfig()
    allowed = set(calling.allowed_function_names)
    if calling.mode.upper() == "NONE":
        prompt.tool_choice = ToolChoice("none")
    elif calling.mode.upper() == "ANY":
        prompt.tool_choice = ToolChoice("required", allowed.pop() if len(allowed) == 1 else None)
    prompt.tools = [
        Tool(
            tool.name,
            tool.description,
            _schema(tool.parameters_json_schema, tool.parameters) or NO_PARAMETERS,
        )
        for offer in body.tools
        for tool in offer.function_declarations
        if not allowed or tool.name in allowed
    ]


def _read_content(content: Content, where: str, prompt: Prompt) -> None:
    if content.role == "model":
        prompt.add("assistant", [])
    elif not content.parts:
        prompt.add("user", [])
    for index, piece in enumerate(content.parts):
        place = f"{where}.parts[{index}]"
        if response := piece.function_response:
            prompt.add("user", [_result(response, place)])
        elif content.role == "model" or piece.function_call:
            _read_model_piece(piece, place, prompt)
        else:
            prompt.add("system" if content.role == "system" else "user", [_content(piece, place)])


def _read_model_piece(piece: Piece, where: str, prompt: Prompt) -> None:
    prompt.add("assistant", [])
    parts = prompt.messages[-1].parts
    if piece.thought_signature:
        # A seal rides on the first call or the last text, but the thinking came before either.
        seal = open_envelope(piece.thought_signature) or UNSIGNED
        parts.insert(len(parts) if parts and isinstance(parts[-1], Call | Seal) else 0, seal)
    if call := piece.function_call:
        parts.append(Call(call.id or "", call.name, as_raw(call.args or {})))
    elif piece.thought:
        prompt.dropped.add("thinking")
    elif piece.text is None and not piece.inline_data and not piece.file_data:
        prompt.dropped.add("contents.hosted_tool_steps")
    else:
        parts.append(_content(piece, where))


def _result(function: Function, where: str) -> Result:
    response: dict[str, Any] = function.response or {}
    match list(response.items()):
        case [(("output" | "result" | "content" | "error"), str(text))]:
            pass
        case _:
            text = msgspec.json.encode(response).decode()
    parts = [Text(text), *_contents(function.parts, f"{where}.functionResponse")]
    return Result(function.id or "", parts, name=function.name, is_error=bool(response.get("error")))


def _contents(pieces: list[Piece], where: str) -> list[Text | Media]:
    return [_content(piece, f"{where}.parts[{index}]") for index, piece in enumerate(pieces)]


def _content(piece: Piece, where: str) -> Text | Media:
    if blob := piece.inline_data:
        return decoding.inline_media(where, blob.mime_type, blob.data, blob.display_name)
    if not (file := piece.file_data):
        return Text(piece.text or "")
    if any(host in file.file_uri for host in _GOOGLE_ONLY):
        raise decoding.server_state(f"{where}.fileData")
    media_type = file.mime_type or mimetypes.guess_type(file.file_uri)[0] or "application/pdf"
    part = decoding.media_at(f"{where}.fileData", file.file_uri, media_type)
    if isinstance(part, Media):
        part.media_type = media_type
    return part
