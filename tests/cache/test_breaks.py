"""Whether a call is a break, on scripted usage, and what it cost."""

from dataclasses import replace

import pytest

from sidecar.core.api import Api
from sidecar.core.usage import Usage
from tests.cache.agents import MARK, Agent, Said
from tests.cache.world import converse, target_for

WRITTEN = Usage(input=5, cache_write=10_000)
MISSED = Usage(input=5, cache_write=10_400)


@pytest.mark.parametrize(
    ("left", "allowed"), [(3000, 512), (10_000, 1000), (30_000, 2000), (100_000, 5000), (513, 512)]
)
@pytest.mark.parametrize("excess", [0, 1])
def test_a_break_begins_just_past_the_threshold(world, claude, rng, left, allowed, excess):
    world.call(claude, usage=Usage(input=9000, cache_read=left // 2, cache_write=left - left // 2))
    converse(claude, rng)
    shortfall = allowed + excess
    result = world.call(claude, usage=Usage(cache_read=left - shortfall, cache_write=shortfall + 9000))

    assert (result.cache_break and result.cache_break.tokens) == (shortfall if excess else None)
    assert result.report.cacheable_tokens == left


def test_the_usage_decides_however_short_the_text_is(world, session):
    agent = Agent(Api.ANTHROPIC, ["Be kind.", "It is 12:00."], history=[Said("user", "hi")])
    world.call(agent, session, Usage(input=12, cache_write=47_900))
    agent.system[1] = "It is 12:01."
    agent.history += [Said("assistant", "hello"), Said("user", "bye")]
    found = world.call(agent, session, Usage(input=12, cache_write=48_210, output=310)).cache_break

    assert (found.cause, found.where, found.tokens, found.culprit) == (
        "system",
        "system[1]",
        47_900,
        "timestamp",
    )
    assert found.cost_usd == pytest.approx(47_900 * (3.75 - 0.3) / 1e6)


def test_a_change_that_the_provider_forgave_is_no_break(world, claude, rng):
    world.call(claude, usage=WRITTEN)
    converse(claude, rng)
    claude.system[0] += "!"

    assert world.call(claude, usage=Usage(cache_read=10_000, cache_write=400)).found is None


@pytest.mark.parametrize(("prompt", "tokens"), [(1023, None), (1024, 1024)])
def test_an_automatic_cache_keeps_prompts_from_its_minimum_on(world, gpt, rng, prompt, tokens):
    world.call(gpt, usage=Usage(input=prompt))
    converse(gpt, rng)
    found = world.call(gpt, usage=Usage(input=2000)).cache_break

    assert (found and found.tokens) == tokens
    assert not found or found.cost_usd == pytest.approx(1024 * (3 - 0.3) / 1e6)


def test_a_channel_that_reports_no_caching_has_no_breaks(world, gpt, rng):
    for _ in range(3):
        result = world.call(gpt, usage=Usage(input=9000), reports_caching=False)
        assert (result.found, result.report.cacheable_tokens, result.report.advice) == (None, 0, None)
        gpt.system[0] += "!"
        converse(gpt, rng)


def test_a_server_may_leave_out_a_count_of_zero(world, gpt, rng):
    world.call(gpt, usage=Usage(input=1000, cache_read=8000))
    converse(gpt, rng)

    assert world.call(gpt, usage=Usage(input=9500), reports_caching=False).found == ("server", None)


def test_usage_summed_over_server_side_steps_is_not_compared(world, claude, rng):
    world.call(claude, usage=WRITTEN)
    converse(claude, rng)
    assert world.call(claude, usage=Usage(cache_write=90_000), multi_step=True).found is None
    converse(claude, rng)
    assert world.call(claude, usage=Usage(cache_read=11_000)).found is None
    converse(claude, rng)
    assert world.call(claude, usage=MISSED).found == ("server", None)


def test_history_that_the_provider_may_prune_is_not_a_break(world, claude, rng):
    world.call(claude, usage=WRITTEN)
    converse(claude, rng)
    body = claude.body() | {"context_management": {"edits": [{"type": "clear_tool_uses_20250919"}]}}

    assert world.call(claude, usage=Usage(cache_read=3000, cache_write=1000), body=body).found is None


@pytest.mark.parametrize("api", [Api.ANTHROPIC, Api.BEDROCK, Api.OPENAI_RESPONSES])
@pytest.mark.parametrize("sent_back", [True, False])
def test_thinking_that_the_provider_strips_is_not_a_break(world, claude, rng, api, sent_back):
    agent = replace(claude, api=api, model="")
    agent.history += [Said("assistant", "ls", "call_1", "Let me look."), Said("tool", "a b c", "call_1")]
    world.call(agent, usage=WRITTEN)
    agent.history[1] = replace(agent.history[1], thinking="Let me look." if sent_back else "")
    converse(agent, rng)

    assert world.call(agent, usage=Usage(cache_read=4000, cache_write=5000)).found is None


def test_thinking_that_the_client_drops_in_mid_turn_is(world, claude):
    claude.history += [Said("assistant", "ls", "call_1", "Let me look."), Said("tool", "a b c", "call_1")]
    world.call(claude, usage=WRITTEN)
    claude.history[1] = replace(claude.history[1], thinking="")
    claude.history += [Said("assistant", "pwd", "call_2"), Said("tool", "/", "call_2")]
    result = world.call(claude, usage=MISSED)

    assert (result.found, result.cache_break.culprit) == (("messages", "messages[1]"), "thinking_dropped")


@pytest.mark.parametrize(
    ("ttl", "idle", "cause"), [("5m", 290, "server"), ("5m", 310, "ttl"), ("1h", 3000, "server")]
)
def test_a_mark_sets_its_own_lifetime(world, claude, rng, ttl, idle, cause):
    claude.marks = False
    mark = {"cache_control": {"type": "ephemeral", "ttl": ttl}}
    world.call(claude, usage=WRITTEN, body=claude.body() | mark)
    world.now += idle
    converse(claude, rng)

    assert world.call(claude, usage=MISSED, body=claude.body() | mark).found == (cause, None)


def test_a_mark_too_far_past_the_last_cannot_find_it(world, claude, rng):
    world.call(claude)
    for _ in range(11):
        converse(claude, rng, 10)
    result = world.call(claude)

    assert (result.found, result.cache_break.culprit) == (("breakpoints", "messages[0]"), "look_back")


def test_an_edit_after_the_last_mark_does_not_hide_an_expiry(world, claude, rng):
    def marked_at_system():
        return claude.body() | {"system": [{"type": "text", "text": claude.system[0]} | MARK]}

    claude.marks = False
    world.call(claude, body=marked_at_system())
    claude.history[0] = Said("user", claude.history[0].text + "!")
    converse(claude, rng)
    world.now += 400

    assert world.call(claude, body=marked_at_system()).found == ("ttl", None)


def test_the_first_image_voids_claudes_cached_messages(world, claude, rng):
    world.call(claude)
    converse(claude, rng)
    body = claude.body()
    body["messages"][-1]["content"].insert(0, {"type": "image", "source": {"type": "url", "url": "x"}})

    assert world.call(claude, body=body).cache_break.culprit == "first_image"


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        (target_for(Api.ANTHROPIC, "claude-opus-4-1"), "model"),
        (target_for(Api.ANTHROPIC, "claude-sonnet-4-5", "reseller"), "route"),
        (target_for(Api.OPENAI_CHAT, "gpt-5"), "route"),
    ],
)
def test_a_fallback_is_blamed(world, claude, rng, target, cause):
    world.call(claude, usage=WRITTEN)
    converse(claude, rng)
    result = world.call(claude, usage=Usage(input=11_000), target=target)

    assert (result.found, result.cache_break.culprit) == ((cause, None), "fallback")


