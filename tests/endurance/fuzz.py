"""Damaged requests and damaged answers, in every pair of APIs: the sidecar itself must never fail."""

import json
import random
import re

import aiohttp

from sidecar.core.api import Api
from sidecar.core.usage import Usage
from sidecar.demo.provider.answer import Answer
from sidecar.demo.provider.playback import DIALECTS, JSON
from sidecar.demo.provider.script import Raw, Reply, ToolCall
from sidecar.demo.provider.server import FakeProvider
from tests.bench.cases import take_step
from tests.cache.agents import Agent, Said
from tests.cache.world import a_tool
from tests.endurance.stage import (
    CLIENT_APIS,
    by_name,
    direct,
    equal,
    in_parallel,
    no_tracebacks,
    none_of,
    serving,
)

ODD_VALUES = (
    None,
    True,
    0,
    -1,
    1.5,
    10**30,
    float("inf"),
    "",
    "text",
    "\ud800",
    "\x00",
    [],
    [None],
    [[]],
    {},
    {"type": 1},
)
ODD_BYTES = (b"", b"\n", b"\n\n", b"\r", b'"', b"\\", b"{", b"]", b",", b"\xff", b"\x00", b"data: ")
REPLY = Reply("Let me look.", [ToolCall("run", {"command": "ls"})], thinking="Hm.", events=2)
USAGE = Usage(input=10, cache_read=2000, cache_write=30, output=40, reasoning=5)
CONFIG = {
    "retry": {"retries": 0},
    "circuit": {"enabled": False},
    "admission": {"pacing": False},
    "cache": {"excerpts": True, "repair": ["tool_order", "breakpoints", "cache_key"]},
}
_DOCUMENT = re.compile(rb"(?<=data: )\{.*\}|^\{.*\}$")


def _places(value):
    """Every container in it, with each of its keys."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from _places(value[key])


def damage_json(text, rng):
    """Still JSON, as Python writes it, but with one value gone or of the wrong kind."""
    document = json.loads(text)
    container, key = rng.choice(list(_places(document)))
    if rng.random() < 0.2:
        del container[key]
    else:
        container[key] = rng.choice(ODD_VALUES)
    return json.dumps(document, separators=(",", ":")).encode()


def damage(data, rng):
    if (found := _DOCUMENT.search(data)) and rng.random() < 0.8:
        return data[: found.start()] + damage_json(found[0], rng) + data[found.end() :]
    at = rng.randrange(len(data))
    return data[:at] + rng.choice(ODD_BYTES) + data[at + rng.choice((0, 1, 20, len(data))) :]


def _provider_step(request):
    if not (seed := _seed_in(request.body)):
        return REPLY
    rng, dialect = random.Random(seed), DIALECTS[request.api]
    answer = Answer(request, REPLY, dialect.reportable(USAGE))
    if request.stream:
        content_type, chunks = (
            dialect.stream_type,
            [event.data for part in dialect.stream(answer) for event in part],
        )
    else:
        content_type, chunks = JSON, [json.dumps(dialect.whole(answer)).encode()]
    hit = rng.randrange(len(chunks))
    chunks[hit : hit + 1] = rng.choices([[damage(chunks[hit], rng)], [], [chunks[hit]] * 2], (8, 1, 1))[0]
    return Raw(chunks, content_type, status=rng.choice((200, 200, 200, 200, 400, 429)))


def _seed_in(body):
    """The prompt asks for a damaged answer, as that reaches the provider in any API."""
    return (found := re.search(rb"damage answer \d+", body)) and found[0]


def _call(number):
    """Odd numbers have a damaged request, even ones a damaged answer. The number alone decides how."""
    rng = random.Random(number)
    api = rng.choice(list(Api))
    asking = Said("user", "Hello." if number % 2 else f"Please damage answer {number}.")
    agent = Agent(api, ["Be brief."], [a_tool(rng, "run")], [asking], as_lists=rng.random() < 0.5)
    take_step(agent, rng)
    body = agent.body() | ({"stream": False} if "model" in agent.body() and rng.random() < 0.3 else {})
    translated = api in CLIENT_APIS and rng.random() < 0.7
    path, data = by_name(api, body, f"to-{rng.choice(list(Api))}") if translated else direct(api, body)
    return path, damage(data, rng) if number % 2 else data


async def fuzz(calls):
    failed = []

    async def call(number):
        path, body = _call(number)
        try:
            async with http.post(path, data=body) as response:
                answer = await response.read()
            if response.headers.get("x-sidecar-error") == "internal_error" or b"The sidecar failed" in answer:
                failed.append(number)
        except (aiohttp.ClientError, TimeoutError) as error:
            failed.append((number, error))

    async with FakeProvider(_provider_step) as provider, serving(provider, config=CONFIG) as (sidecar, http):
        await in_parallel(16, range(calls), call)
        recorded = (await sidecar.metrics())("calls_total")
        return [
            none_of("No internal error", failed),
            equal("Calls recorded", recorded, calls),
            no_tracebacks(sidecar),
        ]
