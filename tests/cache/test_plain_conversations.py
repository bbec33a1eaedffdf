"""Conversations whose texts are short or repeat themselves, on a cache that never hits."""

from dataclasses import replace

import pytest

from sidecar.core.api import Api
from sidecar.core.usage import Usage
from tests.cache.agents import Agent, Said
from tests.cache.world import World, a_tool, prose

COLD = Usage(input=5, cache_write=20_000)
GO_ON = [Said("assistant", "ok"), Said("user", "continue")]


@pytest.fixture
def plain(rng):
    tools = [a_tool(rng, name) for name in "abc"]
    return Agent(Api.ANTHROPIC, ["Be kind."], tools, [Said("user", "hi")])


def nag(world, agent, session, turns):
    for _ in range(turns):
        world.call(agent, session, COLD)
        agent.history += GO_ON
    return world.call(agent, session, COLD)


@pytest.mark.parametrize(
    ("change", "found"),
    [
        (lambda agent: replace(agent, system=["It is 10:01."]), ("system", "system[0]")),
        (lambda agent: replace(agent, tools=agent.tools[::-1]), ("tool_order", "tools[0]")),
        (lambda agent: replace(agent, tools=agent.tools[:2]), ("tools", "tools[2]")),
        (lambda agent: replace(agent, system=["It is another app."]), None),
        (lambda agent: replace(agent, tools=[agent.tools[0] | {"name": "other"}]), None),
        (lambda agent: replace(agent, model="claude-opus-4-1"), None),
    ],
)
def test_a_first_call_is_known_again_with_other_tools_or_a_later_time(world, plain, change, found):
    plain.system = ["It is 10:00."]
    first, second = (world.call(agent, usage=COLD) for agent in (plain, change(plain)))

    assert (second.found, second.session == first.session) == (found, found is not None)


def test_numbered_agents_with_one_task_stay_apart(world, plain):
    calls = [world.call(replace(plain, system=[f"You are agent {n}."]), usage=COLD) for n in (1, 2)]

    assert calls[0].session != calls[1].session


def test_a_sessions_only_message_may_be_rewritten(world, plain):
    world.call(plain, "named", COLD)
    plain.history = [Said("user", "hello"), *GO_ON]

    assert world.call(plain, "named", COLD).found == ("messages", "messages[0]")


def test_of_two_changes_to_a_short_prompt_the_first_is_named(world, plain, session):
    nag(world, plain, session, 1)
    plain.system, plain.history = ["Be curt."], plain.history + GO_ON
    plain.tools[1]["description"] = "Other."

    assert world.call(plain, session, COLD).found == ("tools", "tools[1]")


def test_an_edit_among_equal_messages_is_no_insertion(world, plain, session):
    nag(world, plain, session, 3)
    plain.history[2] = Said("user", "stop")
    plain.history += GO_ON
    result = world.call(plain, session, COLD)

    assert (result.found, result.cache_break.culprit) == (("messages", "messages[2]"), None)


@pytest.mark.parametrize("at", range(1, 4))
def test_a_history_that_came_whole_may_be_edited_without_growing(world, plain, session, at):
    plain.history = [Said(("user", "assistant")[number % 2], f"Line {number}") for number in range(5)]
    world.call(plain, session, COLD)
    plain.history[at] = replace(plain.history[at], text="Other")

    assert world.call(plain, session, COLD).found == ("messages", f"messages[{at}]")


def test_documents_that_get_the_same_request_are_not_one_conversation(world, plain):
    first, second = (
        world.call(replace(plain, history=[Said("user", document), *GO_ON]), usage=COLD) for document in "AB"
    )

    assert (second.found, second.session == first.session) == (None, False)


@pytest.mark.parametrize("other", [{"tools": []}, {"model": "claude-opus-4-1"}])
def test_another_agent_that_ends_alike_is_no_edit(world, plain, other):
    before = nag(world, plain, None, 2)
    result = world.call(replace(plain, history=[Said("user", "hey"), *GO_ON * 2], **other), usage=COLD)

    assert (result.found, result.session == before.session) == (None, False)


def test_a_branch_that_repeats_a_phrase_is_no_edit(world, plain, session, rng):
    plain.history = [Said("user", prose(rng, 900))]
    nag(world, plain, session, 4)
    plain.history[2:] = [Said("user", "Or this?"), *GO_ON]

    assert world.call(plain, session, COLD).found is None


def test_another_prompt_with_another_task_is_another_agent(world, plain, session, rng):
    plain.system = [prose(rng, 500)]
    nag(world, plain, session, 2)
    other = replace(plain, system=[prose(rng, 500)], history=[Said("user", "hey"), *GO_ON * 2])

    assert world.call(other, session, COLD).found is None


def test_a_summary_of_one_long_message_is_a_compaction(world, plain, session):
    nag(world, plain, session, 1)
    plain.history[0] = Said("user", "So far: much.")

    assert world.call(plain, session, Usage(cache_write=3000)).found is None


def test_an_edited_opening_finds_its_own_conversation_among_alike_ones(world, plain):
    def asking(task):
        return replace(plain, history=[Said("user", f"{task}. " + "Mind the house rules. " * 9)])

    nag(world, asking("Fix the parser"), None, 1)
    sessions = [world.call(asking(task), usage=COLD).session for task in ("Sweep", "Paint", "Cook")]
    edited = asking("Paint")
    edited.history = [Said("user", edited.history[0].text + "Now!"), *GO_ON]
    result = world.call(edited, usage=COLD)

    assert (result.session, result.found) == (sessions[1], ("messages", "messages[0]"))


def test_calls_that_open_alike_get_one_cache_key(gpt):
    world = World(repair=["cache_key"])
    other = replace(gpt, history=[Said("user", "hi")])
    keys = [world.call(agent).sent["prompt_cache_key"] for agent in (gpt, gpt, other)]

    assert keys[0] == keys[1] != keys[2]


def test_a_first_call_that_is_sent_again_keeps_its_tools_in_order(plain):
    world = World(repair=["tool_order"])
    shuffled = replace(plain, tools=plain.tools[::-1])
    sent = [world.call(agent).sent["tools"] for agent in (plain, shuffled, shuffled)]

    assert sent[0] == sent[1] == sent[2]
