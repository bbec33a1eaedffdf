"""`sidecar demo`, run as a user runs it."""

import asyncio
import json
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from subprocess import PIPE

import pytest
from click.testing import CliRunner

from sidecar.cli import demo as demo_cli

COMMAND = (sys.executable, "-m", "sidecar", "demo")
FREE_PORTS = ("--port=0", "--ops-port=0")


class Demo:
    def __init__(self, process):
        self.process = process

    async def urls(self):
        """The page's and the metrics', once a call has finished."""
        head = (await self.process.stdout.readuntil("✓".encode())).decode()
        return [re.search(rf"http://\S+/{name}", head)[0] for name in ("ui", "metrics")]

    async def ended(self):
        output, errors = await self.process.communicate()
        assert self.process.returncode == 0, errors
        return output.decode(), errors.decode()


@pytest.fixture
async def demo():
    processes = []

    async def demo(*arguments, **environ):
        command = (*COMMAND, *arguments)
        processes.append(
            await asyncio.create_subprocess_exec(*command, stdout=PIPE, stderr=PIPE, env=environ)
        )
        return Demo(processes[-1])

    yield demo
    for process in processes:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def test_it_ignores_the_users_set_up_and_ctrl_c_ends_it_with_the_bill(demo, provider, http, tmp_path):
    (tmp_path / "config.yaml").write_text("not: [valid")
    outside = (
        "HTTP_PROXY",
        "ALL_PROXY",
        "OTEL_EXPORTER_OTLP_ENDPOINT",
        "OPENAI_BASE_URL",
        "SIDECAR_FLEET_URL",
    )
    running = await demo(
        *FREE_PORTS,
        SIDECAR_HOME=str(tmp_path),
        SIDECAR_TOKEN="secret",
        **dict.fromkeys(outside, provider.url),
    )
    page, metrics = await running.urls()

    assert (await http.get(page)).content_type == "text/html"
    assert 'outcome="ok"' in await (await http.get(metrics)).text()
    running.process.send_signal(signal.SIGINT)
    output, errors = await running.ended()
    assert "Retries saved" in output
    assert "\x1b" not in output
    assert (errors, provider.received) == ("", 0)


async def test_records_on_standard_output_add_up_to_the_bill(demo):
    running = await demo(*FREE_PORTS, "--log=-", "--duration=0")
    first = await running.process.stdout.readline()
    running.process.terminate()
    output, commentary = await running.ended()

    records = [json.loads(line) for line in (first, *output.splitlines())]
    dollars, calls = re.search(r"sidecar: \$([\d.]+) for (\d+) call", commentary).groups()
    assert {record["outcome"] for record in records} == {"ok"}
    assert len(records) == int(calls)
    assert sum(record["cost_usd"] for record in records) == pytest.approx(float(dollars), abs=0.005)


def test_it_ends_quietly_when_its_reader_leaves():
    with subprocess.Popen([*COMMAND, *FREE_PORTS, "--duration=0"], stdout=PIPE, stderr=PIPE) as process:
        process.stdout.readline()
        process.stdout.close()

        assert process.stderr.read() == b""


def test_a_default_port_gives_way_but_a_chosen_one_does_not():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = CliRunner().invoke(demo_cli.command, [f"--port={port}", "--ops-port=0"])

        assert demo_cli._if_free(port) == 0
    assert demo_cli._if_free(port) == port
    assert result.exit_code == 2
    assert f"127.0.0.1:{port}" in result.output


@pytest.mark.programs
async def test_unattended_it_plays_every_scene_and_ends_by_itself(demo):
    output, errors = await (await demo(*FREE_PORTS)).ended()

    news = (
        "retry in",
        "queued",
        "circuit open",
        "falls back to gpt-5",
        "circuit closed",
        r"system\[0\] \(timestamp\)",
    )
    assert re.search(".*".join(news), output, re.DOTALL), output
    assert "✗" not in output
    assert set(re.findall(r"(\S+) +\S+ +◆", output)) == {"coder"}
    assert errors == ""
