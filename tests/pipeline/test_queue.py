import asyncio

from sidecar.demo.provider import behaviours
from sidecar.demo.provider.script import Error, Hold, Problem, Reply
from tests.harness import CHAT, MESSAGES, prompt


async def occupy(sidecar, provider, body=None, **options):
    hold = Hold()
    provider.script(Reply(hold=hold))
    call = sidecar.spawn(CHAT, body, **options)
    await hold.reached.wait()
    return hold, call


async def test_priority_decides_and_owners_take_turns(start, provider):
    sidecar = await start({"admission": {"max_in_flight": 1}})
    hold, first = await occupy(sidecar, provider)
    calls = [first]
    for name in ("i1", "b1", "x1", "x2", "y1"):
        priority = {"i": "internal", "b": "background"}.get(name[0], "foreground")
        headers = {"x-sidecar-owner": name[0], "x-sidecar-priority": priority}
        calls.append(sidecar.spawn(CHAT, prompt(name), headers=headers))
        await sidecar.until_queued(len(calls) - 1)
    assert await sidecar.metric("sidecar_queue_depth", priority="foreground") == 3
    hold.release()
    await asyncio.gather(*calls)
    order = [request.json["messages"][0]["content"] for request in provider.requests]
    assert (order, provider.peak_in_flight) == (["hi", "x1", "y1", "x2", "b1", "i1"], 1)
    assert (await sidecar.records(6))[-1]["queue_ms"] > 0


async def test_a_full_domain_refuses_its_own_calls_and_no_others(start, provider):
    sidecar = await start({"admission": {"per_domain": 1, "max_queue": 1}})
    hold, running = await occupy(sidecar, provider)
    queued = sidecar.spawn()
    await sidecar.until_queued(1)
    refused = await sidecar.post()
    assert (*refused.refusal, refused.headers["retry-after"]) == (429, "queue_full", "1")
    assert (await sidecar.post(CHAT, prompt(model="gpt-5-mini"))).status == 200
    assert (await sidecar.post(f"{MESSAGES}/count_tokens")).status == 200

    queued.cancel()
    await sidecar.until_queued(0)
    hold.release()
    await running
    outcomes = [record["outcome"] for record in await sidecar.records(4)]
    assert outcomes == ["refused", "ok", "cancelled", "ok"]
    assert (sidecar.status.in_flight, sidecar.status.held_bytes, provider.received) == (0, 0, 3)
    assert await sidecar.metric("sidecar_refusals_total", reason="queue_full") == 1


async def test_the_wait_is_bounded_by_the_config_and_by_the_client(start, provider):
    sidecar = await start({"admission": {"per_owner": 1}})
    owner = {"x-claude-code-session-id": "root"}
    hold, running = await occupy(sidecar, provider, headers=owner)
    sub_agent = {**owner, "x-claude-code-agent-id": "helper"}
    impatient = await sidecar.post(headers={**sub_agent, "x-stainless-timeout": "0.05"})
    assert impatient.refusal == (429, "queue_timeout")
    await sidecar.reconfigure({"admission": {"per_owner": 1, "max_wait": 0.05}})
    assert (await sidecar.post(headers=sub_agent)).refusal == (429, "queue_timeout")
    hold.release()
    await running


async def test_queued_bytes_are_bounded_and_refuse_no_call_that_can_go(start, provider):
    sidecar = await start({"admission": {"per_domain": 1}, "limits": {"max_held_mb": 1}})
    big = "x" * 400_000
    hold, running = await occupy(sidecar, provider, prompt(big))
    queued = sidecar.spawn(CHAT, prompt(big))
    await sidecar.until_queued(1)
    assert (await sidecar.post(CHAT, prompt(big))).refusal == (429, "queue_full")
    assert (await sidecar.post(CHAT, prompt(big, "gpt-5-mini"))).status == 200
    assert (await sidecar.post(CHAT, prompt(big * 2, "gpt-5-mini"))).refusal == (429, "queue_full")
    hold.release()
    await asyncio.gather(running, queued)


async def test_a_raised_limit_applies_to_calls_that_already_wait(start, provider):
    sidecar = await start({"admission": {"max_in_flight": 1}})
    hold, running = await occupy(sidecar, provider)
    queued = sidecar.spawn()
    await sidecar.until_queued(1)
    await sidecar.reconfigure({})
    assert (await queued).status == 200
    hold.release()
    await running


async def test_pacing_keeps_calls_within_the_providers_bucket(start, provider):
    sidecar = await start()
    provider.behaviour = behaviours.rate_limited(4, per=0.2)
    await sidecar.post()
    responses = await asyncio.gather(*(sidecar.post() for _ in range(15)))
    assert {response.status for response in responses} == {200}
    assert provider.received <= 16 + 3  # without pacing, 11 are refused at once


async def test_a_rate_limit_holds_other_calls_and_opens_no_circuit(start, provider):
    sidecar = await start({"circuit": {"min_calls": 1}, "retry": {"retries": 0}})
    provider.script(Error(Problem.RATE_LIMIT, retry_after=0.2))
    assert (await sidecar.post()).status == 429
    assert (await sidecar.post()).status == 200
    assert provider.requests[1].at - provider.requests[0].at >= 0.2


async def test_a_pause_longer_than_the_call_may_wait_is_refused_at_once(start, provider):
    sidecar = await start({"retry": {"retries": 0}})
    provider.script(Error(Problem.RATE_LIMIT, retry_after=250))
    await sidecar.post()
    refused = await sidecar.post()
    assert (*refused.refusal, refused.headers["retry-after"]) == (429, "queue_timeout", "30")


async def test_calls_that_wait_for_a_failing_domain_refuse_none_for_a_healthy_one(start, provider):
    sidecar = await start({"limits": {"max_held_mb": 1}, "retry": {"base_delay": 30, "max_delay": 30}})
    provider.script(Error(), Error())
    waiting = [sidecar.spawn(CHAT, prompt("x" * 500_000)) for _ in range(2)]
    await sidecar.until(lambda: provider.received == 2 and not sidecar.status.in_flight)
    assert (await sidecar.post(CHAT, prompt("x" * 500_000, "gpt-5-mini"))).status == 200
    for call in waiting:
        call.cancel()


async def test_a_retry_does_not_queue_past_the_calls_deadline(start, provider):
    sidecar, first = (
        await start({"admission": {"max_in_flight": 1}, "retry": {"foreground_deadline": 0.5}}),
        Hold(),
    )
    second = Hold()
    provider.script(Error(hold=first), Reply(hold=second))
    failing = sidecar.spawn()
    await first.reached.wait()
    other = sidecar.spawn()
    await sidecar.until_queued(1)
    first.release()
    assert (await failing).status == 500
    second.release()
    await other
