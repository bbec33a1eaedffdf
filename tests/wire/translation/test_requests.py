"""What a request's settings and content become at each target."""

import json
from base64 import b64encode
from dataclasses import replace

import pytest

from sidecar.catalog.target import Overrides
from sidecar.wire.translation.calls import translate
from tests.wire.support import ANTHROPIC, BEDROCK, CHAT, GEMINI, RESPONSES, read, request_to, target_at
from tests.wire.translation.support import (
    HISTORY,
    PAIRS,
    PNG,
    SCHEMA,
    conversation,
    hello,
    outbound,
    refusal_of,
    target,
    translated,
    user,
)
from tests.wire.translation.vendors import validate_request

MARK = {"cache_control": {"type": "ephemeral"}}
ASK = [("user", "hi")]
OPUS = target(ANTHROPIC, "anthropic", "claude-opus-5-5")
TEXT_ONLY = target(CHAT, "groq", "openai/gpt-oss-120b")


def pick(body, path):
    for step in path.split("."):
        body = body[int(step)] if isinstance(body, list) else body.get(step)
    return body


FORCED = {"tool_choice": {"type": "function", "function": {"name": "weather"}}}
SERIAL = {"tool_choice": "required", "parallel_tool_calls": False}
STRUCTURED = {"response_format": {"type": "json_schema", "json_schema": {"name": "n", "schema": SCHEMA}}}
CLOSED = SCHEMA | {"additionalProperties": False}


@pytest.mark.parametrize(
    ("fields", "to", "path", "expected"),
    [
        (FORCED, RESPONSES, "tool_choice", {"type": "function", "name": "weather"}),
        (FORCED, ANTHROPIC, "tool_choice", {"type": "tool", "name": "weather"}),
        (
            FORCED,
            GEMINI,
            "toolConfig.functionCallingConfig",
            {"mode": "ANY", "allowedFunctionNames": ["weather"]},
        ),
        (FORCED, BEDROCK, "toolConfig.toolChoice", {"tool": {"name": "weather"}}),
        (SERIAL, ANTHROPIC, "tool_choice", {"type": "any", "disable_parallel_tool_use": True}),
        (SERIAL, RESPONSES, "parallel_tool_calls", False),
        ({"tool_choice": "none"}, BEDROCK, "toolConfig", None),
        (
            STRUCTURED,
            RESPONSES,
            "text.format",
            {"type": "json_schema", "name": "n", "schema": SCHEMA, "strict": False},
        ),
        (STRUCTURED, ANTHROPIC, "output_config.format.schema", CLOSED),
        (STRUCTURED, GEMINI, "generationConfig.responseJsonSchema", SCHEMA),
        (STRUCTURED, BEDROCK, "outputConfig.textFormat.structure.jsonSchema.name", "n"),
        (
            {"response_format": {"type": "json_object"}},
            ANTHROPIC,
            "system.0.text",
            "Answer with one JSON object and nothing else.",
        ),
        ({"reasoning_effort": "minimal"}, RESPONSES, "reasoning.effort", "low"),
        ({"reasoning_effort": "max"}, RESPONSES, "reasoning.effort", "xhigh"),
        ({"reasoning_effort": "none"}, RESPONSES, "reasoning", {"effort": "none"}),
        ({"reasoning_effort": "high"}, ANTHROPIC, "thinking", {"type": "enabled", "budget_tokens": 16384}),
        ({"reasoning_effort": "high", "max_tokens": 4000}, ANTHROPIC, "thinking.budget_tokens", 3500),
        ({"reasoning_effort": "high", "max_tokens": 1024}, ANTHROPIC, "thinking", None),
        ({"reasoning_effort": "high", **FORCED}, ANTHROPIC, "thinking", None),
        ({"reasoning_effort": "xhigh"}, OPUS, "output_config.effort", "xhigh"),
        ({"reasoning_effort": "none"}, OPUS, "output_config.effort", "low"),
        ({"reasoning_effort": "xhigh"}, GEMINI, "generationConfig.thinkingConfig.thinkingLevel", "HIGH"),
        (
            {"reasoning_effort": "none"},
            target(GEMINI, "google", "gemini-2.5-flash"),
            "generationConfig.thinkingConfig.thinkingBudget",
            0,
        ),
        (
            {"reasoning_effort": "high", "max_tokens": 4000},
            target(GEMINI, "google", "gemini-2.5-flash"),
            "generationConfig.thinkingConfig.thinkingBudget",
            3500,
        ),
        ({"reasoning_effort": "low"}, BEDROCK, "additionalModelRequestFields.thinking.budget_tokens", 2048),
        ({"temperature": 1.6, "top_p": 0.5}, ANTHROPIC, "temperature", 1),
        ({"temperature": 1.6, "top_p": 0.5}, ANTHROPIC, "top_p", None),
        ({"temperature": 0.5}, OPUS, "temperature", None),
        ({"temperature": 0.5}, RESPONSES, "temperature", None),
        ({"temperature": 0.5, "reasoning_effort": "none"}, RESPONSES, "temperature", 0.5),
        ({"seed": 7, "stop": "END"}, GEMINI, "generationConfig", {"seed": 7, "stopSequences": ["END"]}),
        ({"max_tokens": 10**9}, ANTHROPIC, "max_tokens", 64_000),
        ({"max_tokens": 1}, RESPONSES, "max_output_tokens", 16),
        ({}, ANTHROPIC, "max_tokens", 32_000),
    ],
)
def test_a_setting_takes_the_form_that_its_target_accepts(fields, to, path, expected):
    body = translated(CHAT, conversation(CHAT, ASK) | fields, to)
    assert pick(body, path) == expected
    validate_request(getattr(to, "api", to), body)


