"""The tracker between agents and modelled providers, on a clock that only the test moves."""

import json
import random
from dataclasses import dataclass
from functools import cache

from sidecar.cache.tracker import PromptCache
from sidecar.catalog.pricing import Pricer
from sidecar.catalog.target import Channel, Target
from sidecar.config.schema import CacheSettings, Timeouts, UserPrice
from sidecar.core.api import Api, Operation
from sidecar.core.caller import Caller
from sidecar.core.record import CacheBreak, CacheReport
from sidecar.core.usage import Metering, Usage
from sidecar.demo.provider.caching import ProviderCaches
from sidecar.wire.parsing import read_request
from sidecar.wire.request import Endpoint
from tests.cache.agents import EXPLICIT, Agent, Said

PRICE = UserPrice(input=3, output=15, cache_read=0.3, cache_write=3.75)
MAKERS = {Api.ANTHROPIC: "anthropic", Api.BEDROCK: "amazon-bedrock", Api.GEMINI: "google"}
_letters = random.Random(0)
WORDS = ["".join(_letters.choices("etaoinshrdlucmfw", k=_letters.randint(2, 8))) for _ in range(20_000)]


def prose(rng, tokens):
    count = max(tokens * 2 // 3, 4)
    start = rng.randrange(len(WORDS) - count)
    return " ".join([*rng.choices(WORDS, k=3), *WORDS[start : start + count]])


def a_tool(rng, name):
    properties = {"path": {"type": "string"}, "depth": {"type": "integer"}}
    return {
        "name": name,
        "description": prose(rng, 80),
        "parameters": {"type": "object", "properties": properties},
    }


def an_agent(api, rng, **changes):
    """About 4,000 tokens, with its first question."""
    tools = [a_tool(rng, f"tool_{number}") for number in range(6)]
    system = [prose(rng, 1500), prose(rng, 800)]
    return Agent(api, system, tools, [Said("user", prose(rng, 900))], **changes)


def converse(agent, rng, tokens=900):
    agent.history += [Said("assistant", prose(rng, 100)), Said("user", prose(rng, tokens))]


@cache
def target_for(api, model, provider=None, price=PRICE):
    provider = provider or MAKERS.get(api, "openai")
    channel = Channel(provider=provider, base_url=f"https://{provider}.example")
    return Target(channel=channel, api=api, model=model, timeouts=Timeouts(), price=price)


def request_of(api, body, model=None):
    in_path = model if api in (Api.GEMINI, Api.BEDROCK) else None
    endpoint = Endpoint(path="/", api=api, operation=Operation.GENERATE, model=in_path)
    return read_request(endpoint, "", body if isinstance(body, bytes) else json.dumps(body).encode())


@dataclass
class Result:
    session: str
    usage: Usage
    cache_break: CacheBreak | None
    report: CacheReport
    sent: dict

    @property
    def found(self):
        return self.cache_break and (self.cache_break.cause, self.cache_break.where)

    @property
    def cost(self):
        usage = self.usage
        return (3 * usage.input + 0.3 * usage.cache_read + 3.75 * usage.cache_write) / 1e6


class World:
    def __init__(self, **settings):
        self.now = 0.0
        self.settings = CacheSettings(**settings)
        self.providers = ProviderCaches(lambda: self.now, write_delay=0.5)
        self.cache = PromptCache(Pricer({}), lambda: self.now)

    def start(self, agent, session=None, *, body=None, target=None):
        """Send a call. The function that is returned ends it, with the modelled usage unless given one."""
        target = target or target_for(agent.api, agent.model)
        request = request_of(agent.api, body or agent.body(), agent.model)
        turn = self.cache.begin(request, Caller(session=session), self.settings)
        sent = json.loads(turn.request_for(target).body)
        key = {"authorization": target.channel.provider}
        modelled = self.providers.usage_for(agent.api, target.model, sent, key)

        def end(usage=None, account=0, **metering):
            self.now += 1
            turn.answering()
            turn.let_go_of_request()
            usage = usage or modelled
            outcome = turn.finish(
                target, Metering(usage=usage, **{"reports_caching": True} | metering), account
            )
            return Result(turn.session, usage, *outcome, sent)

        return end

    def call(self, agent, session=None, usage=None, *, body=None, target=None, **metering):
        return self.start(agent, session, body=body, target=target)(usage, **metering)


def lost_too_much(api, earlier, later):
    """The definition of a break, apart from the code under test."""
    if api in EXPLICIT:
        left = earlier.cache_read + earlier.cache_write
    else:
        left = earlier.prompt if earlier.prompt >= (2048 if api is Api.GEMINI else 1024) else 0
    shortfall = left - later.cache_read
    return shortfall > left / 20 and shortfall > sorted((512, left / 10, 2000))[1]
