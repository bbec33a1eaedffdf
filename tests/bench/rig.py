"""Starts proxies, sends them a case, checks what comes back, and takes the readings."""

import asyncio
import gc
import statistics
import subprocess
from collections import defaultdict
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, count
from pathlib import Path
from time import perf_counter

from sidecar.core.usage import Usage
from tests.bench import machine
from tests.bench.answers import is_whole
from tests.bench.cases import SMALL
from tests.bench.load import connected, http_request
from tests.bench.peers import PEER_TYPES
from tests.bench.provider import CannedProvider
from tests.bench.proxies import Sidecar

CALL_PATIENCE = 120


@dataclass(frozen=True)
class Settings:
    peers: tuple[str, ...]
    cases: tuple[str, ...]  # empty: all
    rounds: int
    quick: bool
    profile: Path | None = None

    @property
    def seconds(self):
        """After this long, a slow proxy's turn in a round ends with the calls that it has begun."""
        return 0.5 if self.quick else 1

    def chosen(self, cases):
        return {name: case for name, case in cases.items() if name in self.cases} or cases


@dataclass
class Tally:
    calls: int = 0
    usage: Usage = field(default_factory=Usage)


class Rig:
    def __init__(self, settings, provider_url, provider: CannedProvider):
        self.settings = settings
        self.provider = provider
        self.provider_url = provider_url
        self._served = defaultdict(Tally)
        self._seeds = count()

    def sidecar(self, provider_url=None, **options):
        profile = self.settings.profile
        under = ["-m", "cProfile", "-o", profile] if profile and profile.suffix == ".prof" else []
        return Sidecar(provider_url or self.provider_url, python_options=under, **options)

    def contenders(self, *only):
        """The sidecar first, then the chosen peers."""
        names = [name for name in self.settings.peers if name in only or not only]
        return [self.sidecar(), *(PEER_TYPES[name](self.provider_url) for name in names)]

    @asynccontextmanager
    async def running(self, *proxies):
        """Each gets `.start_up`: the seconds from its launch to its first right answer."""
        async with AsyncExitStack() as stack:
            for proxy in proxies:
                self._served[proxy] = Tally()
                await stack.enter_async_context(proxy.running())
                async with self.batch(proxy, replace(SMALL, lanes=1, calls=1), self.seed()) as send:
                    await send()
                    proxy.start_up = perf_counter() - proxy.started
                if isinstance(proxy, Sidecar):
                    self._attach_sampler(proxy)
            yield proxies
            for proxy in proxies:
                await proxy.check_metering(self._served[proxy].calls, self._served[proxy].usage)

    def _attach_sampler(self, sidecar):
        """It ends, and writes its file, when the sidecar does."""
        profile = self.settings.profile
        if profile and profile.suffix != ".prof":
            form = "flamegraph" if profile.suffix == ".svg" else "raw"
            record = [
                "record",
                "--nonblocking",
                "-r",
                500,
                "-f",
                form,
                "-o",
                profile,
                "-p",
                sidecar.process.pid,
            ]
            command = machine.on_core(machine.LOAD_CORE, [machine.PEERS / "py-spy/bin/py-spy", *record])
            subprocess.Popen(command, stdout=subprocess.DEVNULL)

    def seed(self):
        return next(self._seeds)

    @asynccontextmanager
    async def batch(self, proxy, case, seed):
        """Prepare the requests, yield the function that sends them, and check the answers afterwards."""
        path, model, headers = proxy.address(case)
        lanes = [
            [http_request(path, headers, body) for body in case.lane(f"{seed}/{lane}", model)]
            for lane in range(case.lanes)
        ]
        exchanges = []

        async def send(seconds=CALL_PATIENCE):
            async def run(number):
                await asyncio.sleep(case.pace * number / case.lanes)  # so that paced events arrive singly
                if self.provider.gate:
                    await self.provider.gate.approach.acquire()
                return await connections[number].calls(lanes[number], seconds)

            self.provider.answer = case.answer
            async with asyncio.timeout(CALL_PATIENCE):
                exchanges.extend(chain(*await asyncio.gather(*map(run, range(case.lanes)))))
            return exchanges

        bytes_before = self.provider.request_bytes
        async with connected(proxy.port, case.lanes) as connections:
            yield send
        self._check(proxy, case, exchanges)
        passed_on = (self.provider.request_bytes - bytes_before) / len(exchanges)
        assert passed_on > len(lanes[0][0]) * 0.6, f"{proxy.name} passed on only {passed_on:.0f} bytes a call"

    def _check(self, proxy, case, exchanges):
        served = self._served[proxy]
        for exchange in exchanges:
            right = exchange.status == 200 and is_whole(case.api, exchange.body, case.answer.text)
            assert right, f"{proxy.name}, {case.title}: {exchange.status} {exchange.body[-1500:]}"
            served.calls += 1
            served.usage += case.usage

    async def cpu_per_call(self, proxy, case, seed):
        async with self.batch(proxy, case, seed) as send:
            before = proxy.cpu
            calls = len(await send(self.settings.seconds))
            return (await proxy.cpu_when_idle() - before) / calls

    async def cpu_per_event(self, proxy, case, seed):
        """Read while all the streams are under way, which leaves out what the calls themselves cost."""
        async with self.batch(proxy, case, seed) as send:
            provider, events = self.provider, case.lanes * case.events
            start, sending, readings = provider.writes, asyncio.create_task(send()), []
            for share in (0.3, 0.8):
                while provider.writes < start + share * events and not sending.done():  # noqa: ASYNC110
                    await asyncio.sleep(0.02)
                readings.append((proxy.cpu, provider.writes))
            await sending
        (cpu_before, sent_before), (cpu, sent) = readings
        return (cpu - cpu_before) / (sent - sent_before)

    async def latencies(self, proxy, case, seed):
        """Seconds to the last byte, one call at a time."""
        async with self.batch(proxy, replace(case, lanes=1, calls=case.calls * 2), seed) as send:
            return [exchange.seconds for exchange in await send(self.settings.seconds / 2)]

    async def rounds(self, reading, proxies, case):
        """Each proxy's readings. They take turns, in a rotating order, after one round of warming up."""
        able = [proxy for proxy in proxies if proxy.address(case)]
        readings = {proxy: [] for proxy in able}
        for number in range(1 + self.settings.rounds):
            seed, first = self.seed(), number % len(able)
            for proxy in able[first:] + able[:first]:
                gc.collect()  # it is off otherwise: its pauses would show as the proxy's
                readings[proxy].append(await reading(proxy, case, seed))
        return {proxy: values[1:] for proxy, values in readings.items()}

    async def cpu(self, proxies, case):
        """The median round's CPU seconds for a call or, if the case is paced, for an event."""
        readings = await self.rounds(self.cpu_per_event if case.pace else self.cpu_per_call, proxies, case)
        return {proxy: statistics.median(values) for proxy, values in readings.items()}
