"""The canonical form, written as a generateContent request."""

from sidecar.catalog.target import Target
from sidecar.wire.efforts import within_limit
from sidecar.wire.gemini.requests import thinking_depth
from sidecar.wire.gemini.signatures import FOREIGN_CALL
from sidecar.wire.translation.fitting import drop_cache_marks
from sidecar.wire.translation.history import alternating_turns
from sidecar.wire.translation.prompt import (
    SAMPLING,
    Call,
    Media,
    Message,
    Prompt,
    Reasoning,
    Result,
    Text,
    present,
)
from sidecar.wire.translation.schemas import camel_case
from sidecar.wire.translation.seals import Seal
from sidecar.wire.values import Json

_SAMPLING = {name: camel_case(name) for name in SAMPLING}
_MODES = {"auto": "AUTO", "none": "NONE", "required": "ANY"}


def max_stop_sequences(target: Target) -> int:
    return 5


def encode_request(prompt: Prompt, target: Target) -> Json:
    drop_cache_marks(prompt)
    if prompt.cache_key:
        prompt.dropped.add("prompt_cache_key")
    sends_ids = bool(target.capabilities.compat.get("requiresToolCallId"))
    return present(
        generationConfig=_generation(prompt, target) or None,
        **_tool_fields(prompt),
        systemInstruction={"parts": [{"text": part.text} for part in prompt.system]}
        if prompt.system
        else None,
        contents=[_content(turn, sends_ids) for turn in alternating_turns(prompt.messages)],
    )


def _generation(prompt: Prompt, target: Target) -> Json:
    return present(
        maxOutputTokens=prompt.max_tokens,
        **prompt.take_sampling(_SAMPLING),
        stopSequences=prompt.stop or None,
        responseMimeType="application/json" if prompt.output else None,
        responseJsonSchema=prompt.output and prompt.output.schema,
        thinkingConfig=prompt.reasoning and _thinking(prompt.reasoning, prompt.max_tokens, target),
    )


def _thinking(reasoning: Reasoning, limit: int | None, target: Target) -> Json:
    depth = thinking_depth(reasoning.effort, within_limit(reasoning.tokens, limit), target)
    return depth | {"includeThoughts": reasoning.shown} if reasoning.is_on else depth


def _tool_fields(prompt: Prompt) -> Json:
    if not prompt.tools:
        return {}
    if not prompt.parallel_calls:
        prompt.dropped.add("parallel_tool_calls")
    prompt.relax_tools(lambda tool: False)
    choice = prompt.tool_choice
    calling = present(mode=_MODES[choice.mode], allowedFunctionNames=choice.name and [choice.name])
    declarations = [
        {"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.schema}
        for tool in prompt.tools
    ]
    return {
        "tools": [{"functionDeclarations": declarations}],
        "toolConfig": {"functionCallingConfig": calling},
    }


def _content(turn: Message, sends_ids: bool) -> Json:
    if turn.role == "assistant":
        return {"role": "model", "parts": _model_parts(turn, sends_ids)}
    results = [part for part in turn.parts if type(part) is Result]
    said = [media for result in results for media in result.media] + turn.parts[len(results) :]
    parts = [_response(result, sends_ids) for result in results]
    return {"role": "user", "parts": parts + [_part(part) for part in said if isinstance(part, Text | Media)]}


def _model_parts(turn: Message, sends_ids: bool) -> list[Json]:
    """A signature sits on the part that followed the thinking. The first call must have one."""
    parts: list[Json] = []
    signature: Json = {}
    stand_in = {"thoughtSignature": FOREIGN_CALL}
    for part in turn.parts:
        if type(part) is Seal:
            signature = part.blocks[-1]
            continue
        if type(part) is Call:
            call = present(id=part.id if sends_ids else None, name=part.name, args=part.arguments)
            parts.append({"functionCall": call} | stand_in | signature)
            stand_in = {}
        elif isinstance(part, Text | Media):
            parts.append(_part(part) | signature)
        signature = {}
    return parts


def _response(result: Result, sends_ids: bool) -> Json:
    response = {"error" if result.is_error else "output": result.text}
    return {
        "functionResponse": present(
            id=result.call_id if sends_ids else None, name=result.name, response=response
        )
    }


def _part(part: Text | Media) -> Json:
    if type(part) is Text:
        return {"text": part.text}
    if part.url:
        return {"fileData": {"mimeType": part.media_type, "fileUri": part.url}}
    return {"inlineData": {"mimeType": part.media_type, "data": part.data}}
