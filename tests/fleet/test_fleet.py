"""Ten sidecars on one real Valkey."""

import asyncio
import json
import signal
import subprocess
import sys

import pytest
import valkey

from sidecar.core.usage import Usage
from sidecar.demo.provider import behaviours
from sidecar.demo.provider.script import Error, Hold, Problem, Reply
from tests.harness import CHAT, KEYS, prompt
from tests.programs.process import eventually, free_port, serving

pytestmark = pytest.mark.programs

PRICED = {
    "models": {"main": {"provider": "openai", "model": "gpt-5", "price": {"input": 1000, "output": 1000}}}
}
A_DOLLAR = behaviours.always(Reply(usage=Usage(input=900, output=100), delay=0.02))
BACKGROUND = {"x-sidecar-priority": "background"}


class Store:
    def __init__(self):
        self.port = free_port()
        self.env = {"SIDECAR_FLEET_URL": f"valkey://127.0.0.1:{self.port}"}
        self.client = valkey.Valkey("127.0.0.1", self.port, decode_responses=True)

    async def start(self):
        command = ["valkey-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)  # noqa: ASYNC220
        await eventually(self._check_up)

    def _check_up(self):
        try:
            self.client.ping()
        except valkey.ConnectionError as error:
            raise AssertionError from error

    def kill(self):
        self.process.kill()
        self.process.wait()

    def scripts_run(self):
        return self.client.info("commandstats")["cmdstat_eval"]["calls"]


@pytest.fixture
async def store():
    store = Store()
    await store.start()
    yield store
    store.kill()
    store.client.close()


@pytest.fixture
async def fleet(start, store, monkeypatch):
    # All ten share this process's one core, so an answer can wait long for its turn.
    monkeypatch.setattr("sidecar.fleet.link.ANSWER_WAIT", 0.5)

    async def fleet(config, size=10):
        sidecars = [await start(config, store.env) for _ in range(size)]
        await connected(sidecars)
        return sidecars

    return fleet


async def connected(sidecars, state=True):
    await sidecars[0].until(lambda: all(sidecar.status.fleet_connected is state for sidecar in sidecars))


async def statuses(sidecars, each=1, **options):
    calls = (sidecar.post(**options) for sidecar in sidecars for _ in range(each))
    return sorted(response.status for response in await asyncio.gather(*calls))


@pytest.mark.parametrize("limit", ["per_domain", "per_owner"])
async def test_a_limit_holds_across_the_fleet(fleet, provider, limit):
    sidecars = await fleet({"admission": {limit: 3}})
    provider.behaviour = behaviours.always(Reply(delay=0.08))
    assert await statuses(sidecars, 4, headers={"x-sidecar-owner": "team"}) == [200] * 40
    assert provider.peak_in_flight == 3


async def test_a_budget_holds_across_the_fleet_and_outlives_its_members(fleet, provider):
    config = {**PRICED, "budgets": {"per_day_usd": 7.5}}
    provider.behaviour = A_DOLLAR
    assert await statuses(await fleet(config), 2) == [200] * 8 + [402] * 12
    assert await statuses(await fleet(config, 1)) == [402]


async def test_one_open_circuit_spares_the_rest_and_one_probe_closes_all(fleet, provider):
    config = {"circuit": {"min_calls": 3, "open_for": 2}}
    sidecars, hold = await fleet(config), Hold()
    provider.script(Error(), Error(), Error(), Reply(hold=hold))
    await sidecars[0].post(headers=BACKGROUND)
    sidecars += await fleet(config, 1)
    assert await statuses(sidecars, headers=BACKGROUND) == [503] * 11

    waiting = asyncio.create_task(statuses(sidecars))
    await hold.reached.wait()
    await asyncio.sleep(1.2)
    assert provider.received == 4
    hold.release()
    assert await waiting == [200] * 11


async def test_a_rate_limit_paces_the_others(fleet, provider):
    first, second = await fleet({"retry": {"retries": 0}}, 2)
    provider.script(Error(Problem.RATE_LIMIT, retry_after=0.6))
    await first.post()
    await asyncio.sleep(0.1)
    await second.post()
    assert provider.requests[1].at - provider.requests[0].at >= 0.59


async def test_a_killed_sidecars_lease_comes_back(fleet, store, provider, http, tmp_path):
    (survivor,), port = await fleet({"admission": {"per_domain": 1}}, 1), free_port()
    command = [sys.executable, "-m", "sidecar", "serve", "--port", port, "--ops-port", 0]
    env = {**store.env, **KEYS, "SIDECAR_HOME": str(survivor.config_file.parent)}
    hold = Hold()
    provider.script(Reply(hold=hold))
    with serving(command, f"http://127.0.0.1:{port}/status", tmp_path / "log", env=env):
        doomed = asyncio.ensure_future(http.post(f"http://127.0.0.1:{port}{CHAT}", json=prompt()))
        await hold.reached.wait()
        waiting = survivor.spawn()
        await asyncio.sleep(12)  # longer than a lease lives unless it is renewed
        assert provider.received == 1
    await asyncio.gather(doomed, return_exceptions=True)
    assert (await waiting).status == 200


@pytest.mark.parametrize("trouble", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
async def test_losing_the_store_fails_no_call_and_loses_no_spend(fleet, store, provider, trouble):
    sidecars = await fleet({**PRICED, "admission": {"per_domain": 5}, "budgets": {"per_day_usd": 1e6}})
    provider.behaviour = A_DOLLAR
    store.process.send_signal(trouble)
    assert await statuses(sidecars, 3) == [200] * 30
    await connected(sidecars, False)
    assert await sidecars[0].metric("sidecar_fleet_connected") == 0

    store.kill()
    await store.start()
    await connected(sidecars)

    def check_spend():
        (day,) = store.client.keys("*spent:2???-*") or [""]
        assert float(store.client.get(day) or 0) == pytest.approx(30)

    await eventually(check_spend)


async def test_a_sidecar_starts_without_its_store(start):
    sidecar = await start(
        {"admission": {"per_domain": 1}}, {"SIDECAR_FLEET_URL": f"redis://127.0.0.1:{free_port()}"}
    )
    assert ((await sidecar.post()).status, sidecar.status.fleet_connected) == (200, False)


async def test_a_call_that_nothing_shared_limits_makes_no_round_trip(fleet, store):
    sidecars = await fleet({}, 1)
    before = store.scripts_run()
    await statuses(sidecars, 100)
    assert store.scripts_run() - before < 10  # heartbeats


async def test_no_key_prompt_or_name_is_stored_and_everything_expires(fleet, store, provider):
    limits = {"admission": {"per_domain": 2, "per_owner": 2}, "budgets": {"per_owner_usd": 99}}
    (sidecar,), hold = (
        await fleet({**limits, "circuit": {"min_calls": 1}, "retry": {"retries": 0}}, 1),
        Hold(),
    )
    marked = {"headers": {"authorization": "Bearer MARK", "x-sidecar-owner": "MARK"}}
    provider.script(Reply(), Reply(hold=hold), Error())
    await sidecar.post(CHAT, prompt("MARK"), **marked)
    running = sidecar.spawn(CHAT, prompt("MARK"), **marked)
    await hold.reached.wait()
    await sidecar.post(CHAT, prompt("MARK"), **marked)
    await asyncio.sleep(0.1)

    client = store.client
    stored = {
        key: client.zrange(key, 0, -1) if client.type(key) == "zset" else client.get(key)
        for key in client.scan_iter()
    }
    assert len(stored) >= 8
    assert "MARK" not in json.dumps(stored)
    assert all(client.ttl(key) > 0 for key in stored)
    hold.release()
    await running
