"""Any history, however untidy, must become one that the target accepts, and the same one on every turn."""

import json
import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sidecar.core.refusal import Refusal
from sidecar.wire.translation.history import NO_RESULT
from tests.wire.support import ANTHROPIC, BEDROCK, CHAT, GEMINI
from tests.wire.translation.support import (
    CLIENTS,
    HISTORY,
    PAIRS,
    PNG,
    conversation,
    outbound,
    target,
    translated,
)
from tests.wire.translation.vendors import validate_request

words = st.text(min_size=1, max_size=6).filter(str.strip)
arguments = st.dictionaries(words, st.integers() | words, max_size=2)
ids = st.sampled_from(["a", "b", "", "functions.weather:0", "x" * 80])
names = st.sampled_from(["weather", "mcp.files/read", "9" * 70])
untidy_steps = st.lists(
    st.tuples(st.sampled_from(["user", "assistant", "system"]), st.sampled_from(["", " ", "text"]))
    | st.tuples(st.just("call"), ids, names, arguments)
    | st.tuples(st.just("result"), ids, names, st.sampled_from(["", " \n", 'é"', "done"])),
    max_size=8,
)


@st.composite
def tidy_steps(draw):
    steps = [("user", draw(words))]
    for turn in range(draw(st.integers(0, 3))):
        calls = [f"call_{turn}_{number}" for number in range(draw(st.integers(0, 2)))]
        steps += [("assistant", draw(words)), *(("call", call, "weather", draw(arguments)) for call in calls)]
        steps += [("result", call, "weather", draw(words)) for call in calls]
        steps.append(draw(st.tuples(st.just("user"), words) | st.just(("image", PNG))))
    return steps


@settings(max_examples=150)
@given(st.sampled_from(PAIRS), untidy_steps)
def test_any_history_becomes_valid(pair, steps):
    client, api = pair
    body = conversation(client, [("user", "hi"), *steps], tools=["weather", "mcp.files/read", "9" * 70])
    validate_request(api, translated(client, body, api))


@settings(max_examples=150)
@given(st.sampled_from(PAIRS), untidy_steps, untidy_steps)
def test_the_bytes_of_a_longer_history_start_with_those_of_the_shorter(pair, earlier, later):
    client, api = pair
    shorter = [*earlier, ("user", "go on")]
    short, long = (
        outbound(client, conversation(client, steps), api).body
        for steps in (shorter, [*shorter, ("assistant", "yes"), *later])
    )
    assert long.startswith(short.removesuffix(b"]}"))


@given(st.permutations(CLIENTS), tidy_steps())
def test_a_round_trip_keeps_the_meaning(apis, steps):
    home, away, witness, _ = apis
    body = conversation(home, steps)
    back = translated(away, translated(home, body, away), home)
    before, after = (translated(home, version, witness) for version in (body, back))
    assert (after[HISTORY[witness]], after["tools"]) == (before[HISTORY[witness]], before["tools"])


json_values = st.sampled_from([None, True, -1, 1.5, "", "x", "data:,", [], [None], [{}], {}, {"type": "x"}])


def _places(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from _places(value[key])


@settings(max_examples=300)
@given(st.sampled_from(PAIRS), st.integers(0, 10_000), json_values)
def test_a_wrong_value_anywhere_is_refused_or_borne(pair, place, value):
    client, api = pair
    steps = [
        ("system", "s"),
        ("image", PNG),
        ("call", "a", "weather", {"x": 1}),
        ("result", "a", "weather", "r"),
    ]
    body = json.loads(json.dumps(conversation(client, steps)))
    places = list(_places(body))
    holder, key = places[place % len(places)]
    holder[key] = value
    with suppress(Refusal):
        assert HISTORY[api] in translated(client, body, api)


def test_results_follow_their_calls_in_order_and_the_missing_and_the_stray_are_told():
    calls = [("call", call_id, "weather", {}) for call_id in "abc"]
    after = [("user", "wait"), *(("result", call_id, "weather", call_id * 2) for call_id in "cza")]
    blocks = translated(CHAT, conversation(CHAT, [("user", "hi"), *calls, *after]), ANTHROPIC)["messages"][2][
        "content"
    ]
    told = [(block.get("tool_use_id"), block.get("content") or block["text"]) for block in blocks]
    assert told == [
        ("a", "aa"),
        ("b", NO_RESULT),
        ("c", "cc"),
        (None, "wait"),
        (None, "Result of a tool call:\nzz"),
    ]


def test_gemini_calls_without_ids_are_paired_by_name():
    steps = [
        ("call", None, "a", {}),
        ("call", None, "b", {}),
        ("result", "made-up", "b", "B"),
        ("result", None, "a", "A"),
    ]
    _, asked, *results = translated(GEMINI, conversation(GEMINI, [("user", "hi"), *steps]), CHAT)["messages"]
    answers = {result["tool_call_id"]: result["content"] for result in results}
    assert [(call["function"]["name"], answers[call["id"]]) for call in asked["tool_calls"]] == [
        ("a", "A"),
        ("b", "B"),
    ]


def test_a_gemini_response_that_leaves_out_its_calls_id_is_paired_by_name():
    steps = [("user", "hi"), ("call", "x", "a", {}), ("call", "y", "b", {}), ("result", None, "b", "B")]
    results = translated(GEMINI, conversation(GEMINI, steps), CHAT)["messages"][2:]
    assert [(result["tool_call_id"], result["content"]) for result in results] == [
        ("x", NO_RESULT),
        ("y", "B"),
    ]


def test_mistral_gets_its_ids_and_its_order_of_roles():
    steps = [
        ("user", "hi"),
        ("call", "toolu_01", "weather", {}),
        ("result", "toolu_01", "weather", "r"),
        ("user", "and?"),
    ]
    messages = translated(
        ANTHROPIC, conversation(ANTHROPIC, steps), target(CHAT, "mistral", "mistral-large-latest")
    )["messages"]
    assert [message["role"] for message in messages] == ["user", "assistant", "tool", "assistant", "user"]
    assert re.fullmatch("[a-z0-9]{9}", messages[2]["tool_call_id"])


@pytest.mark.parametrize(
    ("written", "expected"),
    [("", {}), ('{"city": "Par', {"input": '{"city": "Par'}), ("[1]", {"input": "[1]"})],
)
def test_arguments_that_are_no_object_stay_in_the_history(written, expected):
    body = conversation(CHAT, [("user", "hi"), ("call", "a", "weather", {})])
    body["messages"][1]["tool_calls"][0]["function"]["arguments"] = written
    assert translated(CHAT, body, ANTHROPIC)["messages"][1]["content"][0]["input"] == expected


def test_bedrock_is_told_of_past_calls_in_words_when_it_has_no_tools():
    steps = [("user", "hi"), ("call", "a", "weather", {}), ("result", "a", "weather", "sunny")]
    messages = translated(CHAT, conversation(CHAT, steps, tools=()), BEDROCK)["messages"]
    assert [turn["content"] for turn in messages[1:]] == [
        [{"text": "Called weather with {}"}],
        [{"text": "Result of weather:\nsunny"}],
    ]
