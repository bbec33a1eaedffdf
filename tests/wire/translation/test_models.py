"""What a particular model, or one that the catalog does not know, may be sent."""

import json
from dataclasses import replace

import pytest

from sidecar.catalog.target import Overrides
from sidecar.wire.prepare import prepare
from sidecar.wire.translation.fitting import GO_ON
from tests.wire.support import ANTHROPIC, BEDROCK, CHAT, GEMINI, RESPONSES, target_at
from tests.wire.translation.support import (
    HISTORY,
    SCHEMA,
    conversation,
    hello,
    outbound,
    request,
    target,
    translated,
)
from tests.wire.translation.vendors import validate_request

CLOSED = SCHEMA | {"additionalProperties": False}
NEW_VERSION = {"anthropic-version": "2026-10-21"}


def client_of(to):
    return RESPONSES if to.api is CHAT else CHAT


@pytest.mark.parametrize(
    ("to", "continued"),
    [
        (target(ANTHROPIC), False),
        (target(GEMINI), False),
        (target(ANTHROPIC, "anthropic", "claude-sonnet-4-6"), True),
        (target_at(BEDROCK, model="us.anthropic.claude-opus-5-v1:0"), True),
        (target_at(GEMINI, model="gemini-3.6-flash"), True),
        (target(CHAT, "mistral", "mistral-large-latest"), True),
    ],
)
def test_a_model_that_takes_no_prefill_is_asked_to_go_on(to, continued):
    client = client_of(to)
    body = translated(client, conversation(client, [("user", "hi"), ("assistant", "Well,")]), to)
    last = body[HISTORY[to.api]][-1]
    assert (last["role"] == "user", GO_ON in json.dumps(last)) == (continued, continued)


@pytest.mark.parametrize(
    ("to", "schema", "enforced"),
    [
        *((target_at(api), CLOSED, True) for api in (CHAT, RESPONSES, ANTHROPIC)),
        (target(BEDROCK), CLOSED, True),
        (target(CHAT), SCHEMA, False),
        (target(GEMINI), CLOSED, False),
        (target_at(CHAT, compat={"supportsStrictMode": False}), CLOSED, False),
    ],
)
def test_a_strict_tool_stays_strict_or_the_record_says_so(to, schema, enforced):
    call = outbound(
        ANTHROPIC, hello(ANTHROPIC, tools=[{"name": "f", "input_schema": schema, "strict": True}]), to
    )
    assert (b'"strict":true' in call.body, "tools.strict" not in call.dropped) == (enforced, enforced)
    validate_request(to.api, json.loads(call.body))


@pytest.mark.parametrize(
    ("model", "sent"),
    [
        (
            "arn:aws:bedrock:us-east-1:1:application-inference-profile/x",
            {"stopSequences", "status", "cachePoint"},
        ),
        ("us.amazon.nova-pro-v1:0", {"stopSequences", "status"}),
        ("us.meta.llama3-3-70b-instruct-v1:0", set()),
    ],
)
def test_bedrock_options_go_to_the_makers_that_take_them(model, sent):
    body = conversation(
        ANTHROPIC, [("user", "hi"), ("call", "a", "weather", {}), ("result", "a", "weather", "r")]
    )
    body["messages"][2]["content"][0] |= {"is_error": True, "cache_control": {"type": "ephemeral"}}
    written = outbound(
        ANTHROPIC, body | {"stop_sequences": ["END"]}, target_at(BEDROCK, model=model)
    ).body.decode()
    assert {name for name in ("stopSequences", "status", "cachePoint") if name in written} == sent


def test_chatgpt_gets_the_system_prompt_as_its_instructions():
    plan = target_at(RESPONSES, subscription=True)
    body = translated(ANTHROPIC, hello(ANTHROPIC, system="Be brief.", max_tokens=100), plan)
    assert (body["instructions"], len(body["input"]), "max_output_tokens" in body) == ("Be brief.", 1, False)
    assert translated(CHAT, hello(CHAT), plan)["instructions"]


@pytest.mark.parametrize(
    ("to", "effort", "expected"),
    [
        (target_at(CHAT), "none", {"reasoning_effort": "none"}),
        (target_at(CHAT, compat={"thinkingFormat": "ant-ling"}), "high", {"reasoning": {"effort": "high"}}),
        (
            target_at(CHAT, compat={"thinkingFormat": "qwen", "supportsReasoningEffort": False}),
            "low",
            {"enable_thinking": True},
        ),
    ],
)
@pytest.mark.parametrize("client", [CHAT, ANTHROPIC])
def test_a_configured_effort_takes_the_vendors_form_whether_translated_or_not(client, to, effort, expected):
    to = replace(to, overrides=Overrides(reasoning_effort=effort))
    body = json.loads(prepare(request(client, hello(client, reasoning_effort="medium")), to).body)
    assert {name: body[name] for name in body.keys() - {"model", "messages", "stream"}} == expected


def test_an_unknown_model_with_a_configured_effort_is_asked_for_its_reasoning():
    to = target_at(RESPONSES, overrides=Overrides(reasoning_effort="low"))
    assert translated(CHAT, hello(CHAT), to)["include"] == ["reasoning.encrypted_content"]


@pytest.mark.parametrize(
    ("client", "headers", "channel", "sent"),
    [
        (ANTHROPIC, {"anthropic-version": "2023-06-01"}, {}, True),
        (ANTHROPIC, NEW_VERSION, {}, False),
        (ANTHROPIC, NEW_VERSION, {"Anthropic-Version": "2023-06-01"}, True),
        (CHAT, {}, {}, True),
        (CHAT, {}, NEW_VERSION, False),
    ],
)
def test_no_temperature_is_added_under_a_version_that_has_none(client, headers, channel, sent):
    to = target_at(ANTHROPIC, overrides=Overrides(temperature=0.2), headers=tuple(channel.items()))
    call = prepare(request(client, hello(client)), to, headers=headers)
    assert (b"temperature" in call.body, call.dropped) == (sent, () if sent else ("temperature",))


def test_a_chat_vendor_whose_model_has_fixed_sampling_gets_none():
    call = outbound(
        RESPONSES, hello(RESPONSES, temperature=0.5), target_at(CHAT, compat={"supportsTemperature": False})
    )
    assert (b"temperature" in call.body, call.dropped) == (False, ("temperature",))
