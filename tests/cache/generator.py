"""Seeded teams of agents that share a prompt: healthy, or with breaks of a known cause and place."""

import random
import uuid
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field, replace

from sidecar.core.api import Api
from sidecar.core.usage import Usage
from tests.cache.agents import EXPLICIT, MODELS, Agent, Said
from tests.cache.world import World, a_tool, an_agent, lost_too_much, prose, target_for

ANYWHERE = object()


@dataclass
class Tally:
    healthy: int = 0
    injected: Counter = field(default_factory=Counter)  # by API and cause
    false_alarms: list = field(default_factory=list)
    wrong: list = field(default_factory=list)


@dataclass
class Member:
    agent: Agent
    session: str | None
    provider: str | None = None
    last: Usage | None = None
    sent: int = 0  # how many messages its last call had
    due: tuple | None = None  # the cause and place, if its next call is a break


class Team:
    def __init__(self, world, rng, api, tally):
        self.world, self.rng, self.api, self.tally = world, rng, api, tally
        model = an_agent(api, rng, tools_in_input=rng.random() < 0.5)
        self.thinks, self.bills = rng.random() < 0.3, rng.random() < 0.5
        self.members = []
        shared = self.new_id()
        ids = rng.choice([lambda: None, lambda: None, self.new_id, lambda: shared])
        same_opening = rng.random() < 0.3
        for _ in range(rng.randint(1, 4)):
            agent = deepcopy(model)
            if not same_opening:
                agent.history = [Said("user", prose(rng, 900))]
            self.members.append(Member(agent, ids()))

    def new_id(self):
        return str(uuid.UUID(int=self.rng.getrandbits(128)))

    def run(self, turns, break_rate):
        for _ in range(turns):
            for member in self.rng.sample(self.members, len(self.members)):
                if member.last:
                    self.advance(member.agent)
                if member.last and not member.due and self.rng.random() < break_rate:
                    self.inject(member)
                elif member.last and not member.due and self.rng.random() < 0.3:
                    self.rng.choice([self.title, self.summary, self.delegate, self.branch, self.compact])(
                        member
                    )
                self.turn(member)

    def advance(self, agent):
        rng = self.rng
        call = f"call_{rng.getrandbits(40):x}" if rng.random() < 0.7 else ""
        thinking = prose(rng, 200) if self.thinks else ""
        agent.history.append(Said("assistant", prose(rng, rng.randint(10, 300)), call, thinking))
        agent.history.append(Said("tool" if call else "user", prose(rng, rng.randint(10, 1500)), call))

    def start(self, member, agent):
        agent.as_lists = self.rng.random() < 0.5
        agent.billing_header = f"{self.rng.getrandbits(20):x}" if self.bills else None
        fields = list(agent.body().items())
        self.rng.shuffle(fields)
        target = target_for(self.api, agent.model, member.provider)
        return self.world.start(agent, member.session, body=dict(fields), target=target)

    def turn(self, member):
        result = self.start(member, member.agent)()
        if member.due and lost_too_much(self.api, member.last, result.usage):
            cause, where = member.due
            self.tally.injected[self.api, cause] += 1
            if not result.found or result.found[0] != cause or where not in (ANYWHERE, result.found[1]):
                self.tally.wrong.append((self.api, member.due, result.found, member.session))
        else:
            self.expect_quiet(result)
        member.last, member.sent, member.due = result.usage, len(member.agent.history), None
        if not member.agent.marks:
            member.agent.marks = True
        elif self.rng.random() < 0.05:  # the client did not like the answer, and asks again
            member.last = self.expect_quiet(self.start(member, member.agent)()).usage

    def expect_quiet(self, result):
        self.tally.healthy += 1
        if result.cache_break:
            self.tally.false_alarms.append((self.api, result.cache_break))
        return result

    def aside(self, member, **changes):
        self.expect_quiet(self.start(member, replace(member.agent, **changes))())

    def title(self, member):
        model = self.rng.choice(MODELS[self.api])
        self.aside(member, system=["Name this."], tools=[], history=member.agent.history[:1], model=model)

    def summary(self, member):
        history = [*member.agent.history, Said("user", "Summarise all this.")]
        model, tools = self.rng.choice(MODELS[self.api]), self.rng.choice([[], member.agent.tools])
        self.aside(member, system=["You write summaries."], tools=tools, history=history, model=model)

    def delegate(self, member):
        """Sub-agents that run at once, with the same id, and a prompt of their own or their parent's."""
        parent = self.rng.choice([member.agent, an_agent(self.api, self.rng)])
        agents = [replace(parent, history=[Said("user", prose(self.rng, 800))]) for _ in range(2)]
        for _ in range(2):
            for end in [self.start(member, agent) for agent in agents]:
                self.expect_quiet(end())
            for agent in agents:
                self.advance(agent)

    def branch(self, member):
        history = member.agent.history
        back = self.rng.randrange(0, member.sent, 2)
        member.agent.history = [*history[:back], replace(history[back], text=prose(self.rng, 600))]

    def compact(self, member):
        history = member.agent.history
        if len(history) > 8:
            member.agent.history = [Said("user", prose(self.rng, 400)), *self.rng.choice([[], history[-2:]])]

    def inject(self, member):
        causes = [
            "model",
            "route",
            "tools",
            "tool_order",
            "system",
            "messages",
            "parameters",
            "ttl",
            "server",
        ]
        cause = self.rng.choice(causes + ["breakpoints"] * (self.api in EXPLICIT))
        if cause in ("ttl", "server"):
            self.lose_everything(member, cause)
        else:
            member.due = cause, getattr(self, f"break_{cause}")(member)

    def lose_everything(self, member, cause):
        """With thinking that is stripped in the same turn, a loss at the server cannot be told."""
        if any(other.due for other in self.members) or (cause == "server" and self.thinks):
            return
        if cause == "ttl":
            self.world.now += self.rng.uniform(700, 5000)
        else:
            self.world.providers.evict()
        for other in self.members:
            other.due = other.last and (cause, None)

    def break_model(self, member):
        member.agent.model = next(model for model in MODELS[self.api] if model != member.agent.model)
        return ANYWHERE if self.api in (Api.GEMINI, Api.BEDROCK) else "model"

    def break_route(self, member):
        member.provider = f"reseller-{self.rng.getrandbits(32)}"

    def break_tools(self, member):
        tools = member.agent.tools
        at, kind = self.rng.randrange(len(tools)), self.rng.choice(["edit", "add", "remove", "keys"])
        if kind == "add" or len(tools) < 4:
            at = self.rng.choice([at, len(tools)])
            tools.insert(at, a_tool(self.rng, self.new_id()))
        elif kind == "remove":
            del tools[at]
        elif kind == "keys":
            tools[at]["parameters"] = dict(reversed(tools[at]["parameters"].items()))
        else:
            tools[at]["description"] += " Use it with care."
        return member.agent.tool_place(at)

    def break_tool_order(self, member):
        tools = member.agent.tools
        first, second = sorted(self.rng.sample(range(len(tools)), 2))
        tools[first], tools[second] = tools[second], tools[first]
        return member.agent.tool_place(first)

    def break_system(self, member):
        at = self.rng.randrange(len(member.agent.system))
        member.agent.system[at] = self.edited(member.agent.system[at])
        return member.agent.system_place(at)

    def break_messages(self, member):
        history = member.agent.history
        at = self.rng.randrange(member.sent)
        history[at] = replace(history[at], text=self.edited(history[at].text))
        return member.agent.message_place(at)

    def break_parameters(self, member):
        member.agent.effort = "high" if member.agent.effort == "low" else "low"
        return member.agent.effort_place()

    def break_breakpoints(self, member):
        member.agent.marks = False
        return member.agent.message_place(member.sent - 1)

    def edited(self, text):
        insert = self.rng.choice(
            [f"It is {self.world.now:.0f} now. ", f"Run {self.new_id()}. ", "Be brief. "]
        )
        at = self.rng.choice([0, len(text), self.rng.randrange(len(text))])
        return text[:at] + insert + text[at:]


def generate(seed, *, breaks=0, healthy=0):
    """Run teams of every API until there have been that many breaks, or healthy turns."""
    rng, world, tally = random.Random(seed), World(), Tally()
    while tally.injected.total() < breaks or tally.healthy < healthy:
        for api in Api:
            Team(world, rng, api, tally).run(turns=rng.randint(3, 10), break_rate=0.4 if breaks else 0)
    return tally
