"""The dashboards' own queries, on a real Prometheus that scrapes real sidecars."""

import asyncio
import json
import math
import sys
import time
from contextlib import contextmanager

import pytest

from sidecar.telemetry.log import read_records
from tests.deploy.files import ROOT
from tests.deploy.grafana import PANELS, queries
from tests.programs.process import eventually, free_port, serving
from tests.programs.prometheus import prometheus

pytestmark = [pytest.mark.programs, pytest.mark.timeout(300)]

SIDECAR = [sys.executable, "-m", "sidecar"]
# The demo gives these no reason to rise above zero.
QUIET = {
    "overview/Failed", "overview/Errors", "overview/Stalls",
    "queueing/Waiting now", "queueing/In flight now", "queueing/Turned away", "queueing/Refusals",
    "cost/Covered by subscriptions", "cost/Unpriced calls", "cost/Saved by repairs",
    "cost/Unmetered attempts",
}  # fmt: skip


def records_in(log):
    with log.open("rb") as file:
        return list(read_records(file))


def dollars(records):
    return pytest.approx(sum(record.cost_usd or 0 for record in records), rel=1e-9)


async def panel_value(server, title, **variables):
    [query] = queries(title, **variables)
    return await server.value(query)


async def drawn(server, query, since):
    """The values that a graph of the query would show."""
    data = await server.api("query_range", query=query, start=since, end=time.time(), step=1)
    values = [float(value) for series in data["result"] for _, value in series["values"]]
    return [value for value in values if not math.isnan(value)]


async def test_every_panel_and_recording_shows_the_demo(tmp_path):
    port, log, since = free_port(), tmp_path / "calls.jsonl", time.time()
    demo = [*SIDECAR, "demo", "--duration", 0, "--port", free_port(), "--ops-port", port, "--log", log]
    rules = [str(ROOT / "dashboards/rules.yaml")]

    async def all_is_shown():
        for title in PANELS:
            for query in queries(title):
                values = await drawn(server, query, since)
                assert values, title
                assert title in QUIET or max(values) > 0, title

    async def spend_is_the_logs():
        records = records_in(log)
        assert await panel_value(server, "cost/Spend") == dollars(records)
        assert await panel_value(server, "overview/Calls") == len(records)

    with (
        prometheus(
            tmp_path, {"sidecar": [f"127.0.0.1:{port}"]}, interval="200ms", rule_files=rules
        ) as server,
        serving(demo, f"http://127.0.0.1:{port}/readyz", tmp_path / "demo.txt"),
    ):
        await eventually(all_is_shown, patience=150)
        await eventually(spend_is_the_logs, patience=60)
        for rule in (await server.api("rules", type="record"))["groups"][0]["rules"]:
            recorded = await server.query(rule["name"])
            assert recorded, rule["name"]
            assert not any({"instance", "job", "run"} & labels.keys() for labels, _ in recorded)


class Pod:
    """An address that Prometheus scrapes, at which sidecars come and go."""

    def __init__(self, name, home, http):
        self.name, self.home, self.http = name, home, http
        self.port, self.ops_port = free_port(), free_port()
        self.address = f"127.0.0.1:{self.ops_port}"

    @contextmanager
    def running(self):
        """The sidecar may linger for an hour, and must leave with the next scrape."""
        serve = [*SIDECAR, "serve", "--port", self.port, "--ops-port", self.ops_port]
        environ = {"SIDECAR_HOME": str(self.home), "SIDECAR_AGENT": self.name, "OPENAI_API_KEY": "test-key"}
        command, output = [*serve, "--log", self.home / "calls.jsonl"], self.home / f"{self.name}.txt"
        with serving(command, f"http://{self.address}/readyz", output, env=environ) as process:
            yield
            process.terminate()
            assert process.wait(timeout=60) == 0

    async def call(self, times):
        body = {"model": "gpt-5", "messages": [{"role": "user", "content": "Hello"}]}
        for _ in range(times):
            async with self.http.post(
                f"http://127.0.0.1:{self.port}/openai/v1/chat/completions",
                json=body,
                headers={"connection": "close"},
            ) as answer:
                assert answer.status == 200


async def test_the_spend_panel_equals_the_log_however_sidecars_come_and_go(provider, http, tmp_path):
    (tmp_path / "config.yaml").write_text(
        json.dumps({"endpoints": {"openai": f"{provider.url}/v1"}, "linger": 3600})
    )
    pods = job, steady, restarted = [Pod(name, tmp_path, http) for name in ("job", "steady", "restarted")]
    log = tmp_path / "calls.jsonl"

    async def spend_becomes(calls, **variables):
        async def equal():
            records = [r for r in records_in(log) if variables.get("agent", r.agent) == r.agent]
            assert len(records) == calls
            assert await panel_value(server, "cost/Spend", **variables) == dollars(records)

        await eventually(equal)

    with prometheus(tmp_path, {"sidecar": [pod.address for pod in pods]}, interval="4s") as server:
        with steady.running():
            await steady.call(5)
            await spend_becomes(5)
            await asyncio.sleep(1.5)
            later = time.time()
            await asyncio.sleep(1.5)

            with job.running():
                await job.call(3)
            for calls in (2, 2, 7):  # neither an equal nor a higher value shows that a counter was reset
                with restarted.running():
                    await restarted.call(calls)
            await steady.call(1)

        await spend_becomes(20)
        await spend_becomes(3, agent="job")
        await spend_becomes(11, agent="restarted")

        since_later = f"{round(time.time() - later)}s"
        assert await panel_value(server, "cost/Spend", window=since_later) == dollars(records_in(log)[5:])

        await asyncio.sleep(1)  # until the last bar is whole
        [bars] = queries("cost/Spend over time", window="1s")
        assert sum(await drawn(server, bars, later - 120)) == dollars(records_in(log))

        usual = await server.value("sum(increase(sidecar_cost_usd_total[1h]))")
        assert usual != dollars(records_in(log))
