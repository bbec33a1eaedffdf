"""The fake provider is what other tests are measured by, so it is checked against the vendors' own code."""

import asyncio
import json
import ssl
import time

import aiohttp
import pytest
import trustme
from anthropic.types import Message, RawMessageStreamEvent
from botocore.eventstream import EventStreamBuffer
from google.genai.types import GenerateContentResponse
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from sidecar.core.usage import Usage
from sidecar.demo.provider.behaviours import always, by_model, flaky, outage, rate_limited
from sidecar.demo.provider.script import Break, Error, Fault, Hold, Point, Problem, Raw, Reply, ToolCall
from sidecar.demo.provider.server import FakeProvider

CHAT, RESPONSES, MESSAGES = "/v1/chat/completions", "/x/responses", "/v1/messages"
GEMINI, GEMINI_STREAM = "/v1beta/models/m:generateContent", "/v1beta/models/m:streamGenerateContent"
USAGE = Usage(input=10, cache_read=20, cache_write=30, output=40, reasoning=5)
EVERYTHING = Reply("Voilà", [ToolCall("read", {"path": "a"}), ToolCall("list")], "Let me see.", usage=USAGE)


@pytest.fixture
def post(provider, http):
    return lambda path=CHAT, **body: http.post(provider.url + path, json={"model": "m", **body})


@pytest.fixture
def statuses(post):
    async def statuses(count, **body):
        return [(await post(**body)).status for _ in range(count)]

    return statuses


async def payloads(response):
    lines = (await response.text()).splitlines()
    return [json.loads(line.removeprefix("data:")) for line in lines if line.startswith("data: {")]


@pytest.mark.parametrize(
    ("path", "stream", "sdk_type"),
    [
        (CHAT, False, ChatCompletion),
        (CHAT, True, ChatCompletionChunk),
        (RESPONSES, False, Response),
        (RESPONSES, True, ResponseStreamEvent),
        (MESSAGES, False, Message),
        (MESSAGES, True, RawMessageStreamEvent),
        (GEMINI, False, GenerateContentResponse),
        (GEMINI_STREAM, True, GenerateContentResponse),
    ],
    ids=lambda value: value if isinstance(value, str | bool) else "",
)
async def test_answers_validate_against_the_sdks_types(provider, post, path, stream, sdk_type):
    provider.script(EVERYTHING)
    response = await post(path, stream=stream, stream_options={"include_usage": True})
    documents = await payloads(response) if stream else [await response.json()]

    adapter = TypeAdapter(sdk_type)
    assert [adapter.validate_python(document) for document in documents if document != {"type": "ping"}]
    assert (provider.ledger.total.prompt, provider.ledger.total.output) == (60, 40)


async def test_botocore_reads_the_frames(provider, post):
    provider.script(Reply("ab", events=2, fault=Fault(Break.ERROR, Point.AFTER_OUTPUT, Problem.RATE_LIMIT)))
    frames = EventStreamBuffer()
    frames.add_data(await (await post("/model/arn%3Aa%2Fb/converse-stream")).read())

    assert [frame.headers.get(":event-type") or frame.headers[":exception-type"] for frame in frames] == [
        "messageStart", "contentBlockDelta", "contentBlockDelta", "contentBlockStop", "throttlingException",
    ]  # fmt: skip
    assert provider.requests[0].model == "arn:a/b"


async def test_a_chat_stream_reports_usage_only_when_asked(provider, post):
    assert b"usage" not in await (await post(stream=True)).read()
    assert provider.ledger.total == Usage()


async def test_the_ledger_holds_what_a_broken_answer_had_reported(provider, post):
    provider.script(Reply(usage=USAGE, fault=Fault(Break.RESET)))
    with pytest.raises(aiohttp.ClientError):
        await (await post(MESSAGES, stream=True)).read()

    assert provider.ledger.by_model == {"m": Usage(10, 20, 30, output=1)}
    assert provider.hang_ups == 0


async def test_usage_for_decides_the_prompts_counts(provider, post):
    provider.usage_for = lambda api, model, body, headers: Usage(cache_read=body["n"])
    provider.script(Reply("12345678"))
    await (await post(n=7)).read()

    assert provider.ledger.total == Usage(cache_read=7, output=2)


async def test_it_pings_while_held_and_notices_a_caller_leaving(provider, post):
    hold = Hold(Point.MID_OUTPUT)
    provider.behaviour = always(Reply(hold=hold, ping_every=0.001))
    leaver, stayer = await asyncio.gather(post(stream=True), post(stream=True))
    await leaver.content.readuntil(b": keep-alive")
    leaver.close()
    await provider.until(lambda: provider.in_flight == 1)
    hold.release()

    assert (await stayer.read()).endswith(b"[DONE]\n\n")
    assert (provider.peak_in_flight, provider.hang_ups) == (2, 1)


async def test_raw_bytes_go_out_as_given(provider, post):
    provider.script(Raw([b"a\xc3", b"\xa9"], "text/plain", 418, headers={"x-tea": "green"}))
    response = await post()

    assert (response.status, response.headers["x-tea"], await response.text()) == (418, "green", "aé")


async def test_the_answer_to_head_has_no_body(provider):
    reader, writer = await asyncio.open_connection("127.0.0.1", provider.port)
    writer.write(b"HEAD /api/hello HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n")
    head, _, body = (await reader.read()).partition(b"\r\n\r\n")
    writer.close()

    assert head.startswith(b"HTTP/1.1 200")
    assert body == b""


async def test_a_body_that_is_not_json_is_a_bad_request(provider, http):
    assert (await http.post(provider.url + MESSAGES, data=b"\xff{")).status == 400


async def test_it_serves_tls_and_keeps_only_the_last_requests(http):
    authority = trustme.CA()
    server, client = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.issue_cert("127.0.0.1").configure_cert(server)
    authority.configure_trust(client)
    async with FakeProvider(tls=server, keep=2) as provider:
        for path in "abc":
            await http.get(f"{provider.url}/{path}", ssl=client)

    assert [request.path for request in provider.requests] == ["/b", "/c"]


async def test_a_seed_repeats_its_failures(provider, statuses):
    runs = []
    for _ in range(2):
        provider.behaviour = flaky(0.5, [Error()], seed=3)
        runs.append(await statuses(12))

    assert runs[0] == runs[1]
    assert set(runs[0]) == {200, 500}


async def test_an_outage_has_a_start_and_an_end(provider, post):
    await post()
    request, behaviour, now = provider.requests[0], outage(10, after=20), time.monotonic()
    down = []
    for second in range(5, 100, 10):
        request.at = now + second
        if isinstance(behaviour(request), Error):
            down.append(second)

    assert down == [25]


async def test_a_rate_limit_refuses_and_says_when_to_return(provider, post, statuses):
    provider.behaviour = by_model({"m": rate_limited(2, per=7200)})
    assert await statuses(3) == [200, 200, 429]
    assert await statuses(1, model="other") == [200]

    headers = (await post()).headers
    assert headers["x-ratelimit-remaining-requests"] == "0"
    assert int(headers["retry-after"]) == pytest.approx(3600, rel=0.05)
