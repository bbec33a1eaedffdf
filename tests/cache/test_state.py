"""What the tracker holds, and what it survives."""

import gc
import json
import os
import sys
import tracemalloc
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from yarl import URL

from sidecar.cache import blocks, history, sessions
from sidecar.core.api import Api
from sidecar.core.bounded import Weighed
from sidecar.core.caller import Caller
from sidecar.core.usage import Metering, Usage
from sidecar.wire.endpoints import endpoint_for
from sidecar.wire.parsing import read_request
from sidecar.wire.readers import reader_for
from tests.cache.agents import MODELS, Said
from tests.cache.world import World, converse, prose, request_of, target_for

EVERYTHING = {"excerpts": True, "repair": ["tool_order", "breakpoints", "cache_key", "fan_out"]}
NAMES = [
    *("messages", "input", "contents", "system", "instructions", "systemInstruction", "tools", "toolConfig"),
    *(
        "role",
        "content",
        "parts",
        "text",
        "type",
        "cache_control",
        "cachePoint",
        "ttl",
        "output",
        "tool_calls",
    ),
    *(
        "functionDeclarations",
        "thought",
        "previous_response_id",
        "prompt_cache_options",
        "thinking",
        "\ud83d",
    ),
]
LEAVES = [None, True, 0, 1e308, float("nan"), "", "user", "assistant", "system", "reasoning", "1h", "\ud83d"]
values = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NAMES), inner, max_size=3),
    max_leaves=8,
)
bodies = st.dictionaries(st.sampled_from(NAMES[:8]) | st.sampled_from(NAMES), values, min_size=1, max_size=4)


def a_miss(world, api, body, session=None):
    """Run a call through every step. Return its break and what was sent."""
    target = target_for(api, MODELS[api][0])
    turn = world.cache.begin(request_of(api, body), Caller(session=session), world.settings)
    sent = turn.request_for(target).body
    turn.leader(target)
    turn.answering()
    turn.let_go_of_request()
    return turn.finish(target, Metering(usage=Usage(cache_write=9000), reports_caching=True))[0], sent


@settings(max_examples=60)
@given(bodies, bodies)
def test_json_of_any_shape_is_sent_on_as_json(first, changes):
    for api in Api:
        world = World(**EVERYTHING)
        for session in (None, "named"):
            for body in (first, first | changes):
                assert json.loads(a_miss(world, api, body, session)[1]).keys() >= body.keys()


