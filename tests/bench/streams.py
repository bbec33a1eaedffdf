"""What streams hold, and what holds them up."""

import asyncio
import statistics
from dataclasses import replace
from functools import partial
from itertools import pairwise

from sidecar.core.api import Api
from tests.bench.cases import AGENT, HUGE, question, with_images
from tests.bench.provider import Gate
from tests.bench.tables import Table, seconds, size

AGENTS = replace(AGENT, lanes=1000, calls=1, events=20)
STEADY_CROWDS = (
    ("1 KB prompts, all at once", replace(AGENTS, bodies=question), 1000),
    ("200 KB prompts, ten at a time", AGENTS, 10),
)
BURST = ("200 KB prompts, all at once", AGENTS, 1000)
IMAGES = replace(HUGE, title="20 MB of images", bodies=partial(with_images, count=20))
INTRUDERS = (
    replace(AGENT, title="200 KB conversation"),
    HUGE,
    IMAGES,
    replace(IMAGES, title="20 MB of images, Chat to Anthropic", translated_to=Api.ANTHROPIC),
)


async def open_streams(rig):
    proxies = rig.contenders("tensorzero", "nginx")
    table = Table("streams", ["Memory for each of 1,000 open streams", *(proxy.name for proxy in proxies)])
    for title, case, at_once in (*STEADY_CROWDS, BURST):
        table.add(title, *[size(await memory_per_stream(rig, proxy, case, at_once)) for proxy in proxies])
    yield table


async def memory_per_stream(rig, proxy, case, at_once):
    """In a fresh process, with every stream stopped halfway through its answer."""
    provider = rig.provider
    async with rig.running(proxy):
        await rig.cpu_per_call(proxy, replace(case, lanes=2, calls=5), rig.seed())
        before = proxy.memory
        async with rig.batch(proxy, case, rig.seed()) as send:
            gate = provider.gate = Gate(at_once)
            sending = asyncio.create_task(send())
            while gate.waiting < case.lanes and not sending.done():  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            await proxy.cpu_when_idle()
            held = proxy.memory - before
            gate.opened.set()
            provider.gate = None
            await sending
    return held / case.lanes


async def stall(rig):
    proxies = rig.contenders("tensorzero", "nginx")
    table = Table("stall", ["Longest gap in a stream, beside a", *(proxy.name for proxy in proxies)])
    async with rig.running(*proxies):
        for intruder in INTRUDERS:
            case = replace(intruder, lanes=1, calls=1, pace=0.002, events=150)
            gaps = await rig.rounds(partial(_longest_gap, rig), proxies, case)
            table.add(
                case.title,
                *(seconds(statistics.median(gaps[one])) if one in gaps else None for one in proxies),
            )
    yield table


async def _longest_gap(rig, proxy, case, seed):
    """A bystander streams an event every 2 ms, while a request that was never seen before goes through."""
    bystander = replace(case, bodies=question)
    async with rig.batch(proxy, bystander, seed) as watch, rig.batch(proxy, case, seed) as intrude:
        watching = asyncio.create_task(watch())
        await asyncio.sleep(0.02)
        await intrude()
        (watched,) = await watching
    return max(later - earlier for earlier, later in pairwise(watched.arrivals))
