import asyncio

from sidecar.core.usage import Usage
from sidecar.demo.provider import behaviours
from sidecar.demo.provider.script import Error, Problem, Reply
from tests.harness import CHAT, MESSAGES, prompt

PRICED = {
    "models": {"main": {"provider": "openai", "model": "gpt-5", "price": {"input": 1000, "output": 1000}}}
}
A_DOLLAR = behaviours.always(Reply(usage=Usage(input=900, output=100), delay=0.01))


async def statuses(sidecar, count, **options):
    responses = await asyncio.gather(*(sidecar.post(**options) for _ in range(count)))
    return sorted(response.status for response in responses)


async def test_concurrent_calls_overshoot_by_one_call_at_most(start, provider):
    sidecar = await start({**PRICED, "budgets": {"per_day_usd": 5.5}})
    provider.behaviour = A_DOLLAR
    assert await statuses(sidecar, 20, body=prompt(max_tokens=1)) == [200] * 6 + [402] * 14
    assert (await sidecar.post()).refusal == (402, "budget_exceeded")
    assert provider.received == 6


async def test_calls_that_fit_are_not_refused_for_a_pessimistic_reservation(start, provider):
    sidecar = await start({**PRICED, "budgets": {"per_day_usd": 20}})
    provider.behaviour = A_DOLLAR
    assert await statuses(sidecar, 20, body=prompt(max_tokens=100_000)) == [200] * 20


async def test_calls_run_side_by_side_while_the_budget_is_far_off(start, provider):
    sidecar = await start({"budgets": {"per_day_usd": 100}})
    provider.behaviour = behaviours.always(Reply(delay=0.2))
    await statuses(sidecar, 10)
    assert provider.peak_in_flight == 10


async def test_each_owner_has_a_budget_and_a_failed_call_uses_none(start, provider):
    sidecar = await start({**PRICED, "budgets": {"per_owner_usd": 1}})
    provider.behaviour = A_DOLLAR
    provider.script(Error(Problem.BAD_REQUEST))
    seen = [(await sidecar.post(headers={"x-sidecar-owner": owner})).status for owner in "aaab"]
    assert seen == [400, 200, 402, 200]


async def test_an_unpriced_model_is_refused_with_the_way_to_price_it(start):
    sidecar = await start({"budgets": {"per_day_usd": 5}})
    response = await sidecar.post(CHAT, prompt(model="never-heard-of-it"))
    assert response.refusal == (402, "budget_exceeded")
    assert "price: {input" in response.json["error"]["message"]


async def test_no_budget_counts_a_subscription(start):
    sidecar = await start({"budgets": {"per_day_usd": 0}})
    body = prompt(model="claude-sonnet-4-6")
    assert (
        await sidecar.post(MESSAGES, body, headers={"authorization": "Bearer sk-ant-oat01-x"})
    ).status == 200
    assert (await sidecar.record())["billing"] == "subscription"
    assert (await sidecar.post(MESSAGES, body)).status == 402


async def test_the_days_spend_survives_a_restart(start, provider, tmp_path):
    log = tmp_path / "calls.jsonl"
    provider.behaviour = A_DOLLAR
    first = await start(PRICED, log=str(log))
    await statuses(first, 2)
    await first.__aexit__()
    lines = log.read_text()
    log.write_text(lines.replace('"time":"20', '"time":"19') + lines + '{"torn')

    second = await start(PRICED, log=str(log))
    await second.post()
    await second.reconfigure({**PRICED, "budgets": {"per_day_usd": 4}})
    assert await statuses(second, 2) == [200, 402]


async def test_a_header_does_not_make_an_api_key_a_subscription(start):
    sidecar = await start({"budgets": {"per_day_usd": 0}})
    for key in ("sidecar", "sk-own"):
        response = await sidecar.post(headers={"chatgpt-account-id": "a", "authorization": f"Bearer {key}"})
        assert response.status == 402


async def test_the_paid_fallback_of_a_subscription_is_held_to_the_budget(start, provider):
    primary = {"provider": "anthropic", "model": "claude-sonnet-4-6", "fallbacks": ["main"]}
    sidecar = await start({"models": {**PRICED["models"], "plan": primary}, "budgets": {"per_day_usd": 1}})
    provider.behaviour = behaviours.by_model({"gpt-5": A_DOLLAR}, behaviours.always(Error(Problem.QUOTA)))
    body, login = prompt(model="claude-sonnet-4-6", max_tokens=9), {"authorization": "Bearer sk-ant-oat01-x"}
    assert (await sidecar.post(MESSAGES, body, headers=login)).status == 200
    assert (await sidecar.post(MESSAGES, body, headers=login)).status != 200
    assert [request.model for request in provider.requests].count("gpt-5") == 1


async def test_a_request_that_names_stored_input_is_not_judged_by_its_size(start, provider):
    sidecar = await start({**PRICED, "budgets": {"per_day_usd": 2}})
    provider.script(Reply(usage=Usage(input=1, output=1)))
    await sidecar.post()
    provider.behaviour = A_DOLLAR
    body = prompt([{"type": "file", "file": {"file_id": "file-1"}}], max_tokens=1)
    assert await statuses(sidecar, 10, body=body) == [200] * 2 + [402] * 8


async def test_a_call_that_backs_off_holds_no_reservation(start, provider):
    sidecar = await start(
        {**PRICED, "budgets": {"per_day_usd": 2}, "retry": {"base_delay": 30, "max_delay": 30}}
    )
    provider.script(Error())
    backing_off = sidecar.spawn()
    await provider.until(lambda: provider.received == 1)
    assert (await sidecar.post()).status == 200
    backing_off.cancel()
