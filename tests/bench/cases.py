"""What is sent. No body is sent twice: agents' conversations grow turn by turn, and then start afresh."""

import base64
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice

import msgspec

from sidecar.core.api import Api
from sidecar.core.usage import Usage
from tests.bench.answers import Canned
from tests.cache.agents import Agent, Said
from tests.cache.world import WORDS, a_tool, prose

TURNS = 20
STEP_BYTES = 2000


def _source_code():
    """What tools return is full of characters that JSON must escape."""
    rng = random.Random(0)
    forms = ('    {} = {}("{}", {})', "def {}({}, {}, {}):", "\t# {} {} → {} {}", "{}/{}.py: {} \\{}")
    return "\n".join(rng.choice(forms).format(*rng.choices(WORDS, k=4)) for _ in range(20_000))


SOURCE_CODE = _source_code()


def take_step(agent, rng):
    """A tool call and its result."""
    call, start = f"call_{rng.getrandbits(64):016x}", rng.randrange(len(SOURCE_CODE) - STEP_BYTES)
    result = SOURCE_CODE[start : start + STEP_BYTES - 500]
    agent.history += [Said("assistant", prose(rng, 30), call), Said("tool", result, call)]


def question(api, rng):
    yield Agent(api, ["Be brief."], history=[Said("user", prose(rng, 220))], marks=False).body()


def conversation(api, rng, kilobytes=200, tools=20):
    """Its turns are that large on average."""
    toolbox = [a_tool(rng, "run"), *(a_tool(rng, f"tool_{number}") for number in range(1, tools))]
    agent = Agent(api, [prose(rng, 3000)], toolbox, [Said("user", prose(rng, 200))])
    for _ in range((kilobytes - 23) * 1000 // STEP_BYTES - TURNS // 2):
        take_step(agent, rng)
    for _ in range(TURNS):
        take_step(agent, rng)
        yield agent.body()


def with_images(api, rng, count):
    """Screenshots of 1 MB each, as Chat Completions takes them."""
    urls = [
        f"data:image/png;base64,{base64.b64encode(rng.randbytes(750_000)).decode()}" for _ in range(count)
    ]
    shown = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}} for url in urls]}
    for body in conversation(api, rng):
        body["messages"].insert(2, shown)
        yield body


@dataclass(frozen=True)
class Case:
    title: str
    bodies: Callable[[Api, random.Random], Iterator[dict]] = conversation
    api: Api = Api.OPENAI_CHAT
    translated_to: Api | None = None
    by_name: bool = False
    asks_usage: bool = True
    usage: Usage = Usage(input=500, cache_read=49_500, output=200)  # noqa: RUF009 (frozen)
    events: int | None = 200  # None: not streamed
    pace: float = 0
    in_one_write: bool = False
    lanes: int = 8  # connections, each with one call at a time
    calls: int = TURNS  # on each lane in a round, time allowing

    @property
    def target(self):
        return self.translated_to or self.api

    @cached_property
    def answer(self):
        answer = Canned(self.target, self.usage, self.events, self.pace)
        if self.in_one_write:
            answer.writes = [b"".join(answer.writes)]
        return answer

    def lane(self, seed, model):
        """The same seed gives every proxy the same conversations."""
        bodies = self._endless(random.Random(seed))
        return [msgspec.json.encode(self._finish(body, model)) for body in islice(bodies, self.calls)]

    def _endless(self, rng):
        while True:
            yield from self.bodies(self.api, rng)

    def _finish(self, body, model):
        if "model" in body:
            body |= {"model": model, "stream": self.events is not None}
        if self.api is Api.OPENAI_CHAT and self.events and self.asks_usage:
            body["stream_options"] = {"include_usage": True}
        return body


SMALL = Case("1 KB call", question, usage=Usage(input=250, output=40), events=None, calls=250)
AGENT = Case("200 KB agent call, streamed")
PACED = replace(SMALL, title="Event of a paced stream", events=60, pace=0.02, lanes=20, calls=1)
TRANSLATED = Case("Agent call, Chat to Anthropic", translated_to=Api.ANTHROPIC)
HUGE = Case("20 MB conversation", partial(conversation, kilobytes=20_000), lanes=1, calls=4)

CORE = {"small": SMALL, "agent": AGENT, "paced": PACED, "translated": TRANSLATED}
SHAPES = {
    "one-write": Case("Chat, all events in one write", in_one_write=True),
    "responses": Case("Responses", api=Api.OPENAI_RESPONSES),
    "anthropic": Case("Anthropic", api=Api.ANTHROPIC),
    "gemini": Case("Gemini", api=Api.GEMINI),
    "bedrock": Case("Bedrock Converse", api=Api.BEDROCK),
    "by-name": Case("Chat, routed by a configured name", by_name=True),
    "no-usage": Case("Chat, usage not asked for", asks_usage=False),
    "unstreamed": Case("Chat, not streamed", events=None),
    "chat-responses": Case("Chat to Responses", translated_to=Api.OPENAI_RESPONSES),
    "chat-gemini": Case("Chat to Gemini", translated_to=Api.GEMINI),
    "chat-bedrock": Case("Chat to Bedrock", translated_to=Api.BEDROCK),
    "anthropic-chat": Case("Anthropic to Chat", api=Api.ANTHROPIC, translated_to=Api.OPENAI_CHAT),
    "responses-anthropic": Case(
        "Responses to Anthropic", api=Api.OPENAI_RESPONSES, translated_to=Api.ANTHROPIC
    ),
    "gemini-chat": Case("Gemini to Chat", api=Api.GEMINI, translated_to=Api.OPENAI_CHAT),
    "tools": Case("1,000 tools (700 KB)", partial(conversation, tools=1000), lanes=2),
    "images": Case("Five images (5 MB)", partial(with_images, count=5), lanes=1, calls=10),
    "2mb": Case("2 MB conversation", partial(conversation, kilobytes=2000), lanes=1),
    "20mb": HUGE,
}
