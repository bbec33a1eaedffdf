import asyncio

import pytest

from sidecar.core.events import Stalled
from sidecar.core.usage import Usage
from sidecar.demo.provider.script import Raw, Reply
from sidecar.server import control
from tests.harness import CHAT, MESSAGES, prompt

BY_NAME = "/v1/chat/completions"


async def raw_exchange(sidecar, request):
    reader, writer = await asyncio.open_connection("127.0.0.1", sidecar.url.rpartition(":")[2])
    writer.write(request)
    answer = await reader.read()
    writer.close()
    return answer


@pytest.mark.parametrize(
    ("path", "options", "refusal"),
    [
        ("/nobody/v1/chat/completions", {}, (404, "unknown_route")),
        ("/v1/files", {}, (404, "unknown_route")),
        ("/metrics", {}, (404, "unknown_route")),
        (BY_NAME, {"body": prompt(model="no-such-model")}, (404, "unknown_model")),
        (BY_NAME, {"body": prompt(model=7)}, (400, "bad_request")),
        (BY_NAME, {"data": b"{not json"}, (400, "bad_request")),
        (CHAT, {"headers": {"x-sidecar-priority": "urgent"}}, (400, "bad_request")),
        (CHAT, {"headers": {"x-sidecar-commit": "never"}}, (400, "bad_request")),
        (CHAT, {"body": prompt("x" * 20_000)}, (413, "too_large")),
    ],
)
async def test_a_bad_request_gets_its_reason(start, provider, path, options, refusal):
    sidecar = await start({"limits": {"max_body_mb": 0.01}})
    response = await sidecar.post(path, **options)
    assert (response.refusal, provider.received) == (refusal, 0)
    assert response.json["error"]["message"]


async def test_a_chunked_body_is_cut_off_at_the_limit(start):
    async def chunks():
        for _ in range(30):
            yield b" " * 1000

    sidecar = await start({"limits": {"max_body_mb": 0.01}})
    assert (await sidecar.post(data=chunks())).refusal == (413, "too_large")


async def test_a_websocket_is_told_to_use_http(start):
    headers = {"upgrade": "websocket", "connection": "Upgrade"}
    assert (await (await start()).get("/openai/v1/responses", headers=headers)).status == 426


