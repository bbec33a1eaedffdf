"""The chart's example: a simulated agent, and the fake provider that it reaches through the sidecar."""

import asyncio
import os
import signal
import sys
from itertools import count

import aiohttp

from sidecar.demo.agents import Agent, Json, anthropic
from sidecar.demo.provider.behaviours import flaky
from sidecar.demo.provider.caching import ProviderCaches
from sidecar.demo.provider.server import FakeProvider


def to_example(agent: Agent) -> tuple[str, Json]:
    return "/example/v1/messages", anthropic(agent)[1]


async def main(provider_port: int, turns: int) -> None:
    """With 0 turns it never stops."""
    agent = Agent("example", "example-model", to_example)
    async with (
        FakeProvider(flaky(0.1), usage_for=ProviderCaches().usage_for, port=provider_port, keep=0),
        aiohttp.ClientSession(os.environ["SIDECAR_URL"]) as http,
    ):
        for turn in count(1):
            agent.watches_the_clock = turn % 10 == 0  # which breaks the prompt cache
            await agent.take_turn(http)
            if turn == turns:
                return
            await asyncio.sleep(2)


signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # process 1 of a container has no default handler
asyncio.run(main(*map(int, sys.argv[1:])))
