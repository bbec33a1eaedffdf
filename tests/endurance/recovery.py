"""With 30% of attempts failing, every streamed foreground call still gets exactly one whole answer."""

import random

from sidecar.core.api import Api
from sidecar.demo.provider.behaviours import flaky
from sidecar.demo.provider.script import (
    FAULTS_BEFORE_OUTPUT,
    FAULTS_MID_STREAM,
    HANGS,
    Error,
    Point,
    Problem,
)
from sidecar.demo.provider.server import FakeProvider
from tests.bench.cases import question
from tests.endurance.stage import (
    SHORT_WAITS,
    Finding,
    direct,
    in_parallel,
    is_one_whole_answer,
    no_tracebacks,
    serving,
)

FAILING = 0.3
EARLY_HANGS = [hang for hang in HANGS if hang.fault.at in (Point.BEFORE_HEADERS, Point.AFTER_PREAMBLE)]
BEFORE_OUTPUT = [*FAULTS_BEFORE_OUTPUT, *EARLY_HANGS, Error(Problem.RATE_LIMIT, retry_after=0.01)]
MID_STREAM = [*FAULTS_MID_STREAM, *(hang for hang in HANGS if hang not in EARLY_HANGS)]


async def before_output(calls):
    return await _run(calls, BEFORE_OUTPUT, {"timeouts": {"first_output": 1}})


async def mid_stream(calls):
    return await _run(calls, MID_STREAM, {"timeouts": {"idle": 0.5}, "stream": {"commit": "end"}})


async def _run(calls, faults, config):
    rng, apis, right, wrong = random.Random(0), list(Api), set(), []

    async def call(number):
        api = apis[number % len(apis)]
        path, body = direct(api, next(question(api, rng)))
        async with http.post(path, data=body) as response:
            answer = await response.read()
        if response.status == 200 and is_one_whole_answer(api, answer):
            right.add(number)
        else:
            wrong.append((api, response.status, answer[-200:]))

    async with FakeProvider() as provider, serving(provider, config=SHORT_WAITS | config) as (sidecar, http):
        await in_parallel(1, range(len(apis)), call)  # an address that has never answered gets few retries
        provider.behaviour, before = flaky(FAILING, faults), provider.received
        try:
            await in_parallel(200, range(calls), call)
        except* TimeoutError:
            wrong.append("a call took over two minutes, which ended the trial")
        attempts = provider.received - before
        measured = f"{len(right):,} of {calls:,}, in {attempts:,} attempts {wrong[:2] or ''}".strip()
        return [
            Finding("Exactly one whole answer", measured, not wrong and attempts > calls * 1.25),
            no_tracebacks(sidecar),
        ]