async def test_odd_but_legal_http_works(start, provider):
    sidecar = await start()
    head = f"POST {CHAT} HTTP/1.%d\r\nHost: localhost\r\nConnection: close\r\nContent-Length: 27\r\n".encode()
    body = b'\r\n{"model":"m","stream":true}'
    answer = await raw_exchange(sidecar, head % 1 + b"Expect: 100-continue\r\n" + body)
    assert answer.startswith(b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK")

    provider.script(Reply(pace=0.01))
    answer = await raw_exchange(sidecar, head % 0 + b"X-Sidecar-Agent: caf\xe9\r\nX-Note: caf\xe9\r\n" + body)
    assert answer.partition(b"\r\n\r\n")[2].startswith(b"data: ")
    assert (await sidecar.records(2))[1]["agent"].startswith("caf")


async def test_broken_http_gets_a_400_and_logs_no_key(start, caplog):
    answer = await raw_exchange(await start(), b"POST / HTTP/1.1\r\nAuthorization: Bearer \x00secret\r\n\r\n")
    assert b" 400 " in answer
    assert not caplog.text


async def test_a_hostile_model_name_stays_text(start, provider):
    sidecar = await start()
    provider.script(Raw([b"{}"], "application/json"))
    response = await sidecar.post(CHAT, prompt(model="a\r\nx-injected: 1 é\ud800" + "m" * 1000))
    assert (response.status, response.headers.get("x-injected")) == (200, None)
    assert len((await sidecar.record())["model"]) <= 200


async def test_the_record_of_a_call(start, provider):
    sidecar = await start(env={"SIDECAR_AGENT": "reviewer"})
    provider.script(Reply(usage=Usage(input=1000, cache_read=2000, cache_write=400, output=100)))
    headers = {"x-sidecar-session": "s", "traceparent": f"00-{'ab' * 16}-{'cd' * 8}-01"}
    response = await sidecar.post(MESSAGES, prompt(model="claude-sonnet-4-6", stream=True), headers=headers)
    record = (await sidecar.get(f"/calls/{response.headers['x-sidecar-call-id']}")).json
    expected = {
        "trace_id": "ab" * 16,
        "requested_model": "claude-sonnet-4-6",
        "billing": "api",
        "session": "s",
        "owner": "s",
        "agent": "reviewer",
        "priority": "foreground",
        "api": "anthropic",
        "provider": "anthropic",
        "stream": True,
        "status": 200,
        "outcome": "ok",
        "usage": {"input": 1000, "cache_read": 2000, "cache_write": 400, "output": 100, "reasoning": 0},
        "cost_usd": pytest.approx((1000 * 3 + 2000 * 0.3 + 400 * 3.75 + 100 * 15) / 1e6),
        "cache_break": None,
    }
    assert {name: record[name] for name in expected} == expected
    assert 0 < record["first_token_ms"] <= record["duration_ms"]
    assert (await sidecar.get("/calls/nothing")).status == 404
    assert (await sidecar.get("/status")).json["spend"]["cost_usd"] == expected["cost_usd"]


async def test_an_unknown_price_is_not_zero(start):
    sidecar = await start()
    await sidecar.post(CHAT, prompt(model="never-heard-of-it"))
    assert (await sidecar.record())["cost_usd"] is None
    assert await sidecar.metric("sidecar_unpriced_calls_total") == 1


async def test_the_catalog_routes(start):
    sidecar = await start()
    providers = {row["id"]: row for row in (await sidecar.get("/catalog/providers")).json["data"]}
    assert (providers["openai"]["configured"], providers["groq"]["configured"]) == (True, False)
    models = (await sidecar.get("/catalog/models?provider=groq")).json["data"]
    assert len(models) == providers["groq"]["model_count"]
    assert any("gpt-5" in model["id"] for model in (await sidecar.get("/v1/models")).json["data"])


async def test_the_ops_port_serves_nothing_else(start, http):
    sidecar = await start()
    for path, status in {"/healthz": 200, "/readyz": 200, "/metrics": 200, "/calls": 404, CHAT: 404}.items():
        async with http.get(sidecar.ops_url + path) as response:
            assert response.status == status


async def test_an_upload_holds_only_what_it_has_sent(start):
    sidecar = await start({"limits": {"max_held_mb": 1}})
    _, writer = await asyncio.open_connection("127.0.0.1", sidecar.url.rpartition(":")[2])
    writer.write(f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000\r\n\r\n{{".encode())
    await sidecar.until(lambda: sidecar.status.held_bytes == 1)
    assert (await sidecar.post(CHAT, prompt("x" * 500_000))).status == 200
    writer.close()


async def test_a_stream_to_an_old_client_ends_by_closing(start, provider):
    provider.script(Reply(pace=0.01))
    head = f"POST {CHAT} HTTP/1.0\r\nConnection: keep-alive\r\nContent-Length: 27\r\n\r\n"
    answer = await raw_exchange(await start(), head.encode() + b'{"model":"m","stream":true}')
    assert answer.endswith(b"[DONE]\n\n")


async def test_a_stuck_subscriber_is_disconnected(start, monkeypatch):
    monkeypatch.setattr(control, "STUCK_AFTER", 0.05)
    sidecar = await start()
    events = sidecar.telemetry.events
    _, writer = await asyncio.open_connection("127.0.0.1", sidecar.url.rpartition(":")[2])
    writer.write(b"GET /events HTTP/1.1\r\nHost: localhost\r\n\r\n")
    await sidecar.until(lambda: events.subscribers)
    await sidecar.until(lambda: events.publish(Stalled("id", "x" * 500_000, "", 0)) or not events.subscribers)
    assert events.subscribers == set()
    writer.close()


async def test_one_model_can_be_looked_up(start):
    sidecar = await start()
    assert (await sidecar.get("/v1/models/openai/gpt-5")).json["id"] == "openai/gpt-5"
    assert (await sidecar.get("/v1beta/models/sonnet")).json["name"] == "models/sonnet"
    assert (await sidecar.get("/v1/models/nothing")).refusal == (404, "unknown_model")
