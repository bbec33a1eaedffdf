"""The sidecar beside its peers: CPU, added latency, memory and start-up."""

import statistics
from itertools import chain

from yarl import URL

from tests.bench.cases import AGENT, CORE, PACED, SHAPES, SMALL, TRANSLATED
from tests.bench.machine import MEGABYTE
from tests.bench.peers import Relay, TensorZero
from tests.bench.tables import Table, ratio, seconds, size

# The sidecar's figure as a share of TensorZero's: what it must be at most, and what we aim for.
TARGETS = {SMALL: (1.25, 1 / 2), AGENT: (1 / 5, 1 / 10), PACED: (1 / 1.5, 1 / 2), TRANSLATED: (1 / 2, None)}
MEMORY_AIM = 50 * MEGABYTE
SAMPLES_FOR_P99 = 100
SLOW_START = 5


class Direct(Relay):
    """No proxy: never started, and reached at the provider's own port."""

    name = "no proxy"

    @property
    def port(self):
        return URL(self.provider_url).port


async def core(rig):
    cases, proxies = rig.settings.chosen(CORE).values(), rig.contenders()
    table = Table("core", ["", *(proxy.name for proxy in proxies)])
    start_ups = {proxy: await _start_ups(rig, proxy) for proxy in proxies}
    async with rig.running(*proxies):
        cpu = {case: await rig.cpu(proxies, case) for case in cases}
        for case in cases:
            table.add(f"CPU: {case.title}", *(seconds(cpu[case].get(proxy)) for proxy in proxies))
        for case in cases:
            if case in (SMALL, AGENT) and not rig.settings.profile:
                table.rows += await _added_latency(rig, proxies, case)
        memory = {proxy: proxy.memory for proxy in proxies}
    table.add("Memory after all that", *map(size, memory.values()))
    starts = (statistics.median([proxy.start_up, *start_ups[proxy]]) for proxy in proxies)
    table.add("From launch to first answer", *map(seconds, starts))
    table.add("Version", *(proxy.version for proxy in proxies))
    yield table
    if rival := next((proxy for proxy in proxies if isinstance(proxy, TensorZero)), None):
        yield _against_targets(proxies[0], rival, cpu, memory)


async def shapes(rig):
    proxies = rig.contenders("tensorzero", "nginx")
    table = Table("shapes", ["CPU per call", *(proxy.name for proxy in proxies)])
    async with rig.running(*proxies):
        for case in rig.settings.chosen(SHAPES).values():
            cpu = await rig.cpu(proxies, case)
            table.add(case.title, *(seconds(cpu.get(proxy)) for proxy in proxies))
    yield table


async def _start_ups(rig, proxy):
    """One for each round but the last, which is the launch that goes on to serve."""
    readings = []
    while len(readings) < rig.settings.rounds - 1 and sum(readings) < SLOW_START:
        async with rig.running(proxy):
            readings.append(proxy.start_up)
    return readings


async def _added_latency(rig, proxies, case):
    direct = Direct(rig.provider_url)
    rounds = await rig.rounds(rig.latencies, [direct, *proxies], case)
    samples = {proxy: list(chain(*lists)) for proxy, lists in rounds.items()}

    def added(proxy, percentile):
        if percentile == 99 and len(samples[proxy]) < SAMPLES_FOR_P99:
            return None
        theirs, floor = (
            sorted(samples[one])[len(samples[one]) * percentile // 100] for one in (proxy, direct)
        )
        return seconds(theirs - floor)

    return [
        [f"Added latency, p{percentile}: {case.title}", *(added(proxy, percentile) for proxy in proxies)]
        for percentile in (50, 99)
    ]


def _against_targets(sidecar, rival, cpu, memory):
    table = Table("targets", ["As a share of TensorZero's", "sidecar", "must", "aim", "reached"])

    def add(title, figures, must, aim):
        share = figures[sidecar] / figures[rival]
        reached = "aim" if aim and share <= aim else "must" if share <= must else "**neither**"
        table.add(title, ratio(share), ratio(must), aim and ratio(aim), reached)

    for case, figures in cpu.items():
        add(f"CPU: {case.title}", figures, *TARGETS[case])
    add("Memory (the aim is 50 MB)", memory, 1, MEMORY_AIM / memory[rival])
    return table
