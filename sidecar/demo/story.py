"""What happens in the demo: five scenes, played again until it is stopped."""

import asyncio
import random
from collections.abc import Callable
from contextlib import suppress
from itertools import count, cycle
from typing import Any

import aiohttp

from sidecar.core.caller import Priority
from sidecar.demo.agents import Agent, anthropic, gemini, openai_chat, openai_responses, prose
from sidecar.demo.provider.behaviours import OVERLOADED, always, by_model, flaky
from sidecar.demo.provider.received import Received
from sidecar.demo.provider.script import Break, Error, Fault, Point, Problem, Reply
from sidecar.demo.provider.server import FakeProvider

SECONDS = 30  # for all the scenes
CLAUDE, GPT, GPT_MINI, GEMINI = "claude-sonnet-4-6", "gpt-5", "gpt-5-mini", "gemini-2.5-pro"
AT_ONCE = 2
SUB_AGENTS = 6


def settings(provider_url: str) -> dict[str, Any]:
    """The sidecar's config. Its circuit is quicker than the default, so that an outage fits in a scene."""
    return {
        "endpoints": {
            "anthropic": provider_url,
            "openai": f"{provider_url}/v1",
            "google": f"{provider_url}/v1beta",
        },
        "models": {
            "main": {
                "provider": "anthropic",
                "model": CLAUDE,
                "fallbacks": [{"provider": "openai", "model": GPT}],
            }
        },
        "admission": {"per_domain": AT_ONCE},
        "circuit": {"min_calls": 3, "window": 4, "failure_rate": 0.6, "open_for": 3},
        "cache": {"excerpts": True},
        "drain": 5,
    }


def answer(request: Received) -> Reply:
    dice = random.Random(request.number)
    words = dice.randint(120, 400)
    return Reply(prose(words, "answer"), events=words // 12, pace=0.03, silence=dice.uniform(0.2, 0.5))


class Story:
    def __init__(
        self,
        provider: FakeProvider,
        http: aiohttp.ClientSession,
        narrate: Callable[[str, str], None],
        stop: asyncio.Event,
    ) -> None:
        self._provider = provider
        self._http = http
        self._narrate = narrate
        self._stop = stop
        self._coder = Agent("coder", CLAUDE, anthropic)
        self._sub_tasks = count(1)
        provider.behaviour = self._usual = flaky(0.04, then=answer)

    async def play(self) -> None:
        """Return once `stop` is set and the calls that were running have ended."""
        async with asyncio.TaskGroup() as self._tasks:
            self._tasks.create_task(self._work(self._coder, rest=0.8))
            self._tasks.create_task(self._work(Agent("reviewer", GPT, openai_responses), rest=3))
            self._tasks.create_task(self._work(Agent("researcher", GEMINI, gemini), rest=4))
            scenes = cycle((self._hiccups, self._crowd, self._outage, self._recovery, self._timestamp))
            while not self._stop.is_set():
                await next(scenes)()

    async def _hiccups(self) -> None:
        self._narrate("Retries", "A stream breaks and a rate limit bites. The agents never notice.")
        broken = Reply(fault=Fault(Break.RESET, Point.AFTER_PREAMBLE))
        self._provider.script(broken, Error(Problem.RATE_LIMIT, retry_after=1))
        await self._wait(5)

    async def _crowd(self) -> None:
        self._narrate(
            "A queue", f"{SUB_AGENTS} sub-agents start together, and a model takes {AT_ONCE} at a time."
        )
        for _ in range(SUB_AGENTS):
            owner, task = self._coder.session, next(self._sub_tasks)
            sub_agent = Agent("sub-agent", GPT_MINI, openai_chat, Priority.BACKGROUND, owner, task)
            self._tasks.create_task(sub_agent.take_turn(self._http))
        await self._wait(4)

    async def _outage(self) -> None:
        self._narrate("An outage", f"Anthropic goes down. The coder's calls are translated for {GPT}.")
        self._provider.behaviour = by_model({CLAUDE: always(OVERLOADED)}, then=self._usual)
        await self._wait(7)
        self._provider.behaviour = self._usual

    async def _recovery(self) -> None:
        self._narrate("Recovery", "Anthropic is back, and the coder's next task finds that out.")
        self._coder.turns_left = 0
        await self._wait(5)

    async def _timestamp(self) -> None:
        self._narrate("A cache break", "The coder starts to update the time in its system prompt.")
        self._coder.watches_the_clock = True
        await self._wait(4.5)
        self._coder.watches_the_clock = False
        await self._wait(4.5)

    async def _work(self, agent: Agent, rest: float) -> None:
        while not self._stop.is_set():
            await agent.take_turn(self._http)
            await self._wait(rest)

    async def _wait(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stop.wait(), seconds)