@pytest.mark.parametrize(
    ("to", "expected", "absent"),
    [
        (
            target(CHAT, "openai", "gpt-5.4"),
            {"max_completion_tokens": 9000, "reasoning_effort": "medium"},
            "stop",
        ),
        (target(CHAT), {"stop": ["END"]}, "reasoning_effort"),
        (
            target(CHAT, "openrouter", "anthropic/claude-sonnet-4.5"),
            {"reasoning": {"effort": "medium"}},
            "reasoning_effort",
        ),
        (
            target_at(CHAT),
            {"max_tokens": 9000, "stream_options": {"include_usage": True}},
            "reasoning_effort",
        ),
        (target_at(CHAT, compat={"supportsUsageInStreaming": False}), {}, "stream_options"),
        (
            target_at(CHAT, compat={"maxTokensField": "max_completion_tokens"}),
            {"max_completion_tokens": 9000},
            "max_tokens",
        ),
    ],
)
def test_a_chat_vendor_gets_the_fields_that_the_catalog_says_it_takes(to, expected, absent):
    thinking = {"type": "enabled", "budget_tokens": 8000}
    body = translated(
        ANTHROPIC,
        hello(ANTHROPIC, max_tokens=9000, thinking=thinking, stop_sequences=["END"]),
        to,
        stream=True,
    )
    assert expected.items() <= body.items()
    assert absent not in body


@pytest.mark.parametrize(
    ("style", "on", "off"),
    [
        ("qwen", {"enable_thinking": True}, {"enable_thinking": False}),
        ("deepseek", {"thinking": {"type": "enabled"}}, {"thinking": {"type": "disabled"}}),
        ("together", {"reasoning": {"enabled": True}}, {"reasoning": {"enabled": False}}),
    ],
)
def test_thinking_is_switched_in_each_vendors_way(style, on, off):
    vendor = target_at(CHAT, compat={"thinkingFormat": style, "supportsReasoningEffort": False})
    vendor = replace(vendor, capabilities=replace(vendor.capabilities, reasoning_efforts=("none", "high")))
    for effort, expected in (("low", on), ("none", off)):
        body = translated(RESPONSES, hello(RESPONSES, reasoning={"effort": effort}), vendor)
        assert {name: body[name] for name in body.keys() - {"model", "messages", "stream"}} == expected


def test_configured_overrides_replace_the_clients_settings():
    overrides = Overrides(temperature=0.3, max_output_tokens=5000, reasoning_effort="low")
    body = translated(
        CHAT, hello(CHAT, max_tokens=10, temperature=1), replace(target(GEMINI), overrides=overrides)
    )
    thinking = {"thinkingLevel": "LOW", "includeThoughts": False}
    assert body["generationConfig"] == {
        "maxOutputTokens": 5000,
        "temperature": 0.3,
        "thinkingConfig": thinking,
    }


