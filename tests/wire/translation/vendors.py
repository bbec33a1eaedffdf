"""What the vendors' own libraries make of our requests and answers."""

import json
import re
import types
import typing
from collections.abc import Iterable, Sequence
from functools import cache

import anthropic
import botocore.session
import openai
import typing_extensions
from botocore.validate import validate_parameters
from google.genai import types as google
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

from tests.wire.support import ANTHROPIC, BEDROCK, CHAT, GEMINI, RESPONSES

_PARAMETERS = {
    CHAT: CompletionCreateParamsStreaming,
    RESPONSES: ResponseCreateParamsStreaming,
    ANTHROPIC: anthropic.types.message_create_params.MessageCreateParamsStreaming,
}
_SAMPLING = ("temperature", "top_p", "top_k")  # in API version 2023-06-01, but no longer in Anthropic's SDK
_SCALARS = {str: str, int: int, float: (int, float), bool: bool, type(None): type(None)}


def validate_request(api, body):
    """Raise unless the vendor's SDK types allow `body`, down to its last member."""
    if api is BEDROCK:
        validate_parameters({"modelId": "m", **body}, _converse())
    elif api is GEMINI:
        google.InlinedRequest.model_validate_json(json.dumps(_as_google_call(body)))
    else:
        known = {name: value for name, value in body.items() if api is not ANTHROPIC or name not in _SAMPLING}
        assert conforms(known | {"stream": True}, _PARAMETERS[api]), body
    _check_history(api, body)


def _as_google_call(body):
    config = {name: value for name, value in body.items() if name != "contents"}
    return {"contents": body["contents"], "config": config.pop("generationConfig", {}) | config}


@cache
def _converse():
    return botocore.session.get_session().get_service_model("bedrock-runtime").shape_for("ConverseRequest")


@cache
def _members(shape):
    hints = typing_extensions.get_type_hints(shape, include_extras=True)
    required = {name for name, hint in hints.items() if typing.get_origin(hint) is typing.Required}
    return typing_extensions.get_type_hints(shape), required


def conforms(value, hint):
    """Pydantic would do, but it checks `Iterable` lazily, lets unknown members pass, and is slow to start."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return any(conforms(value, option) for option in arguments)
    if origin in (typing.Literal, typing_extensions.Literal):
        return value in arguments
    if typing_extensions.is_typeddict(hint):
        hints, required = _members(hint)
        is_whole = isinstance(value, dict) and required <= value.keys() <= hints.keys()
        return is_whole and all(conforms(member, hints[name]) for name, member in value.items())
    if origin is dict:
        return isinstance(value, dict) and all(conforms(member, arguments[1]) for member in value.values())
    if origin in (list, Iterable, Sequence, openai._types.SequenceNotStr, anthropic._types.SequenceNotStr):
        return isinstance(value, list) and all(conforms(item, arguments[0]) for item in value)
    return hint in (object, typing.Any) or isinstance(value, _SCALARS.get(hint, ()))


def _check_history(api, body):
    """The rules that providers enforce and their types cannot state."""
    steps = list(_STEPS[api](body))
    called = [value for kind, value in steps if kind == "call"]
    assert len(set(called)) == len(called) or api is GEMINI
    assert all(re.fullmatch(r"[\w-]{1,40}", call_id) for call_id in called if api is not GEMINI)
    assert all(value.strip() for kind, value in steps if kind == "text")
    waiting, answering = [], False
    for kind, value in steps:
        if kind == "call":
            assert not (answering and waiting)
            waiting.append(value)
        elif kind == "result":
            assert waiting.pop(0) == value
        elif kind == "user":
            assert not waiting
        answering = kind == "result"
    assert not waiting
    if api not in (CHAT, RESPONSES):
        roles = [turn["role"] for turn in body.get("messages") or body["contents"]]
        assert set(roles[::2]) == {"user"}
        assert "user" not in roles[1::2]


def _chat_steps(body):
    for message in body["messages"]:
        yield ("result", message["tool_call_id"]) if message["role"] == "tool" else (message["role"], "")
        yield from (("call", call["id"]) for call in message.get("tool_calls", ()))


def _responses_steps(body):
    kinds = {"function_call": "call", "function_call_output": "result"}
    return ((kinds.get(item["type"]) or item.get("role"), item.get("call_id")) for item in body["input"])


def _block_steps(history, blocks, call, result):
    def steps(body):
        for turn in body[history]:
            assert turn[blocks]
            for block in turn[blocks]:
                if "text" in block:
                    yield "text", block["text"]
                yield (
                    ("call", call(block))
                    if call(block)
                    else ("result", result(block))
                    if result(block)
                    else (turn["role"], "")
                )

    return steps


def _inside(outer, inner):
    return lambda block: block.get(outer, {}).get(inner)


_STEPS = {
    CHAT: _chat_steps,
    RESPONSES: _responses_steps,
    ANTHROPIC: _block_steps(
        "messages", "content", lambda block: block.get("id"), lambda block: block.get("tool_use_id")
    ),
    GEMINI: _block_steps(
        "contents", "parts", _inside("functionCall", "name"), _inside("functionResponse", "name")
    ),
    BEDROCK: _block_steps(
        "messages", "content", _inside("toolUse", "toolUseId"), _inside("toolResult", "toolUseId")
    ),
}
