"""The calls of the soak. Each says in a header what the provider is to do, and checks what it gets."""

import asyncio
import random
from collections import Counter

from sidecar.core.api import Api
from sidecar.core.usage import Usage
from sidecar.demo.provider.behaviours import flaky
from sidecar.demo.provider.script import FAULTS_MID_STREAM, Break, Error, Fault, Point, Problem, Reply
from tests.bench.cases import conversation, question
from tests.endurance.stage import CLIENT_APIS, by_name, direct, is_one_whole_answer

FAILING_MODEL = "always-overloaded"
RACING = "racing"  # the provider and model of clients that leave while their usage may be on its way
LONG_TEXT = "long " * 400_000
STEPS = {
    "break": FAULTS_MID_STREAM,
    "refuse": [Error(problem) for problem in (Problem.BAD_REQUEST, Problem.BAD_KEY, Problem.OVERFLOW)],
    "hang": [Reply(fault=Fault(Break.HANG, Point.MID_OUTPUT))],
    "keep waiting": [Reply(fault=Fault(Break.HANG, Point.BEFORE_HEADERS)), Error(retry_after=30)],
    "trickle": [Reply(pace=0.002)],
    "go on and on": [Reply(LONG_TEXT, events=200)],
}


class Scenes:
    def __init__(self):
        self.http = None
        self.wrong = []
        self._rng = random.Random(0)
        self._usual = flaky(0.1)
        self._awaited = {}
        self._unstreamed = Counter()  # requests at the provider, by the call's number
        self._turns = iter(())
        self._weights = {
            self.plain: 55, self.new_model: 10, self.unstreamed: 8, self.translated: 7, self.fallback: 3,
            self.agent_turn: 1, self.broken: 4, self.refused: 2, self.leaves_waiting: 3,
            self.leaves_streaming: 3, self.leaves_racing: 3, self.slow_reader: 0.1,
        }  # fmt: skip

    def provider_step(self, request):
        if request.model == FAILING_MODEL:
            return Error(Problem.OVERLOADED)
        if arrival := self._awaited.pop(request.headers.get("x-number"), None):
            arrival.set()
        if not request.stream:
            self._unstreamed[request.headers["x-number"]] += 1
        asked = request.headers.get("x-step")
        return self._rng.choice(STEPS[asked]) if asked else self._usual(request)

    def usage(self, *_):
        return Usage(*(self._rng.randrange(5000) for _ in range(3)))

    async def play(self, number):
        (scene,) = self._rng.choices(list(self._weights), self._weights.values())
        api = self._rng.choice(list(Api))
        if not await scene(number, api):
            self.wrong.append((scene.__name__, number))

    async def plain(self, number, api):
        return await self._answered(number, api, direct(api, self._question(api)))

    async def new_model(self, number, api):
        return await self._answered(number, api, direct(api, self._question(api), f"model-{number}"))

    async def translated(self, number, target):
        api = self._rng.choice(CLIENT_APIS)
        return await self._answered(number, api, by_name(api, self._question(api), f"to-{target}"))

    async def fallback(self, number, _):
        api = Api.OPENAI_CHAT
        return await self._answered(number, api, by_name(api, self._question(api), "doomed"))

    async def agent_turn(self, number, _):
        api = Api.ANTHROPIC
        if (body := next(self._turns, None)) is None:
            self._turns = conversation(api, self._rng, kilobytes=100)
            body = next(self._turns)
        return await self._answered(number, api, direct(api, body))

    async def unstreamed(self, number, _):
        """An answer that was lost twice is not paid for a third time."""
        api = Api.OPENAI_CHAT
        async with self._post(number, direct(api, self._question(api) | {"stream": False})) as response:
            body = await response.read()
        given_up = self._unstreamed.pop(str(number)) > 1 and body.startswith(b'{"error"')
        return given_up or is_one_whole_answer(api, body)

    async def broken(self, number, api):
        async with self._post(number, direct(api, self._question(api)), "break") as response:
            body = await response.read()
            return b"error" in body or b"exception" in body

    async def refused(self, number, api):
        async with self._post(number, direct(api, self._question(api)), "refuse") as response:
            await response.read()
            return 400 <= response.status < 500

    async def leaves_waiting(self, number, api):
        arrival = self._awaited[str(number)] = asyncio.Event()
        call = direct(api, self._question(api), f"model-{number}")
        waiting = asyncio.ensure_future(self._post(number, call, "keep waiting"))
        await asyncio.wait_for(arrival.wait(), 60)
        await asyncio.sleep(self._rng.uniform(0, 0.01))
        return waiting.cancel()

    async def leaves_streaming(self, number, api):
        return await self._leaves(number, direct(api, self._question(api)), "hang")

    async def leaves_racing(self, number, _):
        api = Api.OPENAI_CHAT
        return await self._leaves(number, direct(api, self._question(api), RACING, RACING), "trickle")

    async def slow_reader(self, number, api):
        async with self._post(number, direct(api, self._question(api)), "go on and on") as response:
            await asyncio.sleep(0.5)
            body = bytearray()
            async for piece in response.content.iter_chunked(2**16):
                body += piece
                await asyncio.sleep(0.002)
        return is_one_whole_answer(api, bytes(body), LONG_TEXT)

    async def _leaves(self, number, call, step):
        async with self._post(number, call, step) as response:
            await response.content.readany()
            response.close()
            return response.status == 200

    async def _answered(self, number, api, call):
        async with self._post(number, call) as response:
            return is_one_whole_answer(api, await response.read())

    def _question(self, api):
        return next(question(api, self._rng))

    def _post(self, number, call, step=""):
        """The trace id carries the call's number into its record."""
        headers = {
            "traceparent": f"00-{number:032x}-{number:016x}-01",
            "x-number": str(number),
            "x-step": step,
            "x-sidecar-agent": f"agent-{number}",
        }
        if number % 2:
            headers |= {"x-sidecar-session": f"session-{number}", "x-sidecar-owner": f"owner-{number}"}
        path, body = call
        return self.http.post(path, data=body, headers=headers)
