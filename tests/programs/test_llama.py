"""The official SDKs, through the sidecar, to a real model server."""

import itertools
from dataclasses import replace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from sidecar.core.record import BreakCause
from sidecar.core.usage import Usage
from sidecar.demo.agents import prose
from tests.e2e.sdks import SDKS, WEATHER, Anthropic, OpenAIChat, OpenAIResponses, settled
from tests.programs.llama import MODEL, llama
from tests.programs.phoenix import phoenix
from tests.programs.process import eventually
from tests.programs.prometheus import prometheus

pytestmark = [pytest.mark.programs, pytest.mark.timeout(400)]

NATIVE = (OpenAIChat, OpenAIResponses, Anthropic)
QUESTION = "What is the weather in Oslo?"
PLACES = {
    OpenAIChat: {"system": "messages[0]", "tools": "tools[1]", "messages": "messages[3]"},
    OpenAIResponses: {"system": "instructions", "tools": "tools[1]", "messages": "input[2]"},
    Anthropic: {"system": "system", "tools": "tools[1]", "messages": "messages[2]"},
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with llama(tmp_path_factory.mktemp("llama")) as url:
        yield url


@pytest.fixture
def config(server):
    """A provider for each of the server's APIs, named after it."""
    return {"providers": {f"llama-{sdk.api}": {"api": sdk.api, "base_url": f"{server}/v1"} for sdk in NATIVE}}


def direct(sidecar, sdk, **options):
    return sdk(f"{sidecar.url}/llama-{sdk.api}", MODEL, **options)


async def ask_for_the_weather(agent):
    agent.max_tokens = 64
    asked, answered = await agent.work(QUESTION)
    assert asked.called == [(WEATHER.name, {"city": "Oslo"})]
    assert "sunny in Oslo" in answered.text
    return asked, answered


async def servers_own_counts(http, server):
    """The prompt tokens that it computed, so not the cached ones, and the tokens that it generated."""
    families = text_string_to_metric_families(await (await http.get(f"{server}/metrics")).text())
    values = {sample.name: sample.value for family in families for sample in family.samples}
    return values["llamacpp:prompt_tokens_total"], values["llamacpp:tokens_predicted_total"]


@pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])
@pytest.mark.parametrize("target", NATIVE)
@pytest.mark.parametrize("sdk", SDKS)
async def test_every_sdk_uses_tools_on_every_api(start, config, sdk, target, stream):
    sidecar = await start(
        {**config, "models": {"small": {"provider": f"llama-{target.api}", "model": MODEL}}}
    )
    async with sdk(sidecar.url, "small", stream=stream, tools=[WEATHER]) as agent:
        asked, answered = await ask_for_the_weather(agent)

    assert [record.usage for record in await settled(sidecar, 2)] == [asked.usage, answered.usage]
    assert answered.usage.cache_read >= asked.usage.prompt


async def test_prometheus_scrapes_the_tokens_that_the_server_counted(start, config, server, http, tmp_path):
    sidecar = await start(config)
    computed_before, generated_before = await servers_own_counts(http, server)
    seen = Usage()
    for sdk, stream in itertools.product(NATIVE, (True, False)):
        async with direct(sidecar, sdk, stream=stream, tools=[WEATHER]) as agent:
            seen = sum((turn.usage for turn in await ask_for_the_weather(agent)), seen)
    computed, generated = await servers_own_counts(http, server)

    async def tokens_match():
        series = await scraper.query("sum by (kind) (sidecar_tokens_total) > 0")
        assert {labels["kind"]: value for labels, value in series} == {
            "input": computed - computed_before,
            "output": generated - generated_before,
            "cache_read": seen.cache_read,
        }

    with prometheus(tmp_path, {"sidecar": [sidecar.ops_url]}) as scraper:
        await eventually(tokens_match)


async def test_an_otlp_receiver_shows_the_call_in_the_clients_trace(start, config, http, tmp_path):
    trace, parent = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"

    async def spans():
        found = (await (await http.get(f"{receiver}/v1/projects/default/spans")).json())["data"]
        assert len(found) >= 2
        return found

    with phoenix(tmp_path) as receiver:
        sidecar = await start(config, env={"OTEL_EXPORTER_OTLP_ENDPOINT": receiver})
        async with direct(
            sidecar, Anthropic, stream=True, headers={"traceparent": f"00-{trace}-{parent}-01"}
        ) as agent:
            agent.max_tokens = 8
            turn = await agent.say(QUESTION)
        shown = await eventually(spans)

    (call,) = (span for span in shown if span["parent_id"] == parent)
    assert call["name"] == f"chat {MODEL}"
    assert call["attributes"]["gen_ai.usage.input_tokens"] == turn.usage.prompt
    assert call["attributes"]["gen_ai.usage.output_tokens"] == turn.usage.output
    assert {span["context"]["trace_id"] for span in shown} == {trace}
    assert {span["parent_id"] for span in shown if span is not call} == {call["context"]["span_id"]}


@pytest.mark.parametrize("sdk", NATIVE)
async def test_each_edit_is_found_and_placed_and_healthy_turns_are_quiet(start, config, sdk):
    sidecar = await start(config)
    tools = [WEATHER, replace(WEATHER, name="get_forecast")]

    async def break_after(text):
        await agent.say(text)
        found = (await settled(sidecar, len(agent.history) // 2))[-1].cache_break
        return found and (found.cause, found.where)

    async with direct(sidecar, sdk, stream=True, system=prose(100, "system"), tools=tools) as agent:
        agent.max_tokens = 4
        for text in (prose(50, "first"), prose(750, "second"), "Go on."):
            assert await break_after(text) is None

        agent.history[2]["content"] = "Edited. " + agent.history[2]["content"]
        assert await break_after("Go on.") == (BreakCause.MESSAGES, PLACES[sdk]["messages"])
        assert await break_after("Go on.") is None

        agent.system = "Edited. " + agent.system
        assert await break_after("Go on.") == (BreakCause.SYSTEM, PLACES[sdk]["system"])

        agent.tools[1] = replace(tools[1], description="Edited.")
        assert await break_after("Go on.") == (BreakCause.TOOLS, PLACES[sdk]["tools"])
        assert await break_after("Go on.") is None