@pytest.mark.parametrize(("client", "api"), PAIRS)
def test_an_image_arrives_whole(client, api):
    body = translated(client, conversation(client, [("image", PNG)]), api)
    assert PNG in json.dumps(body[HISTORY[api]])
    validate_request(api, body)


def test_googles_base64_for_urls_becomes_the_standard_one():
    body = conversation(GEMINI, [("image", PNG.replace("+/", "-_"))])
    assert pick(translated(GEMINI, body, ANTHROPIC), "messages.0.content.0.source.data") == PNG


@pytest.mark.parametrize("api", [CHAT, RESPONSES, GEMINI, BEDROCK])
def test_documents_and_the_images_of_a_result_arrive(api):
    body = conversation(ANTHROPIC, [*ASK, ("call", "a", "weather", {}), ("result", "a", "weather", "")])
    body["messages"][2]["content"][0]["content"] = conversation(ANTHROPIC, [("image", PNG)])["messages"][0][
        "content"
    ]
    body["messages"][0]["content"] = [
        {
            "type": "document",
            "source": {"type": "base64", "media_type": "application/pdf", "data": "JVBERi0x"},
        },
        {
            "type": "document",
            "source": {"type": "base64", "media_type": "text/csv", "data": b64encode(b"a;b").decode()},
        },
    ]
    written = translated(ANTHROPIC, body, api)
    assert all(content in json.dumps(written) for content in (PNG, "JVBERi0x", "a;b"))
    validate_request(api, written)


def test_a_text_only_model_is_told_of_an_image_and_refused_a_document():
    call = outbound(ANTHROPIC, conversation(ANTHROPIC, [("image", PNG)]), TEXT_ONLY)
    assert b"An image was left out" in call.body
    assert call.dropped == ("images",)
    pdf = {"type": "document", "source": {"type": "url", "url": "https://example.com/a.pdf"}}
    assert "`messages[0].content[0]`" in refusal_of(ANTHROPIC, user(pdf), TEXT_ONLY).message


def test_cache_marks_reach_bedrock_and_anthropic():
    body = conversation(
        CHAT,
        [
            ("system", [{"type": "text", "text": "s", **MARK}]),
            ("user", [{"type": "text", "text": "u", "cache_control": {"type": "ephemeral", "ttl": "1h"}}]),
        ],
    )
    at_bedrock, at_anthropic = (translated(CHAT, body, api) for api in (BEDROCK, ANTHROPIC))
    assert at_bedrock["system"] == [{"text": "s"}, {"cachePoint": {"type": "default"}}]
    assert pick(at_bedrock, "messages.0.content.1") == {"cachePoint": {"type": "default", "ttl": "1h"}}
    assert at_anthropic["system"] == [{"type": "text", "text": "s", **MARK}]
    assert "cache_control" not in at_anthropic
    nova = outbound(CHAT, body, target(BEDROCK, "amazon-bedrock", "us.amazon.nova-2-lite-v1:0"))
    assert b"cachePoint" not in nova.body
    assert nova.dropped == ("cache_control",)


def test_only_the_last_four_cache_marks_stay():
    body = user(*({"type": "text", "text": str(number), **MARK} for number in range(6)))
    blocks = pick(translated(CHAT, body, ANTHROPIC), "messages.0.content")
    assert [block["text"] for block in blocks if "cache_control" in block] == ["2", "3", "4", "5"]


def test_an_agent_that_counts_on_automatic_caching_gets_it_and_a_single_question_does_not():
    assert translated(CHAT, conversation(CHAT, ASK), ANTHROPIC)["cache_control"] == {"type": "ephemeral"}
    assert b"cache_control" not in outbound(CHAT, hello(CHAT), ANTHROPIC).body
    assert b"cachePoint" not in outbound(ANTHROPIC, conversation(ANTHROPIC, ASK), BEDROCK).body


def test_what_claude_code_adds_is_left_out_and_listed():
    system = [
        {"type": "text", "text": "x-anthropic-billing-header: cch=1;"},
        {"type": "text", "text": "Be brief.", **MARK},
    ]
    body = hello(
        ANTHROPIC, system=system, max_tokens=128_000, context_management={"edits": []}, metadata={}, top_k=3
    )
    body["messages"].append({"role": "system", "content": "It is Monday."})
    call = outbound(ANTHROPIC, body, CHAT)
    assert call.dropped == (
        "cache_control",
        "context_management",
        "max_tokens",
        "metadata",
        "system.billing_header",
        "top_k",
    )
    assert json.loads(call.body)["max_completion_tokens"] == 16_384
    assert [message["content"] for message in json.loads(call.body)["messages"]] == [
        "Be brief.",
        "hi",
        "It is Monday.",
    ]


