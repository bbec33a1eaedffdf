import json
from copy import deepcopy
from dataclasses import replace

import pytest

from sidecar.config.schema import CacheSettings
from sidecar.core.api import Api
from sidecar.core.caller import Caller
from sidecar.core.usage import Metering, Usage
from tests.cache.agents import EXPLICIT, MARK, POINT, Said
from tests.cache.world import World, a_tool, an_agent, converse, prose, request_of, target_for

ALL = ("tool_order", "breakpoints", "cache_key", "fan_out")


def shuffling(world, agent, rng, session):
    results = []
    for _ in range(8):
        results.append(world.call(agent, session))
        converse(agent, rng, 200)
        agent.tools = agent.tools[1:] + agent.tools[:1]
    return results


def test_tool_order_halves_the_cost_and_knows_what_it_saved(agent, rng, session):
    plain = shuffling(World(), deepcopy(agent), deepcopy(rng), session)
    repaired = shuffling(World(repair=["tool_order"]), agent, rng, session)
    before, after = (sum(result.cost for result in results) for results in (plain, repaired))

    assert after < before / 2
    assert [result.found for result in repaired] == [None] * 8
    assert [result.report.repairs for result in repaired] == [()] + [("tool_order",)] * 7
    # The rotation comes round to an order that the provider still has, which the estimate cannot know.
    assert sum(r.report.saved_usd for r in repaired[1:6]) == pytest.approx(
        sum(r.cost for r in plain[1:6]) - sum(r.cost for r in repaired[1:6])
    )


def test_a_new_tool_goes_last_and_is_placed_where_the_client_put_it(agent, rng):
    world, agent.tools_in_input = World(repair=["tool_order"]), True
    world.call(agent)
    converse(agent, rng)
    new = a_tool(rng, "new")
    expected = replace(agent, tools=[*agent.tools, new]).body()
    agent.tools = [new, *reversed(agent.tools)]
    result = world.call(agent)

    assert result.sent == expected
    assert result.found == ("tools", agent.tool_place(0))


@pytest.mark.parametrize("api", EXPLICIT)
def test_a_mark_after_the_tools_stays_after_them(api, rng):
    def marked(body):
        if api is Api.BEDROCK:
            body["toolConfig"]["tools"].append(POINT)
        else:
            body["tools"][-1] |= MARK
        return body

    world, agent = World(repair=["tool_order"]), an_agent(api, rng)
    first = world.call(agent, "s", body=marked(agent.body()))
    agent.tools.reverse()

    assert world.call(agent, "s", body=marked(agent.body())).sent == first.sent


@pytest.mark.parametrize("api", EXPLICIT)
def test_breakpoints_cache_an_agent_that_sets_none(api, rng):
    world, agent = World(repair=["breakpoints"]), an_agent(api, rng, marks=False)
    first = world.call(agent)
    converse(agent, rng)
    agent.history[-1:-1] = [Said("user", f"Note {number}.") for number in range(30)]
    second = world.call(agent)

    assert second.usage.cache_read == first.usage.cache_write > 3000
    assert (second.found, second.report.advice, second.report.repairs) == (None, None, ("breakpoints",))
    assert first.report.saved_usd < 0
    assert second.report.saved_usd == pytest.approx(second.usage.prompt * 3 / 1e6 - second.cost)


def repaired(api, body, target, repairs=ALL, **caller):
    request = request_of(api, body)
    sent = World().cache.begin(request, Caller(**caller), CacheSettings(repair=repairs)).request_for(target)
    return None if sent is request else json.loads(sent.body)


def test_a_string_becomes_a_marked_block_and_nothing_else_changes():
    body = {"system": "Be kind.", "messages": [{"role": "user", "content": "hi"}], "top_k": 3}

    assert repaired(Api.ANTHROPIC, body, target_for(Api.ANTHROPIC, "claude-sonnet-4-5")) == {
        "system": [{"type": "text", "text": "Be kind."} | MARK],
        "messages": [{"role": "user", "content": [{"type": "text", "text": "hi"} | MARK]}],
        "top_k": 3,
    }


