"""The official SDKs, through a running sidecar, against providers of other APIs."""

from base64 import b64encode

import pytest

from sidecar.core.api import Api
from sidecar.core.usage import Usage
from sidecar.demo.provider.behaviours import always
from sidecar.demo.provider.script import Break, Error, Fault, Point, Problem, Raw, Reply, ToolCall
from sidecar.wire.gemini.signatures import FOREIGN_CALL
from sidecar.wire.translation.seals import MARK
from tests.e2e.sdks import SDKS, WEATHER, Anthropic, Gemini, OpenAIChat, OpenAIResponses
from tests.wire.translation.vendors import validate_request

MODELS = {
    Api.OPENAI_CHAT: "gpt-4o",
    Api.OPENAI_RESPONSES: "gpt-5",
    Api.ANTHROPIC: "claude-haiku-4-5",
    Api.GEMINI: "gemini-3.5-flash",
    Api.BEDROCK: "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
}
PAIRS = [(sdk, api) for sdk in SDKS for api in Api if api is not sdk.api]
THINKING = {
    OpenAIChat: {"reasoning_effort": "low"},
    OpenAIResponses: {"reasoning": {"effort": "low"}},
    Anthropic: {"thinking": {"type": "enabled", "budget_tokens": 1024}},
    Gemini: {"thinking_config": {"thinking_budget": 1024, "include_thoughts": True}},
}
IMPATIENT = {"retry": {"retries": 1, "foreground_retries": 1}, "circuit": {"enabled": False}}
PARIS, ROME = (ToolCall("get_weather", {"city": city}) for city in ("Paris", "Rome"))
FIRST, SECOND = (b64encode(text).decode() for text in (b"signed by first", b"and signed by the second"))


def route(provider, *apis):
    """The model `main` at a provider of the first API, with a fallback at one of each other."""
    providers = {f"p{n}": {"api": api, "base_url": f"{provider.url}/p{n}"} for n, api in enumerate(apis)}
    first, *others = ({"provider": f"p{n}", "model": MODELS[api]} for n, api in enumerate(apis))
    return {
        "providers": providers,
        "models": {"main": first | {"fallbacks": others}},
        **IMPATIENT,
    }


def thinking_agent(sdk, sidecar, stream):
    agent = sdk(sidecar.url, "main", stream=stream, system="Be brief.", tools=[WEATHER])
    agent.options, agent.max_tokens = THINKING[sdk], 4096
    return agent


@pytest.mark.parametrize(("sdk", "api"), PAIRS)
async def test_an_sdk_holds_a_tool_conversation_with_another_api(sdk, api, provider, start):
    sidecar = await start(route(provider, api))
    usage = Usage(input=30, cache_read=70, output=9)
    for stream in (False, True):
        provider.script(
            Reply("Looking.", [PARIS, ROME], thinking="Two cities.", signature=FIRST),
            Reply(tool_calls=[PARIS]),
            Reply("Sunny in both.", usage=usage),
        )
        async with thinking_agent(sdk, sidecar, stream) as agent:
            first, _, last = await agent.work("Weather?")
        assert (first.text, first.called) == (
            "Looking.",
            [(call.name, call.arguments) for call in (PARIS, ROME)],
        )
        assert (last.text, last.usage) == ("Sunny in both.", usage)

        sent = provider.requests[-1]
        assert (sent.api, sent.stream, sent.model) == (api, stream, MODELS[api])
        assert all(text in sent.body for text in (b"Be brief.", b"Looking.", b"It is sunny in Rome."))
        assert MARK.encode() not in sent.body
        keeps_thinking = api is Api.GEMINI or (sdk is not OpenAIChat and api is not Api.OPENAI_CHAT)
        assert (FIRST.encode() in sent.body) == keeps_thinking
        validate_request(api, _without_vendor_fields(sent.json))


def _without_vendor_fields(body):
    for message in body.get("messages", ()):
        message.pop("reasoning_content", None)
    return body


