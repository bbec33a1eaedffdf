"""Culprits, fixes, excerpts and advice."""

import json
from pathlib import Path

import msgspec
import pytest

from sidecar.cache import fixes
from sidecar.core.api import Api
from sidecar.core.record import BreakCause, Excerpt
from sidecar.core.usage import Usage
from tests.cache.agents import MARK, Agent, Said
from tests.cache.world import World, a_tool, converse, prose

MANUAL = (Path(__file__).parents[2] / "docs" / "cache-breaks.md").read_text()


def break_with(world, agent, rng, before, after):
    static = agent.system[1]
    for text in (before, after):
        agent.system[1] = f"{static[:900]} {text} {static[900:]}"
        result = world.call(agent)
        converse(agent, rng)
    return result.cache_break


@pytest.mark.parametrize(
    ("before", "after", "culprit"),
    [
        ("2027-01-04", "2027-01-05", "timestamp"),
        ("at 9:59", "at 10:00", "timestamp"),
        ("January 9, 2027", "January 10, 2027", "timestamp"),
        ("t=1798761600", "t=1798761605", "timestamp"),
        ("0b9c6f4e-51d2-4c0a-9f13-7a8e2d41c5b7", "e3a17d02-8bc4-47f9-a6d5-10c9fb372e84", "random_id"),
        ("req_8fKq2LmZx0", "req_Tn4bW7yPc1", "random_id"),
        ("9 files", "10 files", "number"),
        ('{"user": "ann", "plan": "pro"}', '{"plan": "pro", "user": "ann"}', "key_order"),
        ("Be kind.", "Be curt.", None),
        ("On 2027-01-04, be kind.", "On 2027-01-04, be brief.", None),
    ],
)
def test_the_culprit_is_named_without_the_text(world, claude, rng, before, after, culprit):
    found = break_with(world, claude, rng, before, after)

    assert (found.culprit, found.excerpt) == (culprit, None)
    assert "system[1]" in found.fix
    assert after not in found.fix


@pytest.mark.parametrize("culprit", ["tool_added", "tool_removed", "key_order"])
def test_changes_to_tools_are_told_apart(world, agent, rng, culprit):
    world.call(agent)
    converse(agent, rng)
    if culprit == "tool_added":
        agent.tools.insert(2, a_tool(rng, "new"))
    elif culprit == "tool_removed":
        del agent.tools[2]
    else:
        agent.tools[2]["parameters"] = dict(reversed(agent.tools[2]["parameters"].items()))
    result = world.call(agent)

    assert (result.found, result.cache_break.culprit) == (("tools", agent.tool_place(2)), culprit)


def test_an_excerpt_shows_the_difference_with_some_context(agent, rng):
    left, right = "é" * 50, "ü" * 50
    found = break_with(World(excerpts=True), agent, rng, f"{left}Monday{right}", f"{left}Friday{right}")

    assert found.excerpt == Excerpt(f"{left[:40]}Monday{right[:37]}", f"{left[:40]}Friday{right[:37]}")


def test_a_repeated_prefix_without_marks_gets_advice(world, claude, rng):
    claude.marks = False
    first = world.call(claude)
    converse(claude, rng)
    second = world.call(claude)

    assert first.report.advice is None
    assert (second.found, second.report.advice) == (None, fixes.NO_MARKS)
    assert second.report.cacheable_tokens == first.usage.prompt


def test_so_do_single_calls_that_share_a_system_prompt(world, claude, rng):
    claude.marks = False
    world.call(claude)
    claude.history = [Said("user", prose(rng, 50))]
    result = world.call(claude)

    assert result.report.advice == fixes.NO_MARKS
    assert 0.9 * result.usage.prompt < result.report.cacheable_tokens < result.usage.prompt


def test_single_calls_that_a_timestamp_keeps_from_sharing_get_advice(world, gpt, rng):
    static = gpt.system[0]
    for minute in (10, 11):
        gpt.system[0], gpt.history = f"It is 9:{minute}. {static}", [Said("user", prose(rng, 50))]
        result = world.call(gpt)

    assert (result.found, result.report.advice) == (None, fixes.VARYING_NUMBERS)


def test_history_after_the_last_mark_gets_advice(world, claude, rng):
    claude.marks = False
    for _ in range(2):
        result = world.call(
            claude, body=claude.body() | {"system": [{"type": "text", "text": claude.system[0]} | MARK]}
        )
        converse(claude, rng)

    assert (result.found, result.report.advice) == (None, fixes.MARKS_TOO_EARLY)


def test_a_healthy_agent_reads_what_it_could_and_gets_no_advice(world, agent, rng):
    for _ in range(3):
        result = world.call(agent)
        converse(agent, rng)

    assert result.report.advice is None
    assert 0.97 * result.report.cacheable_tokens < result.usage.cache_read <= result.report.cacheable_tokens


def test_the_manual_lists_every_cause_and_culprit():
    assert [name for name in [*BreakCause, *fixes.BY_CULPRIT] if f"`{name}`" not in MANUAL] == []


def test_the_manuals_example_is_what_the_tracker_says(world):
    agent = Agent(Api.ANTHROPIC, ["Be kind.", "It is 12:00."], history=[Said("user", "hi")])
    world.call(agent, usage=Usage(cache_write=47_900))
    agent.system[1] = "It is 12:01."
    agent.history += [Said("assistant", "hello"), Said("user", "bye")]
    found = world.call(agent, usage=Usage(cache_write=48_210)).cache_break

    assert json.loads(MANUAL.split("```json")[1].split("```")[0]) == msgspec.to_builtins(found)
