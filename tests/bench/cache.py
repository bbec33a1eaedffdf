"""CPU time to split a request and follow it, and the memory held: `python -m tests.bench.cache`."""

import base64
import json
import random
import statistics
import time
import tracemalloc
from dataclasses import replace

from sidecar.core.api import Api
from sidecar.core.caller import Caller
from sidecar.core.usage import Metering, Usage
from tests.cache.agents import Agent, Said
from tests.cache.world import World, a_tool, an_agent, converse, prose, request_of, target_for

rng = random.Random(1)


def timed(world, agent, session=None, body=None, kind="cache_read"):
    """Return the microseconds of one call, all of whose prompt is billed as that kind."""
    body = json.dumps(body or agent.body()).encode()
    target, caller = target_for(agent.api, agent.model), Caller(session=session)
    metering = Metering(usage=Usage(**{kind: len(body) // 4}), reports_caching=True)
    start = time.thread_time_ns()
    turn = world.cache.begin(request_of(agent.api, body, agent.model), caller, world.settings)
    turn.request_for(target)
    turn.leader(target)
    turn.answering()
    turn.let_go_of_request()
    turn.finish(target, metering)
    return (time.thread_time_ns() - start) / 1000


def growing(name, agent, session=None, turns=15, **settings):
    world = World(**settings)
    first = timed(world, agent, session)
    later = []
    for _ in range(turns):
        converse(agent, rng, 100)
        later.append(timed(world, agent, session))
    print(f"{name:<44}{statistics.median(later):>10,.0f} us a turn{first:>12,.0f} us when first seen")


def of_size(api, kilobytes, tokens=1200):
    agent = an_agent(api, rng)
    agent.tools += [a_tool(rng, f"extra_{number}") for number in range(14)]
    for _ in range((kilobytes - 25) * 1000 // (4 * (tokens + 110))):
        converse(agent, rng, tokens)
    return agent


def small(api, session):
    world = World()
    agents = [
        Agent(api, ["Be brief."], history=[Said("user", prose(rng, 220))], marks=False) for _ in range(3000)
    ]
    new = statistics.median([timed(world, agent, session) for agent in agents])
    same = statistics.median([timed(world, agents[0], session) for _ in agents])
    name = f"1 KB, {api}, {'with' if session else 'no'} header"
    print(f"{name:<44}{same:>10,.1f} us repeated{new:>10,.1f} us when new")


def missing(name, agent, change):
    world, times = World(), []
    for number in range(15):
        change(agent, number)
        times.append(timed(world, agent, "named", kind="cache_write"))
    print(f"{name:<44}{statistics.median(times):>10,.0f} us a turn")


def restamp(agent, number):
    agent.system[0] = f"10:{number:02} {agent.system[0][6:]}"
    converse(agent, rng, 100)


def edit_history(agent, number):
    agent.history[number] = replace(agent.history[number], text="[cleared]")
    converse(agent, rng, 100)


def images():
    world, agent = World(), an_agent(Api.ANTHROPIC, rng)
    sources = [
        {"type": "base64", "data": base64.b64encode(rng.randbytes(750_000)).decode()} for _ in range(20)
    ]
    shown = [{"role": "user", "content": [{"type": "image", "source": source}]} for source in sources]
    times = []
    for _ in range(4):
        converse(agent, rng)
        body = agent.body()
        times.append(timed(world, agent, body=body | {"messages": shown + body["messages"]}))
    print(f"{'20 MB of images':<44}{min(times[1:]):>10,.0f} us a turn{times[0]:>12,.0f} us when first seen")


def crowd(*, traced):
    world, model = World(), an_agent(Api.OPENAI_CHAT, rng)
    agents = [replace(model, history=[Said("user", prose(rng, 50))]) for _ in range(4000)]
    if traced:
        tracemalloc.start()
    for turn in range(4):
        said = [Said("assistant", f"Answer {turn}."), Said("user", "Go on.")]
        median = statistics.median([timed(world, agent) for agent in agents])
        for agent in agents:
            agent.history += said
    figure = (
        f"{tracemalloc.get_traced_memory()[0] / 2**20:>10,.0f} MB"
        if traced
        else f"{median:>10,.0f} us a turn"
    )
    print(f"{'4,000 live conversations':<44}{figure}")


def main():
    for api in (Api.OPENAI_CHAT, Api.ANTHROPIC):
        small(api, None)
        small(api, "named")
    for api in Api:
        growing(f"500 KB, {api}", of_size(api, 500))
    for kilobytes in (50, 200, 5000):
        growing(f"{kilobytes} KB", of_size(Api.ANTHROPIC, kilobytes))
    growing("200 KB, with header", of_size(Api.ANTHROPIC, 200), "named")
    repairs = ("tool_order", "breakpoints", "cache_key", "fan_out")
    growing("200 KB, all repairs", replace(of_size(Api.ANTHROPIC, 200), marks=False), repair=repairs)
    tools = [a_tool(rng, f"tool_{number}") for number in range(1000)]
    growing("1,000 tools", replace(an_agent(Api.ANTHROPIC, rng), tools=tools))
    chatty = an_agent(Api.ANTHROPIC, rng)
    for _ in range(2500):
        converse(chatty, rng, 20)
    growing("5,000 messages", chatty)
    missing("500 KB, a timestamp breaks every turn", of_size(Api.ANTHROPIC, 500), restamp)
    missing("500 KB, an edit breaks every turn", of_size(Api.ANTHROPIC, 500), edit_history)
    missing("200 KB, the same call and no hit", of_size(Api.OPENAI_CHAT, 200), lambda *_: None)
    images()
    crowd(traced=False)
    crowd(traced=True)


if __name__ == "__main__":
    main()
