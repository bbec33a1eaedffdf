import pytest

from sidecar.core.record import Billing, CacheReport, Outcome
from sidecar.core.status import Spend
from sidecar.demo.provider.script import Break, Fault, Point, Reply
from sidecar.telemetry.calls import KEPT_CALLS
from tests.harness import MESSAGES, prompt
from tests.telemetry.samples import BREAK, attempt, load, record


def test_the_status_sums_every_call(make_telemetry):
    telemetry = make_telemetry(load=lambda: load(in_flight=3))
    earlier = telemetry.status()
    for call in [
        record(cache_break=BREAK, cache=CacheReport(cacheable_tokens=150)),
        record(attempts=[attempt(result="overloaded")] * 2 + [attempt()]),
        record(billing=Billing.SUBSCRIPTION),
        record(cost_usd=None),
        record(usage=None, cost_usd=None, outcome=Outcome.ERROR, attempts=[attempt(result="timeout")] * 2),
        record(usage=None, cost_usd=None, outcome=Outcome.CANCELLED),
    ]:
        telemetry.settled(call, None, None)

    assert telemetry.status().in_flight == 3
    assert telemetry.status().spend == Spend(
        calls=6,
        cost_usd=0.5,
        subscription_usd=0.25,
        unpriced_calls=1,
        cache_breaks=1,
        cache_break_usd=0.125,
        prompt_tokens=4 * 162,
        cacheable_tokens=150,
        cache_read_tokens=400,
        output_tokens=120,
        retries=3,
        recovered_calls=1,
        failed_calls=1,
    )
    assert earlier.spend == Spend()


def test_the_newest_calls_are_kept_and_listeners_hear_of_all(telemetry):
    heard = []
    telemetry.listeners.append(heard.append)
    for n in range(KEPT_CALLS + 1):
        telemetry.settled(record(id=str(n)), None, None)

    assert [call.id for call in telemetry.calls.newest(2)] == ["1000", "999"]
    assert len(telemetry.calls.newest(10**30)) == KEPT_CALLS
    assert telemetry.calls.newest(-1) == []
    assert telemetry.calls.get("1").id == "1"
    assert telemetry.calls.get("0") is None
    assert len(heard) == KEPT_CALLS + 1


async def test_a_plans_attempt_and_its_paid_fallback_are_booked_apart(start, provider):
    fallbacks = [{"provider": "openai", "model": "gpt-5"}]
    plan = {"provider": "anthropic", "model": "claude-sonnet-4-6", "fallbacks": fallbacks}
    sidecar = await start({"models": {"plan": plan}, "retry": {"retries": 0}})
    provider.script(Reply(fault=Fault(Break.RESET, Point.AFTER_PREAMBLE)))
    body = prompt(model="claude-sonnet-4-6", max_tokens=99, stream=True)

    await sidecar.post(MESSAGES, body, headers={"authorization": "Bearer sk-ant-oat01-x"})

    covered, paid = (each["cost_usd"] for each in (await sidecar.record())["attempts"])
    assert sidecar.status.spend.subscription_usd == covered > 0
    assert sidecar.status.spend.cost_usd == pytest.approx(paid)
    assert await sidecar.metric("sidecar_cost_usd_total", billing="subscription") == covered
    assert await sidecar.metric("sidecar_cost_usd_total", billing="api") == paid
