"""Which call continues which. A cache that never hits makes every wrong link an alarm."""

from copy import deepcopy
from dataclasses import replace

import pytest

from sidecar.core.api import Api
from sidecar.core.caller import Caller
from sidecar.core.usage import Usage
from tests.cache.agents import MODELS, Agent, Said
from tests.cache.world import converse, prose, request_of

COLD = Usage(input=5, cache_write=20_000)


def run(world, agent, session, rng, turns=4):
    for _ in range(turns):
        world.call(agent, session, COLD)
        converse(agent, rng)
    return world.call(agent, session, COLD)


def test_a_first_line_that_changes_on_every_call_is_caught(world, agent, session, rng):
    static, results = agent.system[0], []
    for second in range(4):
        agent.system[0] = f"Time: 2027-01-04T10:00:0{second}Z\n{static}"
        results.append(world.call(agent, session))
        converse(agent, rng)

    assert [result.found for result in results] == [None] + [("system", agent.system_place(0))] * 3
    assert {result.cache_break.culprit for result in results[1:]} == {"timestamp"}
    assert len({result.session for result in results}) == 1


def test_a_first_message_that_changes_on_every_call_is_caught(world, agent, session, rng):
    task, results = agent.history[0].text, []
    for number in range(4):
        agent.history[0] = Said("user", f"Step {number}. {task}")
        results.append(world.call(agent, session, COLD))
        converse(agent, rng)

    assert [result.found for result in results] == [None] + [("messages", agent.message_place(0))] * 3
    assert len({result.session for result in results}) == 1


@pytest.mark.parametrize("at", range(9))
def test_any_message_that_is_rewritten_is_placed(world, gpt, session, rng, at):
    before = run(world, gpt, session, rng)
    gpt.history[at] = replace(gpt.history[at], text="[cleared]")
    converse(gpt, rng)
    result = world.call(gpt, session, COLD)

    assert (result.session, result.found) == (before.session, ("messages", gpt.message_place(at)))


def test_a_sliding_window_is_a_break(world, claude, session, rng):
    run(world, claude, session, rng)
    del claude.history[:2]
    converse(claude, rng)
    result = world.call(claude, session, COLD)

    assert (result.found, result.cache_break.culprit) == (("messages", "messages[0]"), "message_removed")


def summary(agent):
    return replace(agent, system=["Summarise."], history=[*agent.history, Said("user", "Now, please.")])


HARMLESS = {
    "retry": lambda agent: agent,
    "rewind": lambda agent: replace(agent, history=agent.history[:-2]),
    "branch at the end": lambda agent: replace(
        agent, history=[*agent.history[:-1], Said("user", "Or this?")]
    ),
    "early branch": lambda agent: replace(agent, history=[*agent.history[:2], Said("user", "Or this?")]),
    "sub-agent": lambda agent: replace(agent, history=[Said("user", "Find the tests.")]),
    "title": lambda agent: replace(agent, system=["Name it."], tools=[], model=MODELS[agent.api][1]),
    "summary": summary,
    "compaction": lambda agent: replace(agent, history=[Said("user", "So far: much.")]),
    "compaction with a tail": lambda agent: replace(
        agent, history=[Said("user", "So far."), *agent.history[3:]]
    ),
}


@pytest.mark.parametrize("other", HARMLESS)
def test_calls_that_continue_nothing_are_no_breaks_and_hide_none(world, claude, session, rng, other):
    before = run(world, claude, session, rng)
    assert world.call(HARMLESS[other](claude), session, COLD).found is None

    converse(claude, rng)
    claude.system[1] += " Be brief."
    result = world.call(claude, session, COLD)
    assert (result.session, result.found) == (before.session, ("system", "system[1]"))


def test_summaries_that_recur_do_not_continue_each_other(world, claude, session, rng):
    for _ in range(3):
        run(world, claude, session, rng, turns=1)
        assert world.call(summary(claude), session, COLD).found is None


def test_an_expiry_is_found_after_a_fork(world, claude, session, rng):
    world.call(claude, session)
    converse(claude, rng)
    world.call(replace(claude, history=[*claude.history[:-1], Said("user", "Suggest a reply.")]), session)
    world.now += 600

    assert world.call(claude, session).found == ("ttl", None)


def test_a_call_that_is_still_running_is_not_continued(world, claude, session, rng):
    first = world.start(claude, session)
    converse(claude, rng)
    second = world.start(claude, session)

    assert [first(COLD).found, second(COLD).found] == [None, None]


@pytest.mark.parametrize("same_opening", [True, False])
def test_many_conversations_that_share_a_prompt_stay_apart(world, claude, rng, same_opening):
    agents = [deepcopy(claude) for _ in range(40)]
    if not same_opening:
        for number, agent in enumerate(agents):
            agent.history = [Said("user", f"Task {number}")]
    sessions = [set() for _ in agents]
    for turn in range(4):
        for number, agent in enumerate(agents):
            result = world.call(agent)
            assert result.found is None
            sessions[number].add(result.session)
            reply = prose(rng, 700) if same_opening and turn == 0 else "Go on."
            agent.history += [Said("assistant", "Done."), Said("user", reply)]

    assert {len(seen) for seen in sessions} == {1}
    assert len(set.union(*sessions)) == len(agents)


def test_a_small_conversation_keeps_its_session(world, agent):
    agent = Agent(agent.api, ["Be brief."], history=[Said("user", "hi")])
    sessions = set()
    for turn in range(5):
        agent.as_lists = turn % 2 == 0
        sessions.add(world.call(agent).session)
        agent.history += [Said("assistant", "ok"), Said("user", "more")]

    assert len(sessions) == 1


def test_a_failed_first_call_keeps_its_session_and_shares_it_with_no_other(world):
    def asking(question):
        return Agent(
            Api.OPENAI_CHAT,
            [],
            history=[Said("user", "2+2?"), Said("assistant", "4"), Said("user", question)],
        )

    failed = world.cache.begin(request_of(Api.OPENAI_CHAT, asking("3+3?").body()), Caller(), world.settings)
    assert failed.finish(None, None) == (None, None)

    assert world.call(asking("3+3?")).session == failed.session
    assert world.call(asking("5+5?")).session != failed.session


@pytest.mark.parametrize("at", [0, 1, 2])
def test_an_edit_is_not_confused_with_a_longer_conversation_that_ends_alike(world, claude, at):
    def scripted(task, turns):
        agent = replace(claude, history=[Said("user", task)])
        for turn in range(turns):
            last = world.call(agent, usage=COLD)
            agent.history += [Said("assistant", f"Answer {turn}."), Said("user", f"Question {turn}?")]
        return agent, last

    scripted("Fix the parser.", 6)
    agent, before = scripted("Write the manual.", 3)
    agent.history[at] = replace(agent.history[at], text="Something else.")
    result = world.call(agent, usage=COLD)

    assert (result.session, result.found) == (before.session, ("messages", f"messages[{at}]"))


def test_a_branch_is_no_edit_of_a_branch_that_was_abandoned(world, claude, rng):
    world.call(
        replace(claude, history=[*claude.history, Said("assistant", "Yes?"), Said("user", "No.")]), "s", COLD
    )
    claude.history += [Said("assistant", "Yes?"), Said("user", "Go on.")]
    run(world, claude, "s", rng)
    claude.history[4:] = [Said("user", "Or this?")]

    assert world.call(claude, "s", COLD).found is None