def test_another_key_is_another_route(world, claude, rng):
    world.call(claude, usage=WRITTEN, account=1)
    converse(claude, rng)

    assert world.call(claude, usage=MISSED, account=2).found == ("route", None)


def test_a_translated_call_follows_the_targets_rules_and_the_clients_paths(world, gpt, rng):
    claude = target_for(Api.ANTHROPIC, "claude-sonnet-4-5")
    world.call(gpt, usage=Usage(input=6000, cache_write=4000), target=claude)
    converse(gpt, rng)
    assert world.call(gpt, usage=Usage(input=7000, cache_read=4000), target=claude).found is None
    converse(gpt, rng)
    gpt.system[1] += "!"
    result = world.call(gpt, usage=Usage(input=8000, cache_write=4001), target=claude)

    assert (result.found, result.cache_break.tokens) == (("system", "messages[1]"), 4000)


@pytest.mark.parametrize("marks", [False, True])
def test_a_local_server_caches_unasked_on_anthropics_api(world, claude, rng, marks):
    local = target_for(Api.ANTHROPIC, "smol", "local")
    claude.marks = marks
    world.call(claude, usage=Usage(input=4000), target=local)
    converse(claude, rng)
    claude.system[0] = "!" + claude.system[0]
    result = world.call(claude, usage=Usage(input=5000, cache_read=3), target=local)

    assert (result.found, result.cache_break.tokens) == (("system", "system[0]"), 3997)


@pytest.mark.parametrize("api", [Api.ANTHROPIC, Api.OPENAI_CHAT])
def test_claude_behind_a_gateway_gets_advice_and_no_alarm(world, claude, rng, api):
    agent = replace(claude, api=api, marks=False)
    gateway = target_for(api, "claude-sonnet-4-5", "gateway")
    world.call(agent, usage=Usage(input=4000), target=gateway)
    converse(agent, rng)
    result = world.call(agent, usage=Usage(input=5000), target=gateway)

    assert result.found is None
    assert "without a cache mark" in result.report.advice


def test_a_stored_response_stands_for_the_history(world, session):
    agent = Agent(Api.OPENAI_RESPONSES, ["Be kind."], history=[Said("user", "hi")])
    first = world.call(agent, session, Usage(input=9000), response_id="resp_1")
    body = agent.body() | {"input": "and then?", "previous_response_id": "resp_1", "instructions": "Be curt."}
    second = world.call(agent, session, Usage(input=9100), body=body)

    assert (second.session, second.found) == (first.session, ("system", "instructions"))


def cost_of_a_miss(world, agent, rng, target, **metering):
    world.call(agent, usage=WRITTEN, target=target)
    converse(agent, rng)
    return world.call(agent, usage=MISSED, target=target, **metering).cache_break.cost_usd


def test_one_hour_writes_cost_more_and_a_reported_total_is_not_used(world, claude, rng):
    listed = target_for(Api.ANTHROPIC, "claude-sonnet-4-5", price=None)
    cost = cost_of_a_miss(world, claude, rng, listed, cache_write_1h=10_400, reported_cost_usd=5.0)

    assert cost == pytest.approx(10_000 * (6 - 0.3) / 1e6)


def test_an_unknown_price_stays_unknown(world, claude, rng):
    assert cost_of_a_miss(world, claude, rng, target_for(Api.ANTHROPIC, "mystery", "local", None)) is None
