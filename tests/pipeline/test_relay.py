import asyncio
import gzip
import json
import sys
import zlib

import brotli
import pytest

from sidecar.core.usage import Usage
from sidecar.demo.provider.script import GREETING, Break, Error, Fault, Hold, Point, Problem, Raw, Reply
from tests.harness import CHAT, MESSAGES, prompt

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ASKING = prompt(stream=True, stream_options={"include_usage": True})
USAGE = {"prompt_tokens": 30, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 20}}
COUNTS = {"input": 10, "cache_read": 20, "cache_write": 0, "output": 7, "reasoning": 0}
COMPRESSORS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstd.compress}


def event(value, end="\r\n\r\n"):
    return f"data: {json.dumps(value, ensure_ascii=False)}{end}".encode()


def said(text, finish=None):
    return event({"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": finish}]})


ENDING = said("", "stop") + event({"choices": [], "usage": USAGE}) + b"data: [DONE]\r\n\r\n"
STREAM = said("é🙂") + ENDING


async def test_a_stream_cut_at_every_byte_arrives_the_same_and_is_metered(start, provider):
    sidecar = await start()
    provider.script(Raw([bytes([byte]) for byte in STREAM], pace=0.0005))
    assert (await sidecar.post(CHAT, ASKING)).body == STREAM
    assert (await sidecar.record())["usage"] == COUNTS


async def test_request_bytes_and_headers_pass_both_ways(start, provider):
    sidecar = await start()
    body = b'{ "z":1.50,\n"model" : "claude-sonnet-4-6","messages":[{"content":"\\u00e9","role":"user"}]}'
    sent = {
        "anthropic-beta": "a,b",
        "anthropic-version": "2023-06-01",
        "x-codex-turn-state": "s",
        "cookie": "a=1",
    }
    returned = {"request-id": "req_1", "retry-after": "3", "x-codex-turn-state": "t", "set-cookie": "b=2"}
    provider.script(Reply(headers=returned))
    ours = {"x-sidecar-agent": "me", "connection": "x-hop", "x-hop": "1"}
    unset = ["Accept", "Accept-Encoding", "User-Agent", "Content-Type"]
    response = await sidecar.post(
        f"{MESSAGES}?beta=true", data=body, headers=sent | ours, skip_auto_headers=unset
    )

    (request,) = provider.requests
    assert request.body == body
    received = {name.lower(): value for name, value in request.headers.items()}
    assert received.pop("host") and received.pop("content-length") == str(len(body))  # noqa: PT018
    assert received == {**sent, "x-api-key": "sidecars-anthropic-key"}
    assert {name: response.headers[name] for name in returned} == returned
    record = await sidecar.record()
    assert response.headers["x-sidecar-call-id"] == record["id"]
    assert response.headers["x-sidecar-route"] == "anthropic/claude-sonnet-4-6"
    assert record["attempts"][0]["request_id"] == "req_1"


async def test_a_huge_event_and_a_huge_request_pass(start, provider):
    sidecar = await start()
    stream = said("x" * 2_000_000) + ENDING
    provider.script(Raw([stream[at : at + 4096] for at in range(0, len(stream), 4096)]))
    body = json.dumps({**ASKING, **prompt("y" * 30_000_000)}).encode()
    assert (await sidecar.post(data=body)).body == stream
    assert provider.requests[0].body == body
    assert sidecar.status.held_bytes == 0


@pytest.mark.parametrize("encoding", COMPRESSORS)
async def test_compressed_bodies_are_metered_and_labelled_truly(start, provider, encoding):
    sidecar, compress = await start(), COMPRESSORS[encoding]
    stream = said("z" * 3_000_000) + ENDING
    provider.script(Raw([compress(stream)], headers={"content-encoding": encoding}))
    body = compress(json.dumps(ASKING).encode())
    response = await sidecar.post(data=body, headers={"content-encoding": encoding})
    assert (response.body, response.headers.get("content-encoding")) == (stream, None)
    assert provider.requests[0].headers["content-encoding"] == encoding
    assert int(provider.requests[0].headers["content-length"]) == len(body)
    record = await sidecar.record()
    assert (record["model"], record["usage"]) == ("gpt-5", COUNTS)


async def test_a_compressed_request_that_must_change_goes_plain(start, provider):
    sidecar = await start()
    body = gzip.compress(json.dumps(prompt(stream=True)).encode())
    await sidecar.post(data=body, headers={"content-encoding": "gzip"})
    assert "content-encoding" not in provider.requests[0].headers
    assert provider.requests[0].json["stream_options"] == {"include_usage": True}


@pytest.mark.parametrize("encoding", COMPRESSORS)
async def test_the_size_limit_applies_to_the_decoded_body(start, provider, encoding):
    sidecar = await start({"limits": {"max_body_mb": 1}})
    body = COMPRESSORS[encoding](b" " * 5_000_000)
    response = await sidecar.post(data=body, headers={"content-encoding": encoding})
    assert response.refusal == (413, "too_large")
    assert (provider.received, sidecar.status.held_bytes) == (0, 0)


@pytest.mark.parametrize("body", [b"not json", b"[" * 100_000, b"", b'{"model": 7, "messages": 3}'], ids=len)
async def test_a_body_that_cannot_be_read_still_goes_to_its_provider(start, provider, body):
    sidecar = await start()
    provider.script(Raw([b'{"error": "no"}'], "application/json", status=400))
    response = await sidecar.post(data=body)
    assert (response.status, response.body, provider.requests[0].body) == (400, b'{"error": "no"}', body)


