import asyncio
import json
import random
from dataclasses import replace

import pytest

from sidecar.core.api import Api
from sidecar.core.usage import Usage
from sidecar.demo.provider.behaviours import always
from sidecar.demo.provider.caching import ProviderCaches
from sidecar.demo.provider.script import Error, Problem, Reply
from tests.cache.agents import Said
from tests.cache.world import an_agent, converse, prose
from tests.e2e.sdks import SDKS, WEATHER
from tests.harness import CHAT, MESSAGES

PATHS = {
    Api.OPENAI_CHAT: CHAT,
    Api.OPENAI_RESPONSES: "/openai/v1/responses",
    Api.ANTHROPIC: MESSAGES,
    Api.GEMINI: "/google/v1beta/models/gemini-2.5-pro:streamGenerateContent?alt=sse",
}


@pytest.fixture
def rng():
    return random.Random(3)


@pytest.fixture(autouse=True)
def real_caching(provider):
    provider.usage_for = ProviderCaches().usage_for


async def send(sidecar, agent, path=None, **options):
    body = agent.body() | ({} if agent.api is Api.GEMINI else {"stream": True})
    response = await sidecar.post(path or PATHS[agent.api], body, **options)
    assert response.status == 200
    return response


def causes(records):
    return [(found := record["cache_break"]) and (found["cause"], found["where"]) for record in records]


@pytest.mark.parametrize("api", PATHS)
async def test_a_break_shows_in_the_record_the_metrics_and_the_events(start, rng, api):
    sidecar, agent = await start(), an_agent(api, rng)
    static = agent.system[1]
    async with sidecar.events() as seen:
        for minute in (10, 10, 11, 11):
            agent.system[1] = f"The time is 9:{minute}. {static}"
            await send(sidecar, agent)
            converse(agent, rng)
        await sidecar.until(lambda: sum(event["type"] == "finished" for event in seen) == 4)
    records = await sidecar.records(4)
    found = records[2]["cache_break"]

    assert causes(records) == [None, None, ("system", agent.system_place(1)), None]
    assert found["culprit"] == "timestamp"
    assert 0 < found["cost_usd"] < records[2]["cost_usd"]
    assert "The time is" not in json.dumps([records, seen])
    assert len({record["session"] for record in records}) == 1
    assert [event["cache_break"] for event in seen if event["type"] == "cache_break"] == [found]
    assert await sidecar.metric("sidecar_cache_breaks_total", cause="system") == 1
    assert await sidecar.metric("sidecar_cache_break_cost_usd_total") == pytest.approx(found["cost_usd"])


@pytest.mark.parametrize("sdk", SDKS)
async def test_ordinary_turns_of_the_real_sdks_raise_no_alarm(start, rng, sdk):
    sidecar = await start({"cache": {"repair": ["breakpoints"]}})
    url, system = f"{sidecar.url}/{sdk.provider}", prose(rng, 6000)
    async with sdk(url, sdk.model, stream=True, system=system, tools=[WEATHER]) as agent:
        for _ in range(3):
            await agent.say(prose(rng, 900))
    records = await sidecar.records(3)

    assert causes(records) == [None] * 3
    assert records[2]["usage"]["cache_read"] > 7000
    assert len({record["session"] for record in records}) == 1


async def test_claude_codes_side_calls_and_billing_header_raise_no_alarm(start, rng):
    sidecar, agent = await start(), an_agent(Api.ANTHROPIC, rng)
    headers = {"x-claude-code-session-id": "abc"}
    for turn in range(3):
        agent.billing_header, agent.as_lists = f"{turn}f3a", turn % 2 == 0
        await send(sidecar, agent, headers=headers)
        await send(sidecar, replace(agent, system=["Name this."], tools=[], marks=False), headers=headers)
        converse(agent, rng)

    assert causes(await sidecar.records(6)) == [None] * 6


async def test_a_translated_call_is_placed_in_the_clients_request(start, rng):
    sidecar = await start({"cache": {"excerpts": True}})
    agent = an_agent(Api.OPENAI_CHAT, rng, model="anthropic/claude-sonnet-4-5")
    for turn in range(3):
        if turn == 2:
            agent.history[1] = Said("assistant", "I forget.")
        await send(sidecar, agent, "/v1/chat/completions")
        converse(agent, rng)
    records = await sidecar.records(3)

    assert causes(records) == [None, None, ("messages", "messages[3]")]
    assert records[2]["cache_break"]["excerpt"]["after"] == "I forget."


async def test_a_fallback_is_a_break_of_the_route(start, provider, rng):
    fallbacks = [{"provider": "openai", "model": "gpt-5"}]
    sidecar = await start(
        {"models": {"main": {"provider": "anthropic", "model": "claude-sonnet-4-5", "fallbacks": fallbacks}}}
    )
    agent = an_agent(Api.ANTHROPIC, rng)
    provider.script(Reply(), Error(Problem.QUOTA), Reply(usage=Usage(input=5000, output=5)))
    for _ in range(2):
        await send(sidecar, agent)
        converse(agent, rng)

    assert causes(await sidecar.records(2)) == [None, ("route", None)]


async def input_cost(start, provider, repairs, calls, write_delay=0, delay=0):
    """Return what eight calls' input cost, and what the repairs say that they saved."""
    provider.usage_for = ProviderCaches(write_delay=write_delay).usage_for
    provider.behaviour = always(Reply(delay=delay))
    price = {"input": 3, "output": 0, "cache_read": 0.3, "cache_write": 3.75}
    models = {
        "claude": {"provider": "anthropic", "model": "claude-sonnet-4-5", "price": price},
        "gpt": {"provider": "openai", "model": "gpt-5", "price": price},
    }
    sidecar = await start({"models": models, "cache": {"repair": repairs}})
    await calls(sidecar, random.Random(5))
    records = await sidecar.records(8)
    return sum(r["cost_usd"] for r in records), sum(r["cache"]["saved_usd"] or 0 for r in records)


@pytest.mark.parametrize("api", [Api.ANTHROPIC, Api.OPENAI_CHAT])
async def test_fan_out_halves_the_cost_of_eight_sub_agents(start, provider, api, record_property):
    async def calls(sidecar, rng):
        parent = an_agent(api, rng)
        agents = [replace(parent, history=[Said("user", prose(rng, 60))]) for _ in range(8)]
        await asyncio.gather(*(send(sidecar, agent) for agent in agents))

    # Unheld, all eight arrive before any answer starts, however slow this machine is.
    before, _ = await input_cost(start, provider, [], calls, write_delay=60)
    after, saved = await input_cost(start, provider, ["fan_out"], calls, write_delay=0.15, delay=0.2)

    record_property("share", after / before)
    assert after < before / 2
    assert saved == pytest.approx(before - after)


@pytest.mark.parametrize("api", [Api.ANTHROPIC, Api.OPENAI_CHAT])
async def test_tool_order_halves_the_cost_of_an_agent_that_shuffles(start, provider, api, record_property):
    async def calls(sidecar, rng):
        agent = an_agent(api, rng)
        for _ in range(8):
            rng.shuffle(agent.tools)
            await send(sidecar, agent)
            converse(agent, rng, 200)

    before, _ = await input_cost(start, provider, [], calls)
    after, saved = await input_cost(start, provider, ["tool_order"], calls)

    record_property("share", after / before)
    assert after < before / 2
    assert saved == pytest.approx(before - after)