@pytest.mark.parametrize("api", [Api.ANTHROPIC, Api.OPENAI_RESPONSES])
async def test_a_chat_client_that_keeps_the_whole_message_returns_the_thinking(api, provider, start):
    sidecar = await start(route(provider, api))
    provider.script(Reply(tool_calls=[PARIS], thinking="Hm.", signature=FIRST))
    async with thinking_agent(OpenAIChat, sidecar, stream=False) as agent:
        messages = [{"role": "user", "content": "Weather?"}]
        messages.append(
            (await agent.client.chat.completions.create(model="main", messages=messages)).choices[0].message
        )
        await agent.client.chat.completions.create(model="main", messages=messages)
    assert FIRST.encode() in provider.requests[-1].body


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("sdk", "other"),
    [
        *((Anthropic, api) for api in (Api.OPENAI_RESPONSES, Api.GEMINI, Api.ANTHROPIC)),
        *((OpenAIResponses, api) for api in (Api.ANTHROPIC, Api.OPENAI_RESPONSES)),
        *((Gemini, api) for api in (Api.BEDROCK, Api.GEMINI)),
        (OpenAIChat, Api.GEMINI),
    ],
)
async def test_a_session_goes_to_another_vendor_and_back_and_each_sees_only_its_own_signatures(
    sdk, other, stream, provider, start
):
    sidecar = await start(route(provider, sdk.api, other))
    at_first, at_second = (
        Reply(tool_calls=[PARIS], thinking="Hm.", signature=mark) for mark in (FIRST, SECOND)
    )
    down = Error(Problem.QUOTA)
    provider.script(at_first, down, at_second, at_first, down, Reply("Done."))
    async with thinking_agent(sdk, sidecar, stream) as agent:
        assert (await agent.work("Weather?"))[-1].text == "Done."

    _, _, away, back, _, away_again = provider.requests
    assert [sent.path[:3] for sent in (away, back, away_again)] == ["/p1", "/p0", "/p1"]
    seen = [
        [mark.encode() in sent.body for mark in (FIRST, SECOND, MARK)] for sent in (away, back, away_again)
    ]
    assert seen == [[False, False, False], [sdk is not OpenAIChat, False, False], [False, True, False]]
    for sent in (away, back, away_again):
        assert (FOREIGN_CALL.encode() in sent.body) == (sent.api is Api.GEMINI)


@pytest.mark.parametrize(
    ("sdk", "api"),
    [
        (OpenAIChat, Api.BEDROCK),
        (OpenAIResponses, Api.GEMINI),
        (Anthropic, Api.OPENAI_CHAT),
        (Gemini, Api.ANTHROPIC),
    ],
)
async def test_a_break_is_retried_before_output_and_raised_after_it(sdk, api, provider, start):
    sidecar = await start(route(provider, api))
    async with sdk(sidecar.url, "main", stream=True) as agent:
        provider.script(Reply(fault=Fault(Break.ERROR, Point.AFTER_PREAMBLE)), Reply("Whole."))
        assert (await agent.say("hi")).text == "Whole."
        for kind in (Break.ERROR, Break.END, Break.RESET):
            provider.script(Reply(fault=Fault(kind, Point.MID_OUTPUT)))
            with pytest.raises(sdk.errors):
                await agent.say("hi")
        provider.script(Error(Problem.BAD_REQUEST, message="No such voice."))
        with pytest.raises(sdk.errors, match="No such voice"):
            await agent.say("hi")


async def test_an_error_inside_a_200_is_an_error_to_a_client_that_does_not_stream(provider, start):
    sidecar = await start(route(provider, Api.OPENAI_CHAT))
    provider.behaviour = always(Raw([b'{"error": {"message": "No GPUs.", "code": 503}}'], "application/json"))
    async with Anthropic(sidecar.url, "main") as agent:
        with pytest.raises(Anthropic.errors):
            await agent.say("hi")


async def test_the_record_lists_what_was_dropped_and_a_refusal_names_its_field(provider, start):
    sidecar = await start(route(provider, Api.ANTHROPIC))
    body = {"model": "main", "messages": [{"role": "user", "content": "hi"}]}
    await sidecar.post("/v1/chat/completions", body | {"seed": 1, "user": "u"})
    assert (await sidecar.record())["dropped"] == ["seed", "user"]
    refused = await sidecar.post("/v1/chat/completions", body | {"n": 2})
    assert (refused.refusal, len(provider.requests)) == ((400, "untranslatable"), 1)
    assert "`n`" in refused.json["error"]["message"]


async def test_tokens_are_counted_by_a_custom_provider_or_estimated_if_it_cannot(provider, start):
    sidecar = await start(route(provider, Api.GEMINI))
    provider.script(Raw([b'{"totalTokens": 77}'], "application/json"), Error(status=404))
    async with Anthropic(sidecar.url, "main") as agent:
        asked = {"model": "main", "messages": [{"role": "user", "content": "word " * 80}]}
        counts = [(await agent.client.messages.count_tokens(**asked)).input_tokens for _ in range(2)]
    assert counts == [77, 104]


async def test_the_wait_that_gemini_asks_for_in_its_body_reaches_another_apis_client(provider, start):
    sidecar = await start(route(provider, Api.GEMINI) | {"retry": {"retries": 0}})
    provider.script(Error(Problem.RATE_LIMIT, retry_after=48))
    async with OpenAIResponses(sidecar.url, "main") as agent:
        with pytest.raises(OpenAIResponses.errors) as caught:
            await agent.say("hi")
    assert (caught.value.status_code, caught.value.response.headers["retry-after"]) == (429, "48")


async def test_a_configured_temperature_is_kept_from_the_version_that_anthropics_sdk_asks_for(
    provider, start
):
    config = route(provider, Api.ANTHROPIC)
    config["models"]["main"]["temperature"] = 0.2
    sidecar = await start(config)
    async with Anthropic(sidecar.url, "main") as agent:
        await agent.say("hi")
    assert "temperature" not in provider.requests[-1].json
    assert (await sidecar.record())["dropped"] == ["temperature"]
