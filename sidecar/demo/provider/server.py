"""One server on loopback that answers as any provider would, under any path prefix."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from ssl import SSLContext
from typing import Any, Self

from aiohttp import web
from msgspec.structs import replace

from sidecar.core.api import Api, Operation
from sidecar.core.usage import Usage
from sidecar.demo.provider.answer import estimated_usage
from sidecar.demo.provider.behaviours import Behaviour, healthy
from sidecar.demo.provider.playback import Ended, Playback
from sidecar.demo.provider.received import Received
from sidecar.demo.provider.script import Error, Problem, Raw, Reply, Step

UsageFor = Callable[[Api, str, Any, Mapping[str, str]], Usage]
"""Given the API, the model, the parsed body and the headers. An `output` of 0 is filled in from the reply."""

HOST = "127.0.0.1"
BACKLOG = 4096
LONGEST_HEADER = 65_536


@dataclass
class Ledger:
    """The usage that was really sent, also by answers that broke afterwards."""

    total: Usage = field(default_factory=Usage)
    by_model: dict[str, Usage] = field(default_factory=lambda: defaultdict(Usage))

    def add(self, request: Received, usage: Usage) -> None:
        request.reported = (request.reported or Usage()) + usage
        self.total += usage
        self.by_model[request.model] += usage


class FakeProvider:
    """Gives each request the next scripted step or, when there is none, what `behaviour` says."""

    url: str

    def __init__(
        self,
        behaviour: Behaviour = healthy,
        *,
        usage_for: UsageFor | None = None,
        tls: SSLContext | None = None,
        port: int = 0,
        keep: int = 256,
    ) -> None:
        self.behaviour = behaviour
        self.usage_for = usage_for
        self.port = port
        self.requests: list[Received] = []  # the last `keep`, oldest first
        self.ledger = Ledger()
        self.received = 0
        self.in_flight = 0
        self.peak_in_flight = 0
        self.hang_ups = 0
        self._tls = tls
        self._keep = keep
        self._script: deque[Step] = deque()
        self._changed = asyncio.Event()

    async def __aenter__(self) -> Self:
        server = web.Server(
            self._handle, handler_cancellation=True, access_log=None, max_field_size=LONGEST_HEADER
        )
        self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, HOST, self.port, ssl_context=self._tls, backlog=BACKLOG).start()
        self.port = self._runner.addresses[0][1]
        self.url = f"{'https' if self._tls else 'http'}://{HOST}:{self.port}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    def script(self, *steps: Step) -> None:
        self._script.extend(steps)

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait for a condition, which is tried whenever a request arrives or ends."""
        while not condition():
            self._changed.clear()
            await self._changed.wait()

    async def _handle(self, http: web.BaseRequest) -> web.StreamResponse:
        request = await self._receive(http)
        step = self._step_for(request)
        playback = Playback(http, request, step, partial(self.ledger.add, request))
        self.in_flight += 1
        self.peak_in_flight = max(self.peak_in_flight, self.in_flight)
        self._changed.set()
        try:
            with suppress(Ended):
                await self._play(playback, request, step)
        except (asyncio.CancelledError, ConnectionError):
            self.hang_ups += 1
            raise asyncio.CancelledError from None
        finally:
            self.in_flight -= 1
            self._changed.set()
        return playback.response

    async def _receive(self, http: web.BaseRequest) -> Received:
        body = await http.content.read()
        path, _, query = http.raw_path.partition("?")
        self.received += 1
        request = Received(
            number=self.received,
            at=time.monotonic(),
            method=http.method,
            path=path,
            query=query,
            headers=http.headers,
            body=body,
        )
        self.requests.append(request)
        del self.requests[: max(len(self.requests) - self._keep, 0)]
        return request

    def _step_for(self, request: Received) -> Step:
        if self._script:
            return self._script.popleft()
        if request.operation is not Operation.OTHER and request.asked is None:
            return Error(Problem.BAD_REQUEST, message="The body is not a valid JSON request.")
        return self.behaviour(request)

    async def _play(self, playback: Playback, request: Received, step: Step) -> None:
        match step:
            case Reply():
                await playback.reply(step, step.usage or self._usage(request, step))
            case Error():
                await playback.error(step)
            case Raw():
                await playback.raw(step)

    def _usage(self, request: Received, reply: Reply) -> Usage:
        estimate = estimated_usage(request, reply)
        if self.usage_for is None or request.operation is not Operation.GENERATE:
            return estimate
        usage = self.usage_for(request.api, request.model, request.json, request.headers)
        return usage if usage.output else replace(usage, output=estimate.output, reasoning=estimate.reasoning)
