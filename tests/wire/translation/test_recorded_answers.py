"""Each real answer, translated, goes to each other SDK. What it should hold is read here with no codec."""

import json
import re
from contextlib import AsyncExitStack
from random import Random

import pytest
from msgspec.structs import replace

from sidecar.core.api import Api
from sidecar.demo.provider.script import Raw
from sidecar.wire.framing import eventstream
from sidecar.wire.translation.calls import translate_error
from tests.e2e.sdks import SDKS
from tests.recordings import in_pieces, recordings
from tests.wire.support import ANTHROPIC, BEDROCK, CHAT, GEMINI, RESPONSES, read
from tests.wire.translation.support import events_of, hello, outbound


def _chat(events):
    for choice in (event["choices"][0] for event in events if event.get("choices")):
        message = (choice.get("delta") if len(events) > 1 else choice["message"]) or {}
        content = message.get("content") or message.get("refusal") or ""
        yield (
            "text",
            content if isinstance(content, str) else "".join(part.get("text", "") for part in content),
        )
        for call in message.get("tool_calls") or [{"function": message.get("function_call") or {}}]:
            yield "name", call["function"].get("name")
            yield "arguments", call["function"].get("arguments")


def _responses(events):
    items = events[0].get("output") or [
        e["item"] for e in events if e.get("type") == "response.output_item.done"
    ]
    for item in items:
        if item["type"] == "message":
            yield "text", "".join(part["text"] for part in item["content"])
        elif item["type"] == "function_call":
            yield from (("name", item["name"]), ("arguments", item["arguments"]))


def _anthropic(events):
    kind = None
    for block in events[0].get("content") or [e.get("content_block") or e.get("delta") or {} for e in events]:
        kind = kind if block.get("type") == "input_json_delta" else block.get("type")
        yield "text", block.get("text")
        if kind == "tool_use":
            yield "name", block.get("name")
            yield "arguments", json.dumps(block["input"]) if block.get("input") else block.get("partial_json")


def _gemini(events):
    for event in events:
        for part in event.get("candidates", [{}])[0].get("content", {}).get("parts", ()):
            yield "text", None if part.get("thought") else part.get("text")
            if call := part.get("functionCall"):
                yield from (("name", call["name"]), ("arguments", json.dumps(call.get("args", {}))))


def _bedrock(events):
    hosted = False
    whole = events[0].get("output", {}).get("message", {}).get("content")
    for block in whole or [event.get("start") or event.get("delta") or {} for event in events]:
        for piece in (block, *block.get("citationsContent", {}).get("content", ())):
            yield "text", piece.get("text")
        call = block.get("toolUse", {})
        hosted = call.get("type") == "server_tool_use" if "name" in call else hosted
        if call and not hosted:
            yield "name", call.get("name")
            yield "arguments", json.dumps(call["input"]) if whole else call.get("input")


READERS = {CHAT: _chat, RESPONSES: _responses, ANTHROPIC: _anthropic, GEMINI: _gemini, BEDROCK: _bedrock}


def content_of(api, recording):
    if not recording.stream:
        events = [json.loads(recording.answer)]
    elif api is BEDROCK:
        events = [json.loads(event.data) for event in eventstream.parse_events(recording.answer)]
    else:
        events = events_of(recording.answer)
    text, calls = "", []
    for kind, value in READERS[api](events):
        if value and kind == "text":
            text += value
        elif value and kind == "name":
            calls.append([value, ""])
        elif value:
            calls[-1][1] += value
    return text, [(name, json.loads(arguments or "{}")) for name, arguments in calls]


def recorded(api):
    return [recording for recording in recordings() if re.fullmatch(rf"{api}-\d+", recording.id)]


@pytest.mark.parametrize("sdk", SDKS)
async def test_an_sdk_reads_the_text_calls_and_usage_of_every_other_apis_answers(sdk, provider):
    random, failed = Random(0), []
    async with AsyncExitStack() as stack:
        agents = [
            await stack.enter_async_context(sdk(provider.url, stream=stream)) for stream in (False, True)
        ]
        for api in (api for api in Api if api is not sdk.api):
            for recording in (recording for recording in recorded(api) if recording.status == 200):
                agent = agents[recording.stream != (random.random() < 0.25)]  # at times the other way
                call = outbound(
                    sdk.api, hello(sdk.api, stream_options={"include_usage": True}), api, stream=agent.stream
                )
                reader = call.reader(recording.headers.get("content-type", ""))
                body = read(reader, *in_pieces(recording.answer, random))
                if reader.failure:
                    failed.append(recording.id)
                    continue
                provider.script(Raw([body], reader.content_type))
                agent.history = []
                turn = await agent.say("hi")
                assert (turn.text, turn.called) == content_of(api, recording), recording.id
                assert turn.usage == _as_told(sdk.api, recording.usage) or not recording.usage, recording.id
    errors_inside_a_200 = {f"openai-chat-{number}" for number in ("052", "062", "065", "181")}
    assert set(failed) == (set() if sdk.api is CHAT else errors_inside_a_200)


def _as_told(api, usage):
    """Gemini has no count of cache writes."""
    return (
        replace(usage, input=usage.input + usage.cache_write, cache_write=0)
        if usage and api is GEMINI
        else usage
    )


@pytest.mark.parametrize("sdk", SDKS)
async def test_an_sdk_raises_every_other_apis_errors(sdk, provider):
    async with sdk(provider.url) as agent:
        for api in (api for api in Api if api is not sdk.api):
            for recording in (recording for recording in recorded(api) if recording.status >= 400):
                body = translate_error(sdk.api, api, recording.status, recording.answer)
                assert json.loads(body)["error"]["message"]
                provider.script(Raw([body], "application/json", recording.status))
                with pytest.raises(sdk.errors):
                    await agent.say("hi")
