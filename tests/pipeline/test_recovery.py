import asyncio
import gc
import socket

import pytest

from sidecar.core.usage import Usage
from sidecar.demo.provider import behaviours
from sidecar.demo.provider.script import (
    FAULTS_BEFORE_OUTPUT,
    FAULTS_MID_STREAM,
    GREETING,
    Break,
    Error,
    Fault,
    Hold,
    Point,
    Problem,
    Raw,
    Reply,
)
from sidecar.pipeline import downstream
from sidecar.pipeline.call import Call
from tests.e2e.sdks import SDKS, Anthropic, OpenAIChat
from tests.harness import CHAT, MESSAGES, prompt

NO_CIRCUIT = {"circuit": {"enabled": False}}
BACKGROUND = {"x-sidecar-priority": "background"}
DOWN = behaviours.always(Error(Problem.OVERLOADED))
LOST = Reply(fault=Fault(Break.RESET, Point.BEFORE_HEADERS))
each_sdk = pytest.mark.parametrize("sdk", SDKS, ids=lambda sdk: sdk.api)


def results(record):
    return [attempt["result"] for attempt in record["attempts"]]


@each_sdk
async def test_every_fault_before_output_is_retried_unseen(start, provider, sdk):
    sidecar = await start(NO_CIRCUIT)
    async with sdk(f"{sidecar.url}/{sdk.provider}", stream=True) as agent:
        for fault in FAULTS_BEFORE_OUTPUT:
            provider.script(fault)
            assert (await agent.say("hi")).text == GREETING, fault
    assert provider.received == 2 * len(FAULTS_BEFORE_OUTPUT)


@each_sdk
async def test_a_break_after_output_raises_in_the_sdk(start, provider, sdk):
    sidecar = await start(NO_CIRCUIT)
    async with sdk(f"{sidecar.url}/{sdk.provider}", stream=True, retries=2) as agent:
        for fault in FAULTS_MID_STREAM:
            provider.script(fault)
            with pytest.raises(sdk.errors):
                await agent.say("hi")
    records = await sidecar.records(len(FAULTS_MID_STREAM))
    assert {record["outcome"] for record in records} == {"broken"}
    assert provider.received == len(FAULTS_MID_STREAM)


@each_sdk
async def test_holding_to_the_end_hides_a_break_in_mid_answer(start, provider, sdk):
    sidecar = await start(NO_CIRCUIT)
    provider.script(*FAULTS_MID_STREAM)
    async with sdk(
        f"{sidecar.url}/{sdk.provider}", stream=True, headers={"x-sidecar-commit": "end"}
    ) as agent:
        assert (await agent.say("hi")).text == GREETING
    assert len((await sidecar.record())["attempts"]) == len(FAULTS_MID_STREAM) + 1
    assert sidecar.status.held_bytes == 0


async def test_a_held_answer_is_let_go_before_the_client_would_give_up(start, provider, http):
    sidecar, hold = await start({"stream": {"commit": "end"}}), Hold(Point.MID_OUTPUT)
    provider.script(Reply(hold=hold))
    headers = {"x-stainless-timeout": "0.1"}
    async with http.post(sidecar.url + CHAT, json=prompt(stream=True), headers=headers) as response:
        hold.release()
        assert (await response.read()).endswith(b"[DONE]\n\n")


@pytest.mark.parametrize("sdk", [OpenAIChat, Anthropic])
async def test_an_sdks_retries_do_not_multiply_ours(start, provider, sdk):
    sidecar = await start({"retry": {"foreground_retries": 4}, **NO_CIRCUIT})
    provider.behaviour = DOWN
    async with sdk(f"{sidecar.url}/{sdk.provider}", retries=2) as agent:
        with pytest.raises(sdk.errors):
            await agent.say("hi")
    assert provider.received == 5


async def test_the_last_answer_is_handed_back_as_it_was(start, provider):
    sidecar = await start(NO_CIRCUIT)
    provider.script(
        Error(), Error(), Error(Problem.OVERLOADED, message="the last", headers={"request-id": "3"})
    )
    response = await sidecar.post(MESSAGES, headers=BACKGROUND)
    assert response.refusal == (529, None)
    assert response.json["error"]["message"] == "the last"
    assert [response.headers[name] for name in ("request-id", "x-should-retry", "x-sidecar-attempts")] == [
        "3", "false", "3",
    ]  # fmt: skip
    assert (await sidecar.record())["outcome"] == "error"


@pytest.mark.parametrize(
    "error",
    [
        *(
            Error(problem)
            for problem in (Problem.QUOTA, Problem.OVERFLOW, Problem.BAD_KEY, Problem.BAD_REQUEST)
        ),
        Error(Problem.QUOTA, headers={"x-should-retry": "true"}),
        Error(Problem.SERVER, headers={"x-should-retry": "false"}),
        Error(Problem.RATE_LIMIT, retry_after=3600),
    ],
)
async def test_what_cannot_get_better_is_not_retried(start, provider, error):
    sidecar = await start()
    provider.script(error)
    response = await sidecar.post()
    assert provider.received == 1
    assert response.headers.get("x-should-retry") == error.headers.get("x-should-retry")


