"""One agent in one scenario. Started by `python -m tests.agents`, inside a network with only loopback."""

import asyncio
import json
import os
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

from sidecar.core.record import Outcome
from sidecar.demo.provider.behaviours import OVERLOADED, outage
from sidecar.demo.provider.caching import ProviderCaches
from sidecar.demo.provider.server import FakeProvider
from sidecar.telemetry.log import read_records
from tests.agents.cast import AGENTS
from tests.agents.model import NOTES, TASK, Model

OUTAGE = 90
PATIENCE = 240
KEY = "dummy-key-of-the-user"
KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY", "google": "GEMINI_API_KEY"}


def clean(model):
    return model


def through_an_outage(model):
    """The provider goes down in mid-task."""
    down = None

    def behave(request):
        nonlocal down
        if down is None and model.notes_read(request):
            down = outage(OUTAGE, after=-0.1, then=model)
        return (down or model)(request)

    return behave


def on_a_fallback(model):
    """Only the fallback answers the middle turns, so the conversation leaves its API and comes back."""

    def behave(request):
        asks_fallback = request.model == model.agent.fallback.partition("/")[2]
        return model(request) if asks_fallback == (model.notes_read(request) in (1, 2)) else OVERLOADED

    return behave


SCENARIOS = {"clean": clean, "outage": through_an_outage, "fallback": on_a_fallback}


def write_config(home, agent, scenario, url):
    config = {"endpoints": {"anthropic": url, "openai": f"{url}/v1", "google": f"{url}/v1beta"}}
    if scenario == "fallback":
        main, backup = (
            dict(zip(("provider", "model"), name.split("/"), strict=True))
            for name in (agent.model, agent.fallback)
        )
        config["models"] = {"main": {**main, "fallbacks": [backup]}}
    (home / "config.yaml").write_text(json.dumps(config))


async def run_agent(agent, scenario, folder):
    environ = {**os.environ, "SIDECAR_HOME": str(folder), agent.key_variable: KEY}
    if scenario == "fallback":
        environ[KEY_VARIABLES[agent.fallback.partition("/")[0]]] = "dummy-key-of-the-fallback"
    command = [
        "-m",
        "sidecar",
        "run",
        "--log",
        folder / "calls.jsonl",
        "--",
        *shlex.split(agent.command),
        TASK,
    ]
    with (folder / "stdout").open("wb") as stdout, (folder / "stderr").open("wb") as stderr:
        process = await asyncio.create_subprocess_exec(
            sys.executable, *command, cwd=folder / "project", env=environ,
            stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, start_new_session=True,
        )  # fmt: skip
    try:
        return await asyncio.wait_for(process.wait(), PATIENCE)
    except TimeoutError:
        os.killpg(process.pid, signal.SIGKILL)
        return await process.wait()


def faults(agent, scenario, records, requests):
    routes = {f"{record.provider}/{record.model}" for record in records}
    primary = [request for request in requests if request.model == agent.model.partition("/")[2]]
    checks = {
        "too few calls were recorded": len(records) > NOTES,
        "the agent saw a failure": all(record.outcome is Outcome.OK for record in records),
        "a call has no price": all(record.cost_usd for record in records),
        "the user's key did not reach its provider alone": all(request.key == KEY for request in primary)
        and not any(
            request.key == KEY for request in requests if request.model == agent.fallback.partition("/")[2]
        ),
    }
    if scenario == "clean":
        checks["a false cache alarm"] = not any(record.cache_break for record in records)
        checks["the cache was never read"] = any(
            record.usage and record.usage.cache_read for record in records
        )
    if scenario == "outage":
        checks["no call waited the outage out"] = any(
            record.duration_ms > (OUTAGE - 1) * 1000 for record in records
        )
    if scenario == "fallback":
        checks["the fallback never answered"] = agent.fallback in routes
        checks["the conversation never came back"] = (
            f"{records[-1].provider}/{records[-1].model}" == agent.model
        )
    return [fault for fault, passed in checks.items() if not passed]


async def main(name, scenario, folder):
    assert [interface for _, interface in socket.if_nameindex()] == ["lo"], (
        "the network must be loopback only"
    )
    agent = AGENTS[name]
    model = Model(agent, folder / "project")
    async with FakeProvider(SCENARIOS[scenario](model), usage_for=ProviderCaches().usage_for) as provider:
        write_config(folder, agent, scenario, provider.url)
        status = await run_agent(agent, scenario, folder)
    for request in provider.requests:
        (folder / f"request-{request.number:02}.json").write_bytes(request.body)
    with (folder / "calls.jsonl").open("rb") as log:
        records = list(read_records(log))
    found = faults(agent, scenario, records, provider.requests)
    if status or model.answer not in (folder / "stdout").read_text():
        found.insert(0, f"the task was not finished (exit status {status})")
    attempts = sum(len(record.attempts) for record in records)
    breaks = sum(bool(record.cache_break) for record in records)
    print(f"{len(records)} calls, {attempts} attempts, {breaks} cache breaks", *found, sep="; ")
    return bool(found)


if __name__ == "__main__":
    sys.exit(asyncio.run(main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))))
