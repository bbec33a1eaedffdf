"""Remembering the beginnings of arrays saves work, and changes no result."""

import json
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sidecar.cache.blocks import Digester
from sidecar.cache.draft import Draft
from sidecar.cache.fingerprint import take_fingerprint
from sidecar.core.api import Api
from sidecar.core.bounded import Weighed
from sidecar.wire import arrays, members
from sidecar.wire.prompt_content import SECTIONS
from sidecar.wire.prompt_formats import FORMATS
from tests.cache.agents import MARK, Said
from tests.cache.generator import generate
from tests.cache.world import converse, request_of

LAYOUTS = [{"separators": (",", ":")}, {}, {"indent": "\t", "separators": (" \r\n, ", " : ")}]
ITEMS = [
    *({"role": role, "content": "a ]}, b"} for role in ("system", "user", "assistant")),
    {"role": "user", "content": [{"type": "text", "text": "a ]}, b"} | MARK]},
    {"role": "developer", "tools": [{"name": "a"}, {"name": "b"}]},
    {"functionDeclarations": [{"name": "a"}, {"name": "b"}]},
    *({"type": "reasoning"}, {}, [], [[1]], 1, 12, 12.5, "", None, "\ud83d"),
]
DAMAGE = [b"", b" ", b"\f", b",", b"]", b"}", b'"', b"0", b".5", b'],"tools":[{}', b'],"tools":0,"x":[0']

steps = st.tuples(
    st.integers(0, 12),  # how many items stay
    st.lists(st.sampled_from(ITEMS[:4]) | st.sampled_from(ITEMS), max_size=6),
    st.none() | st.tuples(st.floats(0, 1), st.integers(0, 1), st.sampled_from(DAMAGE)),
)


@pytest.fixture(autouse=True)
def fresh_memory(monkeypatch):
    monkeypatch.setattr(arrays, "_stretches", Weighed(arrays.MAX_BYTES))


def reading(api, body, digester, large):
    with patch.object(members, "LARGE_BODY", large):
        request = request_of(api, body)
        draft = Draft(request, FORMATS[api], digester)
    blocks = [
        (draft.place(section, position), bytes(raw))
        for section in SECTIONS
        for position, raw in enumerate(draft.prompt.blocks(section))
    ]
    return {name: bytes(raw) for name, raw in request.fields.items()}, blocks, take_fingerprint(draft)


@settings(max_examples=150)
@given(layout=st.sampled_from(LAYOUTS), history=st.lists(steps, min_size=2, max_size=6))
@patch.multiple(arrays, LANDMARKS=[8, 20, 50, 120, 300], SAMPLE=4)
def test_a_request_reads_the_same_whatever_came_before(layout, history):
    digester, items = Digester(), []
    for kept, added, damage in history:
        items = items[:kept] + added
        for api, name in [
            *((api, "messages") for api in (Api.OPENAI_CHAT, Api.ANTHROPIC)),
            *((Api.OPENAI_RESPONSES, "input"), (Api.GEMINI, "contents")),
        ]:
            body = json.dumps({"model": "m", name: items, "n": 1, "tools": items[:5]}, **layout).encode()
            if damage:
                at = int(damage[0] * len(body))
                body = body[:at] + damage[2] + body[at + damage[1] :]
            assert reading(api, body, digester, large=0) == reading(
                api, body, Digester(), large=len(body) + 1
            )


def test_generated_conversations_are_judged_the_same(monkeypatch):
    tallies = []
    for large in (0, 2**30):
        monkeypatch.setattr(members, "LARGE_BODY", large)
        tallies.append(generate(seed=3, breaks=60))

    assert tallies[0] == tallies[1]


def test_only_the_end_of_a_growing_conversation_is_parsed(world, agent, rng, monkeypatch):
    parsed, split = [], arrays._split
    monkeypatch.setattr(arrays, "_split", lambda view: parsed.append(len(view)) or split(view))
    for _ in range(40):
        converse(agent, rng)
    for turn in range(30):
        parsed.clear()
        world.call(agent)
        assert sum(parsed) < 20_000 if turn else sum(parsed) > 100_000
        converse(agent, rng)


def test_what_is_remembered_is_bounded_and_holds_no_text(world, gpt, rng):
    arrays._stretches.limit = 10_000
    for number in range(12):
        gpt.history = [Said("user", f"swordfish {number}")]
        for _ in range(20):
            converse(gpt, rng)
        world.call(gpt)

    assert 5000 < arrays._stretches.weight <= 10_000
    assert "swordfish" not in repr(vars(arrays._stretches))