async def test_a_retry_never_comes_sooner_than_the_provider_asked(start, provider):
    sidecar = await start()
    provider.script(Error(Problem.OVERLOADED, headers={"retry-after-ms": "150"}))
    async with sidecar.events() as events:
        await sidecar.post()
        await sidecar.until(lambda: len(events) == 4)
    assert provider.requests[1].at - provider.requests[0].at >= 0.15
    assert [event["type"] for event in events] == ["admitted", "retrying", "admitted", "finished"]


async def test_no_wait_outlasts_the_clients_own_timeout(start, provider):
    sidecar = await start()
    provider.script(Error(Problem.OVERLOADED, retry_after=20))
    assert (await sidecar.post(MESSAGES, headers={"x-stainless-read-timeout": "10"})).status == 529


async def test_first_output_yields_to_a_longer_timeout_of_the_client(start, provider):
    sidecar = await start({"timeouts": {"first_output": 0.05}, "retry": {"retries": 0}})
    provider.behaviour = behaviours.always(Reply(delay=0.2))
    assert (await sidecar.post()).refusal == (504, "upstream_timeout")
    assert (await sidecar.post(headers={"x-stainless-timeout": "30"})).status == 200


@pytest.mark.parametrize("warm", [False, True])
async def test_a_lost_answer_is_paid_for_twice_at_most(start, provider, warm):
    sidecar = await start(NO_CIRCUIT)
    if warm:
        await sidecar.post()
    provider.behaviour = behaviours.always(LOST)
    assert (await sidecar.post()).refusal == (502, "upstream_broken")
    assert provider.received == 2 + warm
    assert await sidecar.metric("sidecar_unmetered_attempts_total") >= 1


async def test_a_call_that_changes_state_is_repeated_only_after_a_refusal(start, provider):
    sidecar = await start()
    body = {"model": "gpt-5", "input": "hi", "conversation": "conv_1"}
    provider.script(Error(Problem.RATE_LIMIT), LOST)
    await sidecar.post("/openai/v1/responses", body)
    assert results(await sidecar.record()) == ["rate_limited", "stale_connection"]
    assert provider.received == 2


async def test_a_stale_connection_gets_one_free_retry_and_trips_no_circuit(start, provider):
    sidecar = await start({"retry": {"retries": 0}, "circuit": {"min_calls": 1, "failure_rate": 0.1}})
    await sidecar.post()
    provider.script(LOST)
    assert (await sidecar.post()).status == 200
    assert results((await sidecar.records(2))[1]) == ["stale_connection", "ok"]


async def test_an_address_that_never_answered_fails_fast_and_leaves_the_client_free(start):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        sidecar = await start({"endpoints": {"openai": f"http://127.0.0.1:{closed.getsockname()[1]}"}})
        response = await sidecar.post()
    assert response.refusal == (502, "upstream_unreachable")
    assert (response.headers["x-sidecar-attempts"], response.headers.get("x-should-retry")) == ("3", None)


async def test_what_a_failed_attempt_reported_is_counted(start, provider):
    sidecar, usage = await start(), Usage(input=1000, output=10)
    provider.script(Reply(usage=usage, fault=Fault(Break.ERROR, Point.AFTER_PREAMBLE)), Reply(usage=usage))
    await sidecar.post(MESSAGES, prompt(model="claude-sonnet-4-6", stream=True))
    record = await sidecar.record()
    assert record["usage"]["input"] == await sidecar.metric("sidecar_tokens_total", kind="input") == 2000
    assert record["cost_usd"] == pytest.approx(sum(attempt["cost_usd"] for attempt in record["attempts"]))
    assert record["attempts"][0]["cost_usd"] >= 0.003


@pytest.mark.parametrize("point", [Point.BEFORE_HEADERS, Point.AFTER_PREAMBLE, Point.MID_OUTPUT])
async def test_a_client_that_leaves_cancels_the_attempt_and_trips_nothing(start, provider, point):
    sidecar, hold = await start({"circuit": {"min_calls": 1}}), Hold(point)
    provider.script(Reply(hold=hold))
    call = sidecar.spawn(MESSAGES, prompt(model="claude-sonnet-4-6", stream=True))
    await hold.reached.wait()
    await asyncio.sleep(0.02)
    call.cancel()
    await provider.until(lambda: provider.hang_ups == 1)
    record = await sidecar.record()
    assert (record["outcome"], record["usage"] is None) == ("cancelled", point is Point.BEFORE_HEADERS)
    (domain,) = sidecar.status.domains
    assert (domain.circuit, domain.in_flight, sidecar.status.held_bytes) == ("closed", 0, 0)


async def test_backing_off_holds_no_slot_and_ends_when_the_client_leaves(start, provider):
    sidecar = await start({"retry": {"base_delay": 30, "max_delay": 30}, "admission": {"max_in_flight": 1}})
    provider.script(Error())
    call = sidecar.spawn()
    await provider.until(lambda: provider.received == 1)
    assert (await sidecar.post()).status == 200
    call.cancel()
    assert [record["outcome"] for record in await sidecar.records(2)] == ["ok", "cancelled"]