async def test_usage_is_asked_for_and_hidden_from_a_client_that_did_not_ask(start, provider):
    sidecar = await start()
    provider.script(Reply(usage=Usage(input=5, output=3)))
    response = await sidecar.post(CHAT, prompt(stream=True))
    assert b"prompt_tokens" not in response.body
    assert (await sidecar.record())["usage"]["output"] == 3


async def test_a_provider_that_rejects_the_usage_option_is_asked_only_once(start, provider):
    sidecar = await start({"retry": {"retries": 0}})
    rejection = Error(Problem.BAD_REQUEST, message="Unrecognized request argument: stream_options")
    provider.behaviour = lambda request: rejection if "stream_options" in request.json else Reply()
    for _ in range(2):
        assert (await sidecar.post(CHAT, prompt(stream=True))).status == 200
    assert ["stream_options" in request.json for request in provider.requests] == [True, False, False]


async def test_output_reaches_the_client_while_the_stream_is_open(start, provider, http):
    sidecar, hold = await start(), Hold(Point.MID_OUTPUT)
    provider.script(Reply(hold=hold))
    async with http.post(sidecar.url + CHAT, json=ASKING) as response:
        await response.content.readuntil(GREETING[:4].encode())
        assert sidecar.status.held_bytes == 0
        hold.release()
        assert (await response.read()).endswith(b"[DONE]\n\n")


async def test_a_slow_reader_slows_the_provider_and_is_no_stall(start, provider, http):
    sidecar = await start({"timeouts": {"idle": 0.2}})
    chunks = [said("x" * 100_000)] * 600 + [ENDING]
    provider.script(Raw(chunks))
    async with http.post(sidecar.url + CHAT, json=ASKING) as response:
        await asyncio.sleep(0.6)
        assert provider.in_flight == 1
        assert await response.read() == b"".join(chunks)
    assert (await sidecar.record())["outcome"] == "ok"


async def test_pings_pass_but_do_not_keep_a_silent_stream_alive(start, provider):
    sidecar = await start({"timeouts": {"idle": 0.3}})
    provider.script(Reply(fault=Fault(Break.HANG), ping_every=0.03))
    async with sidecar.events() as events:
        response = await sidecar.post(MESSAGES, prompt(model="claude-sonnet-4-6", stream=True))
    assert response.body.count(b"event: ping") > 3
    assert b"event: error" in response.body
    record = await sidecar.record()
    assert (record["outcome"], record["attempts"][0]["result"]) == ("broken", "timeout")
    assert [event["type"] for event in events][:2] == ["admitted", "stalled"]
    assert await sidecar.metric("sidecar_stalls_total") == 1


async def test_a_preamble_is_let_go_after_the_hold_and_then_never_repeated(start, provider, http):
    sidecar, hold = await start({"stream": {"hold": 0.05}}), Hold(Point.AFTER_PREAMBLE)
    provider.script(Reply(hold=hold, fault=Fault(Break.RESET, Point.AFTER_PREAMBLE)))
    async with http.post(sidecar.url + MESSAGES, json=prompt(model="m", stream=True)) as response:
        await response.content.readuntil(b"message_start")
        hold.release()
        assert b"event: error" in await response.read()
    assert provider.received == 1


async def test_a_break_after_the_last_event_is_harmless(start, provider):
    sidecar = await start()
    provider.script(Raw([said("hi"), ENDING], pace=0.01, then=Break.RESET))
    assert (await sidecar.post(CHAT, ASKING)).body == said("hi") + ENDING
    assert (await sidecar.record())["outcome"] == "ok"


async def test_a_client_that_hangs_up_at_the_last_event_has_not_cancelled(start, provider, http):
    sidecar = await start()
    provider.script(Raw([STREAM], then=Break.HANG))
    async with http.post(sidecar.url + CHAT, json=ASKING) as response:
        await response.content.readuntil(b"[DONE]")
    record = await sidecar.record()
    assert (record["outcome"], record["usage"]) == ("ok", COUNTS)


async def test_other_paths_stream_through_unmetered(start, provider, http):
    sidecar = await start({"admission": {"max_in_flight": 1}})
    provider.script(Raw([b"\x00first"], "application/octet-stream", then=Break.HANG), Raw([], status=204))
    async with http.get(f"{sidecar.url}/openai/v1/files/1/content") as download:
        assert await download.content.readexactly(6) == b"\x00first"
        assert (await sidecar.request("DELETE", "/openai/v1/files/1")).status == 204
        assert (await sidecar.request("HEAD", "/anthropic/api/hello")).status == 200
        assert (await sidecar.post()).status == 200
    assert len((await sidecar.get("/calls")).json["data"]) == 1


async def test_a_broken_download_is_visibly_broken(start, provider):
    sidecar = await start()
    provider.script(Raw([b"half", b" of it"], "text/plain", pace=0.02, then=Break.RESET))
    with pytest.raises(Exception, match="not completed"):
        await sidecar.get("/openai/v1/files/1/content")


async def test_other_paths_are_repeated_only_if_that_is_safe(start, provider):
    sidecar = await start()
    provider.script(Error(Problem.SERVER))
    assert (await sidecar.get("/openai/v1/files")).status == 200
    provider.script(Error(Problem.SERVER))
    assert (await sidecar.post("/openai/v1/batches")).status == 500
    assert provider.received == 3
