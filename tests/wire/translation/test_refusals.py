"""What is refused, and by which name."""

import json

import pytest

from sidecar.core.refusal import Reason
from tests.wire.support import ANTHROPIC, BEDROCK, CHAT, GEMINI, RESPONSES, target_at
from tests.wire.translation.support import (
    conversation,
    hello,
    outbound,
    refusal_of,
    user,
)


@pytest.mark.parametrize(
    ("client", "body", "field"),
    [
        (CHAT, hello(CHAT, n=2), "n"),
        (CHAT, hello(CHAT, logprobs=True), "logprobs"),
        (CHAT, hello(CHAT, web_search_options={}), "web_search_options"),
        (CHAT, user({"type": "file", "file": {"file_id": "f"}}), "messages[0].content[0].file.file_id"),
        (
            CHAT,
            user({"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}),
            "messages[0].content[0]",
        ),
        (RESPONSES, hello(RESPONSES, previous_response_id="resp_1"), "previous_response_id"),
        (
            RESPONSES,
            hello(RESPONSES, tools=[{"type": "function", "name": "f"}, {"type": "web_search"}]),
            "tools[1]",
        ),
        (RESPONSES, {"input": [{"type": "item_reference", "id": "x"}]}, "input[0] (item_reference)"),
        (RESPONSES, hello(RESPONSES, include=["message.output_text.logprobs"]), "include"),
        (ANTHROPIC, hello(ANTHROPIC, container="c"), "container"),
        (ANTHROPIC, hello(ANTHROPIC, tools=[{"type": "web_search_20250305", "name": "w"}]), "tools[0]"),
        (GEMINI, hello(GEMINI, cached_content="c"), "cachedContent"),
        (GEMINI, hello(GEMINI, tools=[{"googleSearch": {}}]), "tools[0]"),
    ],
)
def test_what_would_change_the_answer_is_refused_by_name(client, body, field):
    refusal = refusal_of(client, body, BEDROCK)
    assert refusal.reason is Reason.UNTRANSLATABLE
    assert f"`{field}`" in refusal.message


def test_a_request_of_countless_objects_is_refused_unread():
    body = b'{"input":[%b{}]}' % (b"{}," * 600_000)
    assert "500,000" in refusal_of(RESPONSES, body, CHAT).message


def test_a_prompt_is_refused_only_when_it_clearly_cannot_fit():
    assert refusal_of(ANTHROPIC, hello(ANTHROPIC, "word " * 140_000), CHAT).message.startswith(
        "prompt is too long"
    )
    assert outbound(ANTHROPIC, hello(ANTHROPIC, "word " * 110_000), CHAT)
    assert outbound(ANTHROPIC, hello(ANTHROPIC, "word " * 140_000), target_at(CHAT))
    assert outbound(ANTHROPIC, conversation(ANTHROPIC, [("image", "A" * 2_000_000)]), CHAT)


@pytest.mark.parametrize(
    ("client", "body", "field"),
    [
        (CHAT, {"messages": [{"role": "user", "content": 5}]}, "messages[0].content"),
        (CHAT, hello(CHAT, tools=[{"type": "function"}]), "tools[0].function"),
        (CHAT, hello(CHAT, reasoning_effort="lots"), "reasoning_effort"),
        (CHAT, b"{not json", "body"),
        (CHAT, b'{"messages":' + b"[" * 100_000, "request"),
        (RESPONSES, {"model": "m"}, "input"),
        (ANTHROPIC, {"model": "m"}, "messages"),
        (
            ANTHROPIC,
            user({"type": "tool_use", "id": "a", "name": "f", "input": {}}),
            "messages[0].content[0]",
        ),
        (GEMINI, {"contents": [{"parts": [{"text": []}]}]}, "contents[0].parts[0].text"),
    ],
)
def test_a_malformed_request_is_a_bad_request_that_names_the_field(client, body, field):
    refusal = refusal_of(client, body, BEDROCK)
    assert refusal.reason is Reason.BAD_REQUEST
    assert field in refusal.message


@pytest.mark.parametrize("api", [CHAT, RESPONSES, BEDROCK])
def test_arguments_that_are_not_utf8_are_a_bad_request(api):
    body = json.dumps(conversation(ANTHROPIC, [("user", "hi"), ("call", "a", "f", {"x": "?"})], tools=()))
    assert refusal_of(ANTHROPIC, body.encode().replace(b"?", b"\xff"), api).reason is Reason.BAD_REQUEST