@pytest.mark.parametrize("depth", range(200, 1000, 45))
def test_deep_nesting_is_survived(depth):
    nested = b'[{"content":' * (depth // 2) + b"1" + b"}]" * (depth // 2)
    body = b'{"tools":[%s,{}],"messages":%s,"input":%s,"contents":%s}' % ((nested,) * 4)
    for api in Api:
        world = World(**EVERYTHING)
        if request_of(api, body).fields:
            assert [a_miss(world, api, body, "named")[0] for _ in range(2)] == [None, None]


def test_half_a_surrogate_pair_hides_nothing(claude, rng):
    world = World(excerpts=True)
    claude.history += [Said("assistant", "cat", "call_1"), Said("tool", "cut off \ud83d", "call_1")]
    world.call(claude)
    converse(claude, rng)
    assert world.call(claude).found is None
    claude.history[3] = Said("assistant", "\ud83d")
    converse(claude, rng)
    result = world.call(claude)

    assert (result.found, result.cache_break.excerpt.after) == (("messages", "messages[3]"), "?")


def test_an_unreadable_body_is_not_followed(world):
    assert world.cache.begin(request_of(Api.ANTHROPIC, b"{oops"), Caller(), world.settings) is None


@pytest.mark.parametrize("name", ["messages", "tools"])
def test_a_prompt_of_countless_blocks_is_read_but_not_followed(world, name):
    request = request_of(Api.ANTHROPIC, {"model": "m", name: [{}] * 20_000})

    assert request.model == "m"
    assert world.cache.begin(request, Caller(), world.settings) is None


def texts_in(root):
    seen, stack = set(), [root]
    while stack:
        item = stack.pop()
        if id(item) not in seen and not callable(item):
            seen.add(id(item))
            stack += gc.get_referents(item) + list(item if isinstance(item, dict) else ())
            if isinstance(item, str | bytes):
                yield item.encode() if isinstance(item, str) else item


@pytest.mark.parametrize("excerpts", [False, True])
def test_text_is_kept_only_for_excerpts(claude, rng, excerpts):
    world = World(**EVERYTHING | {"excerpts": excerpts})
    claude.system[0] += " swordfish"
    claude.history[0] = Said("user", "swordfish")
    for _ in range(2):
        world.call(claude)
        converse(claude, rng)

    assert any(b"swordfish" in text for text in texts_in(world.cache)) == excerpts


@pytest.mark.parametrize("tokens", [4000, 20_000])
def test_a_running_stream_does_not_hold_its_prompt(agent, rng, tokens):
    converse(agent, rng, tokens)
    world = World(repair=EVERYTHING["repair"])
    body = json.dumps(agent.body()).encode()
    free = sys.getrefcount(body)
    turn = world.cache.begin(request_of(agent.api, body), Caller(), world.settings)
    turn.leader(target_for(agent.api, agent.model))
    assert sys.getrefcount(body) > free

    turn.let_go_of_request()
    assert sys.getrefcount(body) == free


def test_memory_stays_flat(monkeypatch, gpt, rng):
    for module, name, limit in [
        (blocks, "MAX_KNOWN", 50),
        (history, "MAX_BYTES", 50_000),
        (history, "MAX_TEXT_BYTES", 50_000),
        (sessions, "MAX_CONVERSATIONS", 20),
        (sessions, "MAX_TRACES", 60),
    ]:
        monkeypatch.setattr(module, name, limit)
    world, sizes = World(excerpts=True), []
    tracemalloc.start()
    for _ in range(3):
        for _ in range(80):
            agent = replace(gpt, system=[], tools=[], history=[Said("user", prose(rng, 50))])
            for _ in range(2):
                a_miss(world, agent.api, agent.body())
                converse(agent, rng, 50)
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()

    assert sizes[2] - sizes[1] < 20_000


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 12))))
def test_a_weighed_table_keeps_the_newest_entries_that_fit(entries):
    table = Weighed(10)
    for key, weight in entries:
        table.put(key, weight, weight)
        assert table.get(key) == (weight if weight <= 10 else None)
        assert table.weight == sum(table.get(key) or 0 for key in range(6)) <= 10


@pytest.mark.skipif("SIDECAR_RECORDINGS" not in os.environ, reason="needs recorded exchanges")
@pytest.mark.parametrize("api", [Api.OPENAI_CHAT, Api.OPENAI_RESPONSES, Api.ANTHROPIC, Api.GEMINI])
def test_recorded_conversations_raise_no_alarm(api):
    worlds, continued = defaultdict(World), 0
    for line in (Path(os.environ["SIDECAR_RECORDINGS"]) / f"{api}.jsonl").read_bytes().splitlines():
        exchange = json.loads(line)
        if not exchange["usage"]:
            continue
        world, response = worlds[exchange["source"].partition("#")[0]], exchange["response"]
        endpoint = endpoint_for("POST", URL(exchange["request"]["url"]).raw_path, api)
        request = read_request(endpoint, "", exchange["request"]["body"].encode())
        reader = reader_for(api, response["headers"].get("content-type", ""))
        reader.feed(response["body"].encode())
        reader.finish()
        turn = world.cache.begin(request, Caller(), world.settings)
        if turn is None:
            continue
        continued += bool(world.cache.reviewer.history.calls(turn.session))
        found, _ = turn.finish(target_for(api, request.model or "", exchange["provider"]), reader.metering())
        assert found is None, exchange["id"]
    assert continued
