"""Calls within one API, after another provider has had a turn."""

import json

import pytest

from sidecar.wire.translation.handover import hand_over
from sidecar.wire.translation.seals import MARK, UNSIGNED, envelope
from tests.wire.support import ANTHROPIC, CHAT, encode
from tests.wire.translation.support import CLIENTS, conversation, hello, request, target

LOOP = [("user", "hi"), ("call", "toolu_01", "weather", {}), ("result", "toolu_01", "weather", "r")]


@pytest.mark.parametrize("api", CLIENTS)
@pytest.mark.parametrize(
    "body",
    [
        lambda api: conversation(api, LOOP),
        lambda api: hello(api, f"What is {MARK}?"),
        lambda api: MARK.encode(),
    ],
)
def test_a_request_with_nothing_of_ours_is_untouched(api, body):
    sent = request(api, body(api))
    assert hand_over(sent, target(api), (target(api), target(CHAT))) is sent


@pytest.mark.parametrize("signature", [envelope(UNSIGNED), f"{MARK}damaged"])
def test_claude_does_not_think_in_a_turn_that_another_began_and_other_messages_keep_their_bytes(signature):
    body = conversation(ANTHROPIC, LOOP) | {"thinking": {"type": "enabled", "budget_tokens": 1024}}
    expected = {name: value for name, value in json.loads(encode(body)).items() if name != "thinking"}
    body["messages"][1]["content"].insert(0, {"type": "thinking", "thinking": "hm", "signature": signature})
    sent = hand_over(request(ANTHROPIC, body), target(ANTHROPIC)).body
    assert json.loads(sent) == expected
    assert encode(body["messages"][0]) in sent

    body["messages"] += [{"role": "assistant", "content": "Sunny."}, {"role": "user", "content": "Thanks."}]
    assert "thinking" in hand_over(request(ANTHROPIC, body), target(ANTHROPIC)).fields


def test_a_history_with_half_an_emoji_is_handed_over():
    steps = [("user", "\ud83d"), ("call", "\ud83d", "weather", {})]
    sent = request(CHAT, json.dumps(conversation(CHAT, steps)).encode())
    guest = target(CHAT, "groq", "openai/gpt-oss-120b")
    said, asked = json.loads(hand_over(sent, guest, (target(CHAT), guest)).body)["messages"]
    assert (said["content"], asked["tool_calls"][0]["id"][:5]) == ("\ud83d", "call_")


def test_mistral_gets_its_own_kind_of_id_on_a_route_that_it_shares():
    mistral, sent = target(CHAT, "mistral", "mistral-large-latest"), request(CHAT, conversation(CHAT, LOOP))
    assert hand_over(sent, mistral, (mistral,)) is sent
    _, asked, answered = json.loads(hand_over(sent, mistral, (mistral, target(ANTHROPIC))).body)["messages"]
    assert asked["tool_calls"][0]["id"] == answered["tool_call_id"]
    assert len(answered["tool_call_id"]) == 9
