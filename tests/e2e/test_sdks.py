"""The official SDKs, unchanged but for their base URL."""

import pytest

from sidecar.core.record import Outcome
from sidecar.core.usage import Usage
from sidecar.demo.provider.script import (
    FAULTS_BEFORE_OUTPUT,
    FAULTS_MID_STREAM,
    Error,
    Problem,
    Reply,
    ToolCall,
)
from tests.e2e.sdks import SDKS, WEATHER, Gemini, OpenAIChat, settled

QUICK = {"circuit": {"enabled": False}, "admission": {"pacing": False}}
CITIES = ("Zürich", "東京")
ASKS = Reply(
    "Let me look. 🌦",
    [ToolCall(WEATHER.name, {"city": city}) for city in CITIES],
    thinking="Two cities, so two calls.",
    usage=Usage(input=11, cache_read=2000, output=70, reasoning=30),
)
ANSWERS = Reply("Sunny in both.", usage=Usage(input=90, cache_read=2011, output=5))

each_sdk = pytest.mark.parametrize("sdk", SDKS)
streamed_and_not = pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])


@pytest.fixture
async def sidecar(start):
    return await start(QUICK)


@pytest.fixture
def connect(sidecar):
    return lambda sdk, **options: sdk(f"{sidecar.url}/{sdk.provider}", tools=[WEATHER], **options)


@each_sdk
@streamed_and_not
async def test_a_tool_conversation_arrives_whole_and_is_metered(sidecar, provider, connect, sdk, stream):
    provider.script(ASKS, ANSWERS)
    async with connect(sdk, stream=stream) as agent:
        asked, answered = await agent.work("What is the weather?")

    assert (asked.text, answered.text) == (ASKS.text, ANSWERS.text)
    assert asked.called == [(WEATHER.name, {"city": city}) for city in CITIES]
    assert all(WEATHER.run(city) in str(provider.requests[1].json) for city in CITIES)
    assert [asked.usage, answered.usage] == [ASKS.usage, ANSWERS.usage]
    records = await settled(sidecar, 2)
    assert [(r.api, r.stream, r.usage) for r in records] == [
        (sdk.api, stream, reply.usage) for reply in (ASKS, ANSWERS)
    ]
    assert all(record.cost_usd > 0 for record in records)


@each_sdk
@streamed_and_not
async def test_no_failure_before_the_output_reaches_the_sdk(sidecar, provider, connect, sdk, stream):
    async with connect(sdk, stream=stream) as agent:
        for fault in FAULTS_BEFORE_OUTPUT:
            provider.script(fault, ASKS)
            agent.history.clear()
            turn = await agent.say("What is the weather?")

            assert (turn.text, len(turn.called), turn.usage) == (ASKS.text, 2, ASKS.usage), fault
            assert provider.requests[-1].body == provider.requests[-2].body

    records = await settled(sidecar, len(FAULTS_BEFORE_OUTPUT))
    assert {record.outcome for record in records} == {Outcome.OK}
    assert sum((record.usage for record in records), Usage()) == provider.ledger.total


@each_sdk
async def test_a_stream_that_breaks_after_output_makes_the_sdk_raise(sidecar, provider, connect, sdk):
    async with connect(sdk, stream=True) as agent:
        for fault in FAULTS_MID_STREAM:
            provider.script(fault)
            with pytest.raises(sdk.errors):
                await agent.say("Hello")

    records = await settled(sidecar, len(FAULTS_MID_STREAM))
    assert provider.received == len(records)
    assert {record.outcome for record in records} == {Outcome.BROKEN}


@each_sdk
@streamed_and_not
async def test_the_providers_own_error_reaches_the_sdk(provider, connect, sdk, stream):
    provider.script(Error(Problem.BAD_REQUEST, message="No such parameter: colour."))
    async with connect(sdk, stream=stream) as agent:
        with pytest.raises(sdk.errors, match="No such parameter: colour"):
            await agent.say("Hello")

    assert provider.received == 1


async def test_usage_that_the_client_did_not_ask_for_is_metered_and_hidden(sidecar, provider, connect):
    provider.script(ANSWERS)
    async with connect(OpenAIChat, stream=True) as agent:
        agent.include_usage = False
        turn = await agent.say("Hello")

    assert (turn.text, turn.usage) == (ANSWERS.text, None)
    assert [record.usage for record in await settled(sidecar, 1)] == [ANSWERS.usage]


async def test_openai_embeddings_are_metered(sidecar, provider, connect):
    provider.script(Error(), Reply(usage=Usage(input=9)))
    async with connect(OpenAIChat) as agent:
        answer = await agent.client.embeddings.create(model="text-embedding-3-small", input=["a", "b"])

    assert [item.embedding for item in answer.data] == [[0.25, -0.5, 0.75]] * 2
    (record,) = await settled(sidecar, 1)
    assert record.usage == Usage(input=9)
    assert record.cost_usd > 0


async def test_counting_tokens_is_free(sidecar, provider, connect):
    provider.script(Reply(usage=Usage(input=9)))
    async with connect(Gemini) as agent:
        answer = await agent.client.aio.models.count_tokens(model=agent.model, contents="Hello")

    assert answer.total_tokens == 9
    assert await settled(sidecar, 0) == []
