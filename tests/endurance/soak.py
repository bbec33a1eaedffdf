"""Many calls of every kind, while all that the sidecar leans on goes wrong. Then the books must balance."""

import asyncio
import signal
import statistics
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from sidecar.demo.provider.server import FakeProvider
from sidecar.telemetry.log import read_records
from tests.bench.proxies import tokens_of
from tests.bench.tables import size
from tests.endurance.scenes import FAILING_MODEL, RACING, Scenes
from tests.endurance.stage import SHORT_WAITS, Finding, equal, in_parallel, no_tracebacks, none_of, serving
from tests.programs.process import eventually, free_port

WORKERS = 64
RELOADS = 100
WARM_UP = 80_000  # calls, by when ever-new names have filled every bounded table
FULL_DISK = Path("/dev/full")


def _config(version, provider_url):
    doomed = {"provider": "openai", "model": FAILING_MODEL, "fallbacks": ["to-anthropic"]}
    admission = {"max_in_flight": WORKERS // 2 + version % 8, "per_owner": 4}
    return SHORT_WAITS | {
        "providers": {RACING: {"api": "openai-chat", "base_url": provider_url}},
        "models": {"doomed": doomed},
        "admission": admission,
    }


class Log:
    """A link that the sidecar logs to, which can be turned to a disk with no space left."""

    def __init__(self, folder):
        self.link, self.file = folder / "log", folder / "calls.jsonl"
        self.turn_to(self.file)

    def turn_to(self, target):
        fresh = self.link.with_suffix(".new")
        fresh.symlink_to(target)
        fresh.replace(self.link)

    def call_numbers(self):
        with self.file.open("rb") as file:
            return Counter(int(record.trace_id, 16) for record in read_records(file))


class Soak:
    def __init__(self, calls, log, sidecar, scenes):
        self._calls = calls
        self._log = log
        self._sidecar = sidecar
        self._scenes = scenes
        self.memory = {}  # by the number of calls begun

    async def call(self, number):
        stage, rest = divmod(number, self._calls // RELOADS)
        if not rest:
            self.memory[number] = self._sidecar.memory
            self._disturb(stage)
            if stage % 10 == 0:
                print(f"{number:,} calls, {size(self.memory[number]).text}", file=sys.stderr)
        await self._scenes.play(number)

    def _disturb(self, stage):
        self._log.turn_to(FULL_DISK if stage % 10 == 5 else self._log.file)
        self._sidecar.configure(
            {"no_such_setting": 1} if stage % 4 == 3 else _config(stage, self._sidecar.provider_url)
        )
        self._sidecar.process.send_signal(signal.SIGHUP)


async def soak(calls):
    scenes = Scenes()
    dead_collector = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    with tempfile.TemporaryDirectory() as folder:
        log = Log(Path(folder))
        options = {"env": dead_collector, "options": ["--log", log.link]}
        async with (
            FakeProvider(scenes.provider_step, usage_for=scenes.usage) as provider,
            serving(provider, config=_config(0, provider.url), **options) as (sidecar, http),
        ):
            scenes.http, run, files = http, Soak(calls, log, sidecar, scenes), _open_files(sidecar)
            async with http.get("/events", timeout=None):  # a subscriber that never reads
                await in_parallel(WORKERS, range(1, calls + 1), run.call)
            findings = [
                none_of("No wrong answer", scenes.wrong),
                await _nothing_is_held(http, provider),
                *_books(await sidecar.metrics(), calls, log, provider.ledger),
                _memory(run.memory),
            ]
            await http.close()
            await provider.__aexit__()
            return [*findings, await _files_are_closed(sidecar, files), no_tracebacks(sidecar)]


async def _nothing_is_held(http, provider):
    await asyncio.sleep(1)
    async with http.get("/status") as response:
        status = await response.json()
    held = {
        "slots": status["in_flight"] + sum(domain["in_flight"] for domain in status["domains"]),
        "queued": sum(status["queued"].values()),
        "bytes": status["held_bytes"],
        "requests at the provider": provider.in_flight,
    }
    return none_of("No slot, byte or request left over", [pair for pair in held.items() if pair[1]])


def _books(metric, calls, log, ledger):
    logged = log.call_numbers()
    dropped = {sink: metric("telemetry_dropped_total", sink=sink) for sink in ("log", "spans", "events")}
    yield equal("Calls in the metrics", metric("calls_total"), calls)
    yield equal(
        "Records in the log, or counted as lost to its full disk", len(logged) + dropped["log"], calls
    )
    yield none_of("No call with two records", [number for number, records in logged.items() if records > 1])

    reported, racing = tokens_of(ledger.total), tokens_of(ledger.by_model[RACING])
    for kind in reported:
        raced = min(
            metric("tokens_total", kind=kind, provider=RACING), racing[kind]
        )  # may be fewer, never more
        claim = f"Tokens in the metrics and in the provider's ledger: {kind}"
        yield equal(claim, metric.tokens[kind] - raced, reported[kind] - racing[kind])

    troubles = dropped | {"bad reloads": metric("config_reload_failures_total")}
    counted = ", ".join(f"{name} {count:,.0f}" for name, count in troubles.items())
    long_enough = calls >= WARM_UP  # to fill the buffers of the collector and of the subscriber
    yield Finding(
        "Drops and bad reloads are counted",
        counted,
        all(troubles.values()) or (False if long_enough else None),
    )
    models, agents = (
        {s.labels[name] for s in metric.samples if name in s.labels} for name in ("model", "agent")
    )
    names = f"{len(models)} models, {len(agents)} agents, {len(metric.samples):,} series"
    yield Finding(
        "Labels stay within 50 models, 20 agents and `other`", names, len(models) <= 51 and len(agents) <= 21
    )


def _memory(readings):
    """It rises and falls with the garbage collector, so each end is the median of several readings."""
    claim, peak = "Memory grows by under 5% after warm-up", size(max(readings.values())).text
    warm = [held for calls, held in readings.items() if calls >= WARM_UP]
    if not warm:
        return Finding(claim, f"{peak}, still warming up", None)
    first, last = statistics.median(warm[:5]), statistics.median(warm[-5:])
    measured = f"{last / first - 1:.1%}: from {size(first).text} to {size(last).text}, with a peak of {peak}"
    return Finding(claim, measured, last < first * 1.05)


def _open_files(sidecar):
    return psutil.Process(sidecar.process.pid).num_fds()


async def _files_are_closed(sidecar, before):
    def closed():
        assert _open_files(sidecar) <= before

    with suppress(AssertionError):
        await eventually(closed, patience=5)
    after = _open_files(sidecar)
    return Finding("No socket left open", f"{before} descriptors before, {after} after", after <= before)