NOTES = {"type": "document", "source": {"type": "text", "data": "notes"}}
FAILED = {"type": "tool_result", "tool_use_id": "a", "content": "no", "is_error": True}


@pytest.mark.parametrize(
    ("client", "body", "to", "name"),
    [
        (CHAT, {"messages": [{"role": "user", "name": "ann", "content": "hi"}]}, GEMINI, "messages.name"),
        (CHAT, hello(CHAT, max_tokens=50_000), target_at(GEMINI), "max_tokens"),
        (CHAT, conversation(CHAT, ASK) | {"tool_choice": "none"}, BEDROCK, "tools"),
        (ANTHROPIC, user(NOTES | {"citations": {"enabled": True}}), CHAT, "citations"),
        (ANTHROPIC, user(FAILED), RESPONSES, "is_error"),
        (ANTHROPIC, hello(ANTHROPIC, output_format={"schema": SCHEMA}), CHAT, "output_schema.strict"),
    ],
)
def test_nothing_is_left_out_unlisted(client, body, to, name):
    assert outbound(client, body, to).dropped == (name,)


def test_a_documents_context_comes_with_it():
    body = translated(ANTHROPIC, user(NOTES | {"context": "From 1990."}), CHAT)
    assert pick(body, "messages.0.content") == "From 1990.\n\nnotes"


def test_an_image_is_known_by_its_file_name_or_a_misspelt_type():
    linked = {"contents": [{"parts": [{"fileData": {"fileUri": "https://example.com/a.png"}}]}]}
    assert pick(translated(GEMINI, linked, ANTHROPIC), "messages.0.content.0.type") == "image"
    inline = user({"type": "image_url", "image_url": {"url": f"data:image/JPG;base64,{PNG}"}})
    assert pick(translated(CHAT, inline, BEDROCK), "messages.0.content.0.image.format") == "jpeg"


def test_a_format_that_claude_cannot_enforce_moves_to_the_description():
    fields = {name: {"type": "string", "format": name} for name in ("date", "path")}
    form = {"type": "json_schema", "json_schema": {"schema": {"type": "object", "properties": fields}}}
    body = translated(CHAT, hello(CHAT, response_format=form), ANTHROPIC)
    assert pick(body, "output_config.format.schema.properties") == fields | {
        "path": {"type": "string", "description": "(format: path)"}
    }


@pytest.mark.parametrize("client", [CHAT, RESPONSES, ANTHROPIC, GEMINI])
def test_a_bom_and_a_text_cut_inside_an_emoji_are_read(client):
    body = b"\xef\xbb\xbf" + json.dumps(hello(client, "cut \ud83d")).encode()
    assert pick(translated(client, body, BEDROCK), "messages.0.content.0.text") == "cut ?"


def test_tokens_are_counted_by_the_target_or_else_estimated():
    request = request_to("/v1/messages/count_tokens", hello(ANTHROPIC, "word " * 80))
    assert json.loads(translate(request, target(CHAT)).local_answer) == {"input_tokens": 104}
    call = translate(request, target(GEMINI))
    assert call.url.endswith(":countTokens")
    assert pick(json.loads(call.body), "generateContentRequest.model") == "models/gemini-3.5-flash"
    assert json.loads(read(call.reader("application/json"), b'{"totalTokens": 81}')) == {"input_tokens": 81}
    call = translate(request_to("/v1beta/models/m:countTokens", hello(GEMINI)), target(ANTHROPIC))
    assert json.loads(call.body).keys() == {"model", "messages"}


@pytest.mark.parametrize("api", [ANTHROPIC, GEMINI])
def test_a_custom_provider_is_asked_to_count_and_an_estimate_stands_by(api):
    call = translate(request_to("/v1/responses/input_tokens", hello(RESPONSES, "word " * 80)), target_at(api))
    assert (call.local_answer, json.loads(call.spare_answer)["input_tokens"]) == (None, 104)
    assert read(call.reader("application/json"), b"{}") == call.spare_answer
