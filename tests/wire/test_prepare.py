import json
import sys

import pytest

from sidecar.catalog.target import Cloud, Overrides
from sidecar.core.refusal import Reason, Refusal
from sidecar.wire.prepare import prepare
from tests.wire.support import ANTHROPIC, CHAT, GEMINI, request_to, target_at

ALL = Overrides(
    temperature=0, max_output_tokens=9000, reasoning_effort="low", service_tier="flex", verbosity="high"
)


def sent(path, body, **settings):
    request = request_to(path, body)
    return json.loads(prepare(request, target_at(request.endpoint.api, **settings)).body)


@pytest.mark.parametrize("direct", [True, False])
@pytest.mark.parametrize("body", [b'{ "model":"m", "new_field": 1.0 }', b"not json"])
def test_a_body_that_needs_no_change_is_the_same_object(body, direct):
    assert prepare(request_to("/messages", body), target_at(ANTHROPIC, direct=direct)).body is body


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (b"", b',"stream_options":{"include_usage":true}'),
        (b', "stream_options": null', b', "stream_options": {"include_usage":true}'),
        (
            b', "stream_options": {"a": 1, "include_usage": false}',
            b', "stream_options": {"a":1,"include_usage":true}',
        ),
        (b', "stream_options": {"include_usage": true}', None),
        (b', "stream_options": 5', None),
    ],
)
def test_a_chat_stream_is_asked_for_usage_if_the_client_did_not(options, expected):
    request = request_to("/chat/completions", b'{"stream": true%b}' % options)
    outbound = prepare(request, target_at(CHAT, direct=True))
    assert (outbound.body, outbound.asks_usage) == (
        b'{"stream": true%b}' % (expected or options),
        bool(expected),
    )


def test_a_reader_does_not_keep_the_request_alive():
    body = json.dumps({"model": "m", "stream": True, "n": 2}).encode()
    before = sys.getrefcount(body)
    new_reader = prepare(request_to("/chat/completions", body), target_at(CHAT)).reader
    reader = new_reader("text/event-stream")
    assert reader.streamed
    assert sys.getrefcount(body) == before


def test_the_answer_to_any_other_call_is_never_held_or_judged():
    reader = prepare(request_to("/v1/files", method="GET"), target_at(CHAT, direct=True)).reader(
        "application/json"
    )
    assert (reader.feed(b'{"error": '), reader.finish(), reader.failure) == (b'{"error": ', b"", None)


def test_a_provider_that_rejects_the_usage_option_is_not_asked():
    request = request_to("/chat/completions", {"model": "m", "stream": True})
    assert prepare(request, target_at(CHAT), ask_usage=False).body is request.body
    assert prepare(request, target_at(CHAT, compat={"supportsUsageInStreaming": False})).body is request.body


@pytest.mark.parametrize(
    ("path", "body", "expected"),
    [
        (
            "/chat/completions",
            {"max_completion_tokens": 1},
            {"max_completion_tokens": 9000, "reasoning_effort": "low", "verbosity": "high"},
        ),
        ("/chat/completions", {}, {"max_tokens": 9000, "reasoning_effort": "low", "verbosity": "high"}),
        (
            "/responses",
            {"reasoning": {"summary": "auto", "effort": "high"}},
            {
                "max_output_tokens": 9000,
                "reasoning": {"summary": "auto", "effort": "low"},
                "text": {"verbosity": "high"},
            },
        ),
        ("/messages", {}, {"max_tokens": 9000, "thinking": {"type": "enabled", "budget_tokens": 2048}}),
    ],
)
def test_overrides_take_each_apis_own_form(path, body, expected):
    common = {"model": "m", "temperature": 0, "service_tier": "flex"}
    assert sent(path, {"model": "alias", **body}, overrides=ALL) == common | expected


@pytest.mark.parametrize(
    ("style", "thinking"), [("budget", {"thinkingBudget": 2048}), ("level", {"thinkingLevel": "LOW"})]
)
def test_overrides_replace_either_spelling_at_gemini(style, thinking):
    config = {"top_k": 1, "max_output_tokens": 1, "thinking_config": {"thinking_budget": 5}}
    assert sent(
        "/models/x:generateContent",
        {"generation_config": config},
        compat={"thinkingConfig": style},
        overrides=ALL,
    ) == {
        "generation_config": {
            "top_k": 1,
            "temperature": 0,
            "maxOutputTokens": 9000,
            "thinkingConfig": thinking,
        },
        "serviceTier": "flex",
    }


def test_overrides_at_bedrock():
    assert sent("/model/x/converse", {"messages": []}, model="claude-opus-4-7", overrides=ALL) == {
        "messages": [],
        "inferenceConfig": {"temperature": 0, "maxTokens": 9000},
        "additionalModelRequestFields": {
            "thinking": {"type": "adaptive"},
            "output_config": {"effort": "low"},
        },
        "serviceTier": {"type": "flex"},
    }


@pytest.mark.parametrize(
    ("limit", "thinking"),
    [
        (9000, {"budget_tokens": 8000}),
        (4000, {"type": "enabled", "budget_tokens": 3500}),
        (500, {"type": "disabled"}),
    ],
)
def test_a_lower_output_limit_takes_the_thinking_budget_down_with_it(limit, thinking):
    body = {"thinking": {"budget_tokens": 8000}}
    assert sent("/messages", body, overrides=Overrides(max_output_tokens=limit))["thinking"] == thinking


@pytest.mark.parametrize("path", ["/embeddings", "/messages/count_tokens", "/responses/compact"])
def test_overrides_are_only_for_generating(path):
    assert sent(path, {"model": "alias"}, overrides=ALL) == {"model": "m"}


def test_claude_moves_between_vertex_and_anthropic():
    on_vertex = sent("/v1/messages", {"model": "alias", "max_tokens": 1}, cloud=Cloud.VERTEX)
    assert on_vertex == {"max_tokens": 1, "anthropic_version": "vertex-2023-10-16"}
    request = request_to("/publishers/anthropic/models/m:rawPredict", on_vertex)
    outbound = prepare(request, target_at(ANTHROPIC))
    assert json.loads(outbound.body) == {"max_tokens": 1, "model": "m"}
    assert "anthropic-version" in dict(outbound.headers)


def test_a_batch_of_embeddings_names_the_target_in_each_item():
    body = {"requests": [{"model": "models/alias", "content": 1}]}
    assert sent("/models/alias:batchEmbedContents", body) == {
        "requests": [{"model": "models/m", "content": 1}]
    }


@pytest.mark.parametrize("path", ["/embeddings", "/completions", "/responses/compact", "/model/x/invoke"])
def test_an_endpoint_that_only_one_api_has_is_not_translated(path):
    with pytest.raises(Refusal) as refusal:
        prepare(request_to(path, {"model": "alias"}), target_at(GEMINI))
    assert refusal.value.reason is Reason.UNTRANSLATABLE
