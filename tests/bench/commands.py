"""The commands: how soon they are done, and in how much memory."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

from sidecar.core.record import CacheReport
from tests.bench import machine
from tests.bench.features import MANY_MODELS
from tests.bench.tables import Table, seconds, size
from tests.telemetry.samples import BREAK, attempt, record

COMMANDS = (
    "--version", "--help", "check", "models", "providers", "auth list", "schema",
    "env --shell sh", "top --once", "run -- true", "report calls.jsonl",
)  # fmt: skip
MEASURED = """
import resource, subprocess, sys, time
started = time.perf_counter()
child = subprocess.run(sys.argv[1:], capture_output=True, text=True)
assert child.returncode == 0, child.stderr
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024)
"""


async def start_up(rig):
    table = Table("commands", ["From launch to exit", "A small config", "1,000 configured models"])
    async with rig.running(rig.sidecar(), rig.sidecar(config=MANY_MODELS)) as sidecars:
        for sidecar in sidecars:
            _write_log(sidecar.folder / "calls.jsonl", 10, 1)
        for line in COMMANDS:
            table.add(
                f"`sidecar {line}`", *(_median_time(line, one, rig.settings.rounds) for one in sidecars)
            )
    yield table


def _median_time(line, sidecar, rounds):
    env = {"PATH": os.environ["PATH"], "SIDECAR_URL": sidecar.url, **sidecar.environment()}
    return seconds(statistics.median(_run(line, sidecar.folder, env)[0] for _ in range(rounds)))


async def report(rig):
    table = Table("report", ["`sidecar report` on", "Time", "CPU", "Peak memory"])
    records = 20_000 if rig.settings.quick else 1_000_000
    with tempfile.TemporaryDirectory() as folder:
        for turns in (40, 1):
            _write_log(Path(folder) / "calls.jsonl", records, turns)
            wall, cpu, memory = _run("report calls.jsonl", folder, os.environ)
            table.add(f"{records:,} records, {turns} a session", seconds(wall), seconds(cpu), size(memory))
    yield table


async def cache(rig):
    yield _printed_by("cache", ["Cache diagnosis alone", "CPU or memory", "CPU"])


async def telemetry(rig):
    yield _printed_by("telemetry", ["Telemetry alone", "CPU per call"])


def _printed_by(module, columns):
    """These parts are timed with no sockets, by commands of their own whose lines become the rows."""
    lines = _output_of([sys.executable, "-m", f"tests.bench.{module}"]).replace(" us", " µs").splitlines()
    return Table(module, columns, [[*re.split(" {2,}", line), None][: len(columns)] for line in lines])


def _output_of(command, **options):
    return subprocess.check_output(machine.on_core(machine.PROXY_CORE, command), text=True, **options)


def _run(line, folder, env):
    """Return its seconds, CPU seconds and peak bytes. A child of ours would inherit our peak."""
    command = [sys.executable, "-c", MEASURED, sys.executable, "-m", "sidecar", *line.split()]
    return [float(word) for word in _output_of(command, cwd=folder, env=env).split()]


def _write_log(path, records, turns_per_session):
    call = record(trace_id="0" * 32, requested_model="main", cache=CacheReport(cacheable_tokens=100))
    retried = [attempt(result="overloaded", status=529), attempt()]
    with path.open("wb") as log:
        for number in range(records):
            session = f"{number // turns_per_session:032x}"
            varied = msgspec.structs.replace(
                call, id=f"{number:032x}", session=session, owner=session, agent=f"agent-{number % 7}",
                model=f"model-{number % 5}", cost_usd=number % 997 / 10_000,
                cache_break=BREAK if number % 20 == 0 else None,
                attempts=retried if number % 25 == 0 else call.attempts,
            )  # fmt: skip
            log.write(msgspec.json.encode(varied) + b"\n")