async def test_an_open_circuit_refuses_background_calls_and_sends_one_probe(start, provider):
    sidecar, hold = await start({"circuit": {"min_calls": 3, "open_for": 0.4}}), Hold()
    provider.script(Error(), Error(), Error(), Reply(hold=hold))
    async with sidecar.events() as events:
        await sidecar.post(headers=BACKGROUND)
        refused = await sidecar.post(headers=BACKGROUND)
        assert (*refused.refusal, refused.headers["retry-after"]) == (503, "circuit_open", "1")
        assert await sidecar.metric("sidecar_circuit_state") == 2
        assert (
            await sidecar.post(CHAT, prompt(model="another"), headers={"x-sidecar-priority": "x"})
        ).status == 400

        waiting = [sidecar.spawn() for _ in range(5)]
        await hold.reached.wait()
        await asyncio.sleep(0.05)
        assert provider.received == 4
        hold.release()
        assert [response.status for response in await asyncio.gather(*waiting)] == [200] * 5
    assert [event["state"] for event in events if event["type"] == "circuit"] == [
        "open",
        "half_open",
        "closed",
    ]


async def test_one_callers_key_does_not_open_the_circuit_for_another(start, provider):
    sidecar = await start({"circuit": {"min_calls": 1}, "retry": {"retries": 0}})
    provider.script(Error())
    await sidecar.post(headers={"authorization": "Bearer one"})
    assert (await sidecar.post(headers={"authorization": "Bearer one"})).status == 503
    assert (await sidecar.post(headers={"authorization": "Bearer two"})).status == 200


@pytest.mark.parametrize(("agent", "informed"), [("GeminiCLI/0.72", True), ("python-requests/2", False)])
async def test_only_clients_that_cope_are_told_to_keep_waiting(start, provider, monkeypatch, agent, informed):
    monkeypatch.setattr(downstream, "PROCESSING_INTERVAL", 0.02)
    sidecar = await start()
    provider.script(Reply(delay=0.1))
    reader, writer = await asyncio.open_connection("127.0.0.1", sidecar.url.rpartition(":")[2])
    head = f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\nUser-Agent: {agent}\r\nConnection: close\r\n"
    writer.write(f'{head}Content-Length: 13\r\n\r\n{{"model":"m"}}'.encode())
    before, _, after = (await reader.read()).partition(b"HTTP/1.1 200 OK")
    writer.close()
    assert (b"102 Processing" in before, GREETING.encode() in after) == (informed, True)


async def test_a_deadline_that_ends_on_an_open_circuit_stops_the_clients_retries(start, provider):
    sidecar = await start({"retry": {"foreground_deadline": 5}})
    provider.behaviour = DOWN
    response = await sidecar.post(MESSAGES)
    assert (response.status, response.headers["x-should-retry"], provider.received) == (529, "false", 4)


async def test_an_error_whose_body_is_cut_keeps_its_status_and_hint(start, provider):
    sidecar = await start()
    torn = Raw(
        [b'{"error":'], "application/json", status=429, headers={"retry-after": "900"}, then=Break.RESET
    )
    provider.script(torn)
    assert ((await sidecar.post()).status, provider.received) == (429, 1)


async def test_a_held_answer_goes_once_it_is_whole_even_if_the_provider_stays(start, provider, http):
    sidecar = await start({"stream": {"commit": "end"}})
    whole = b'data: {"choices":[{"delta":{"content":"hi"},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n'
    provider.script(Raw([whole], then=Break.HANG))
    async with http.post(sidecar.url + CHAT, json=prompt(stream=True)) as response:
        assert await response.content.readexactly(len(whole)) == whole


async def test_a_delete_is_never_repeated_behind_our_back(start, provider):
    sidecar = await start()
    await sidecar.post()
    provider.script(LOST)
    assert (await sidecar.request("DELETE", "/openai/v1/files/1")).status == 502
    assert provider.received == 2


async def test_a_models_own_first_output_is_kept_whatever_the_client_declares(start, provider):
    model = {"provider": "openai", "model": "gpt-5", "timeouts": {"first_output": 0.2}}
    sidecar = await start({"models": {"main": model}})
    provider.script(Reply(hold=Hold()))
    await sidecar.post(headers={"x-stainless-timeout": "600"})
    assert results(await sidecar.record()) == ["timeout", "ok"]


async def test_no_call_outlives_its_end_in_a_reference_cycle(start, provider):
    main = {"provider": "openai", "model": "gpt-5", "fallbacks": ["openai/gpt-5-mini"]}
    sidecar = await start({"models": {"main": main}, **NO_CIRCUIT})
    provider.script(*FAULTS_BEFORE_OUTPUT, *FAULTS_MID_STREAM, Error(Problem.BAD_REQUEST), Reply(pace=0.002))
    gc.disable()
    try:
        ids = {(await sidecar.post(CHAT, prompt(stream=True))).headers["x-sidecar-call-id"] for _ in range(7)}
        assert not [call for call in gc.get_objects() if type(call) is Call and call.id in ids]
    finally:
        gc.enable()