@pytest.mark.parametrize("content", ["", " ", [], [{"type": "thinking", "thinking": "hm", "signature": "x"}]])
def test_no_mark_goes_where_it_would_be_refused(content):
    body = {"messages": [{"role": "assistant", "content": content}]}

    assert repaired(Api.ANTHROPIC, body, target_for(Api.ANTHROPIC, "claude-sonnet-4-5")) is None


def test_the_clients_own_choices_are_left_alone(claude, gpt):
    assert repaired(claude.api, claude.body(), target_for(claude.api, claude.model)) is None
    assert (
        repaired(gpt.api, gpt.body() | {"prompt_cache_key": "mine"}, target_for(gpt.api, gpt.model)) is None
    )


def test_nothing_is_added_that_the_target_may_refuse(gpt, rng):
    llama = an_agent(Api.BEDROCK, rng, marks=False)

    assert repaired(llama.api, llama.body(), target_for(llama.api, "meta.llama3-70b")) is None
    assert repaired(gpt.api, gpt.body(), target_for(gpt.api, "mistral-large", "mistral")) is None


def test_the_cache_key_is_one_for_each_owner_and_hides_its_name(gpt):
    def key(**caller):
        return repaired(gpt.api, gpt.body(), target_for(gpt.api, gpt.model), **caller)["prompt_cache_key"]

    assert key(session="ann") == key(session="helper", owner="ann") != key(session="bob")
    assert "ann" not in key(session="ann")


class Siblings:
    def __init__(self, agent, rng):
        self.agent, self.rng = agent, rng
        self.world = World(repair=["fan_out"])
        self.target = target_for(agent.api, agent.model)

    def begin(self, body=None, **changes):
        agent = replace(self.agent, history=[Said("user", prose(self.rng, 30))], **changes)
        request = request_of(agent.api, body or agent.body(), agent.model)
        turn = self.world.cache.begin(request, Caller(), self.world.settings)
        return turn, turn.leader(self.target)


async def test_calls_wait_for_the_one_that_writes_their_prefix(agent, rng):
    siblings = Siblings(agent, rng)
    (first, leads), (second, waits) = siblings.begin(), siblings.begin()
    assert leads is None
    assert not waits.done()
    assert siblings.begin(system=[prose(rng, 3000)], tools=[])[1] is None

    first.answering()
    assert waits.done()
    assert [siblings.begin()[1], siblings.begin()[1]] == [None, None]
    _, report = second.finish(siblings.target, Metering(usage=Usage(input=30, cache_read=3000)))
    assert report.repairs == ("fan_out",)
    assert report.saved_usd == pytest.approx(3000 * ((3.75 if agent.api in EXPLICIT else 3) - 0.3) / 1e6)

    siblings.world.now += 301
    assert [siblings.begin()[1] is None for _ in range(2)] == [True, False]


async def test_a_leader_that_fails_frees_the_others_and_warms_nothing(claude, rng):
    siblings = Siblings(claude, rng)
    (first, _), (_, waits) = siblings.begin(), siblings.begin()
    first.finish(None, None)

    assert waits.done()
    assert [siblings.begin()[1] is None for _ in range(2)] == [True, False]


@pytest.mark.parametrize("changes", [{"marks": False}, {"system": ["Be brief."], "tools": []}])
async def test_no_call_waits_for_what_will_not_be_cached(claude, rng, changes):
    siblings = Siblings(claude, rng)

    assert [siblings.begin(**changes)[1] for _ in range(2)] == [None, None]


async def test_a_document_at_the_start_of_one_message_is_a_prefix_too(claude, rng):
    siblings, document = Siblings(claude, rng), MARK | {"type": "text", "text": prose(rng, 3000)}
    bodies = [
        {"messages": [{"role": "user", "content": [document, {"type": "text", "text": q}]}]} for q in "ab"
    ]

    assert [siblings.begin(body)[1] is None for body in bodies] == [True, False]
