"""What queueing costs, whom it lets go first, and what pacing spares a provider."""

import asyncio
import json
import random
import statistics
from collections import Counter
from contextlib import asynccontextmanager
from dataclasses import replace

import aiohttp

from sidecar.demo.provider.behaviours import always, rate_limited
from sidecar.demo.provider.script import Error, Reply
from sidecar.demo.provider.server import FakeProvider
from tests.bench.cases import SMALL
from tests.bench.load import meanwhile
from tests.bench.tables import Table, percent, seconds, whole
from tests.harness import CHAT, MESSAGES, prompt

SLOTS = 4
LIMITED = {"admission": {"per_domain": SLOTS}}
SLOT_SECONDS = 0.1
CALLS_PER_SECOND = 20


async def queueing(rig):
    table = Table("queueing", ["Calls waiting", "CPU per 1 KB call", "Mean wait"])
    async with rig.running(rig.sidecar(config=LIMITED)) as (sidecar,):
        for waiting in (10, 100, 1000):
            case = replace(SMALL, lanes=waiting + SLOTS, calls=3000 // waiting)
            before = await sidecar.metrics()
            cpu = await rig.cpu([sidecar], case)
            after = await sidecar.metrics()
            waited, calls = (after(name) - before(name) for name in ("queue_wait_seconds_sum", "calls_total"))
            table.add(f"{waiting:,}", seconds(cpu[sidecar]), seconds(waited / calls))
    yield table


async def priority(rig):
    table = Table(
        "priority", ["Priority", "Median wait", "Longest wait", "Most calls let go while it waited"]
    )
    async with (
        FakeProvider(always(Reply(delay=SLOT_SECONDS))) as provider,
        rig.sidecar(provider.url, config=LIMITED).running() as sidecar,
        _client(sidecar) as http,
        _following_events(http) as events,
        _crowd(http, 40, CHAT, prompt(), "background"),
    ):
        await provider.until(lambda: provider.received > 2 * SLOTS)
        for name, probes in (("foreground", 20), ("background", 3)):
            waits, passed = zip(*[await _probe(http, events, name) for _ in range(probes)], strict=True)
            table.add(name, seconds(statistics.median(waits)), seconds(max(waits)), whole(max(passed)))
    yield table


async def _probe(http, events, priority):
    """Return its wait in the queue, and how many other calls were admitted meanwhile."""
    await asyncio.sleep(random.uniform(0, SLOT_SECONDS))
    call = await _call(http, CHAT, prompt(), {"x-sidecar-priority": priority, "x-sidecar-owner": "probe"})
    async with http.get(f"/calls/{call}") as response:
        record = await response.json()
    between = events[events.index(("queued", call)) : events.index(("admitted", call))]
    return record["queue_ms"] / 1000, sum(kind == "admitted" for kind, _ in between)


async def pacing(rig):
    columns = ["Headers", "429s, plain retrying", "429s, pacing", "Fewer by"]
    table = Table("pacing", [*columns, "Throughput, plain retrying", "Throughput, pacing"])
    duration = 3 if rig.settings.quick else 10
    for title, path, body in (
        ("OpenAI's", CHAT, prompt()),
        ("Anthropic's", MESSAGES, prompt(model="claude-sonnet-4-5", max_tokens=100)),
    ):
        runs = [_against_a_bucket(rig, path, body, paces, duration) for paces in (False, True)]
        (plain, plain_share), (paced, paced_share) = await asyncio.gather(*runs)
        table.add(
            title, whole(plain), whole(paced), *map(percent, (1 - paced / plain, plain_share, paced_share))
        )
    yield table


async def _against_a_bucket(rig, path, body, paces, duration):
    """Return the number of 429s, and the share of the allowed calls that were answered."""
    bucket, steps = rate_limited(CALLS_PER_SECOND, per=1, then=always(Reply(delay=SLOT_SECONDS))), Counter()

    def counting(request):
        step = bucket(request)
        steps[type(step)] += 1
        return step

    async with (
        FakeProvider(counting) as provider,
        rig.sidecar(provider.url, config={"admission": {"pacing": paces}}).running() as sidecar,
        _client(sidecar) as http,
    ):
        await _call(http, path, body, {})  # until its first answer, a limit is unknown
        async with _crowd(http, 32, path, body, "foreground"):
            await asyncio.sleep(duration)
            return steps[Error], steps[Reply] / (CALLS_PER_SECOND * (1 + duration))


def _client(sidecar):
    return aiohttp.ClientSession(sidecar.url)


async def _call(http, path, body, headers):
    async with http.post(path, json=body, headers=headers, raise_for_status=True) as response:
        await response.read()
        return response.headers["x-sidecar-call-id"]


@asynccontextmanager
async def _crowd(http, agents, path, body, priority):
    """Agents that each call again as soon as they have an answer."""

    async def work(owner):
        while True:
            await _call(http, path, body, {"x-sidecar-priority": priority, "x-sidecar-owner": owner})

    async with meanwhile(*(work(f"agent-{number}") for number in range(agents))):
        yield


@asynccontextmanager
async def _following_events(http):
    events = []

    async def follow(response):
        async for line in response.content:
            if line.startswith(b"data:"):
                event = json.loads(line.removeprefix(b"data:"))
                events.append((event["type"], event["call_id"]))

    async with http.get("/events") as response, meanwhile(follow(response)):
        yield events
