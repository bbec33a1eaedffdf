"""Targets from the real catalog, and one conversation in each API's words."""

import json
from dataclasses import replace
from functools import cache

import pytest

from sidecar.catalog.snapshot import build_snapshot
from sidecar.config.schema import Config
from sidecar.core.refusal import Refusal
from sidecar.wire.framing import sse
from sidecar.wire.translation.calls import translate
from tests.wire.support import ANTHROPIC, BEDROCK, CHAT, GEMINI, RESPONSES, request_to

CLIENTS = (CHAT, RESPONSES, ANTHROPIC, GEMINI)
PAIRS = [(client, target) for client in CLIENTS for target in (*CLIENTS, BEDROCK) if client is not target]
MODELS = {
    CHAT: ("openai", "gpt-4o"),
    RESPONSES: ("openai", "gpt-5.4"),
    ANTHROPIC: ("anthropic", "claude-haiku-4-5"),
    GEMINI: ("google", "gemini-3.5-flash"),
    BEDROCK: ("amazon-bedrock", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"),
}
HISTORY = {
    CHAT: "messages",
    RESPONSES: "input",
    ANTHROPIC: "messages",
    GEMINI: "contents",
    BEDROCK: "messages",
}
PATHS = {
    CHAT: "/v1/chat/completions",
    RESPONSES: "/v1/responses",
    ANTHROPIC: "/v1/messages",
    GEMINI: "/v1beta/models/m:generateContent",
}
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
PNG = "iVBORw0KGgo+/w=="


@cache
def _snapshot():
    return build_snapshot(Config(), {"AWS_REGION": "us-east-1", "SIDECAR_HOME": "/nonexistent"})


@cache
def target(api, provider=None, model=None):
    provider, model = (provider, model) if provider else MODELS[api]
    return replace(_snapshot().direct(provider, api, model)[0], api=api, direct=False)


def request(api, body, *, stream=False):
    if api is GEMINI:
        return request_to("/v1beta/models/m:streamGenerateContent?alt=sse" if stream else PATHS[api], body)
    return request_to(PATHS[api], {**body, "stream": True} if stream else body)


def outbound(client, body, to, *, stream=False):
    """`to` is a target, or an API for its usual one."""
    return translate(request(client, body, stream=stream), target(to) if isinstance(to, str) else to)


def translated(client, body, to, **options):
    return json.loads(outbound(client, body, to, **options).body)


def hello(api, text="hi", **fields):
    if api is GEMINI:
        return {"contents": [{"role": "user", "parts": [{"text": text}]}], **fields}
    return {"model": "m", HISTORY[api]: [{"role": "user", "content": text}], **fields}


def events_of(stream):
    return [json.loads(event.data) for event in sse.parse_events(stream) if event.data != sse.DONE]


def conversation(api, steps, tools=("weather",)):
    """Word steps such as ("user", text), ("call", id, name, arguments) and ("result", id, name, text)."""
    body = hello(api)
    body[HISTORY[api]] = [_WORDINGS[api](*step) for step in steps]
    body["tools"] = [_TOOLS[api](name) for name in tools]
    return body


def _chat(kind, *values):
    match kind, values:
        case "call", (call_id, name, arguments):
            function = {"name": name, "arguments": json.dumps(arguments)}
            return {
                "role": "assistant",
                "tool_calls": [{"id": call_id, "type": "function", "function": function}],
            }
        case "result", (call_id, _, text):
            return {"role": "tool", "tool_call_id": call_id, "content": text}
        case "image", (data,):
            image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}
            return {"role": "user", "content": [image]}
    return {"role": kind, "content": values[0]}


def _responses(kind, *values):
    match kind, values:
        case "call", (call_id, name, arguments):
            return {
                "type": "function_call",
                "call_id": call_id,
                "name": name,
                "arguments": json.dumps(arguments),
            }
        case "result", (call_id, _, text):
            return {"type": "function_call_output", "call_id": call_id, "output": text}
        case "image", (data,):
            return {
                "role": "user",
                "content": [{"type": "input_image", "image_url": f"data:image/png;base64,{data}"}],
            }
    return {"role": kind, "content": values[0]}


def _anthropic(kind, *values):
    match kind, values:
        case "call", (call_id, name, arguments):
            call = {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
            return {"role": "assistant", "content": [call]}
        case "result", (call_id, _, text):
            return {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": call_id, "content": text}],
            }
        case "image", (data,):
            source = {"type": "base64", "media_type": "image/png", "data": data}
            return {"role": "user", "content": [{"type": "image", "source": source}]}
    return {"role": kind, "content": values[0]}


def _gemini(kind, *values):
    match kind, values:
        case "call", (call_id, name, arguments):
            return {
                "role": "model",
                "parts": [{"functionCall": {"id": call_id, "name": name, "args": arguments}}],
            }
        case "result", (call_id, name, text):
            response = {"id": call_id, "name": name, "response": {"output": text}}
            return {"role": "user", "parts": [{"functionResponse": response}]}
        case "image", (data,):
            return {"role": "user", "parts": [{"inlineData": {"mimeType": "image/png", "data": data}}]}
    return {"role": "model" if kind == "assistant" else kind, "parts": [{"text": values[0]}]}


_WORDINGS = {CHAT: _chat, RESPONSES: _responses, ANTHROPIC: _anthropic, GEMINI: _gemini}
_TOOLS = {
    CHAT: lambda name: {"type": "function", "function": {"name": name, "parameters": SCHEMA}},
    RESPONSES: lambda name: {"type": "function", "name": name, "parameters": SCHEMA},
    ANTHROPIC: lambda name: {"name": name, "input_schema": SCHEMA},
    GEMINI: lambda name: {"functionDeclarations": [{"name": name, "parametersJsonSchema": SCHEMA}]},
}


def refusal_of(client, body, to):
    with pytest.raises(Refusal) as caught:
        outbound(client, body, to)
    return caught.value


def user(*content):
    return {"model": "m", "messages": [{"role": "user", "content": list(content)}]}
