"""Plays one step onto one connection."""

import asyncio
import socket
import struct
from collections.abc import Awaitable, Callable, Mapping, Sequence

import msgspec
from aiohttp import web

from sidecar.core.api import Api, Operation
from sidecar.core.usage import Usage
from sidecar.demo.provider.answer import Answer, Dialect, Event
from sidecar.demo.provider.apis.anthropic import Anthropic
from sidecar.demo.provider.apis.auxiliary import auxiliary_answer
from sidecar.demo.provider.apis.bedrock import Bedrock
from sidecar.demo.provider.apis.chat import Chat
from sidecar.demo.provider.apis.gemini import Gemini
from sidecar.demo.provider.apis.responses import Responses
from sidecar.demo.provider.received import Received
from sidecar.demo.provider.script import Break, Error, Point, Raw, Reply, Step

DIALECTS: dict[Api, Dialect] = {
    Api.OPENAI_CHAT: Chat(),
    Api.OPENAI_RESPONSES: Responses(),
    Api.ANTHROPIC: Anthropic(),
    Api.GEMINI: Gemini(),
    Api.BEDROCK: Bedrock(),
}
JSON = "application/json"
TIME_TO_READ = 0.02  # a reset overtakes bytes that the caller has not read yet


class Ended(Exception):
    """The answer stops here, short of its usual end."""


class Playback:
    def __init__(
        self, http: web.BaseRequest, request: Received, step: Step, report: Callable[[Usage], None]
    ) -> None:
        self._http = http
        self._request = request
        self._step = step
        self._report = report
        self._dialect = DIALECTS[request.api]
        self._ping_every: float | None = None
        self.response = web.StreamResponse()

    async def error(self, error: Error) -> None:
        await self._arrive(Point.BEFORE_HEADERS, error.delay)
        await self._send_error(error)

    async def raw(self, raw: Raw) -> None:
        await self._arrive(Point.BEFORE_HEADERS, raw.delay)
        await self._start(raw.content_type, raw.status)
        await self._send_output([Event(chunk) for chunk in raw.chunks], raw.pace)
        await self._break_off(raw.then)

    async def reply(self, reply: Reply, usage: Usage) -> None:
        answer = Answer(self._request, reply, self._dialect.reportable(usage))
        await self._arrive(Point.BEFORE_HEADERS, reply.delay)
        if self._request.operation is not Operation.GENERATE:
            await self._send_whole(reply, *auxiliary_answer(answer))
        elif self._request.stream:
            await self._send_stream(answer)
        else:
            await self._send_whole(reply, self._dialect.whole(answer), answer.usage)

    async def _send_stream(self, answer: Answer) -> None:
        reply = answer.reply
        stream = self._dialect.stream(answer)
        await self._start(self._dialect.stream_type)
        self._ping_every = reply.ping_every if self._dialect.ping else None
        await self._send(stream.preamble)
        await self._send_output(stream.output, reply.pace, reply.silence)
        await self._send(stream.closing, last=True)

    async def _send_whole(self, reply: Reply, document: object, usage: Usage | None) -> None:
        body = msgspec.json.encode(document)
        await self._pause(reply.silence)
        if reply.fault and reply.fault.kind is Break.ERROR:
            await self._send_error(Error(reply.fault.problem), status=200)
        elif reply.fault or (reply.hold and reply.hold.at is not Point.BEFORE_HEADERS):
            await self._start(JSON)
            middle = len(body) // 2
            await self._send_output([Event(body[:middle]), Event(body[middle:-1])])
            await self._send([Event(body[-1:], usage)], last=True)
        else:
            await self._start(JSON, length=len(body))
            await self._send([Event(body, usage)], last=True)

    async def _send_error(self, error: Error, status: int | None = None) -> None:
        dialect = self._dialect
        body = msgspec.json.encode(dialect.error_body(error))
        await self._start(
            JSON, status or dialect.wording(error).status, len(body), dialect.error_headers(error)
        )
        await self.response.write_eof(body)

    async def _start(
        self, content_type: str, status: int = 200, length: int | None = None, headers: Mapping[str, str] = {}
    ) -> None:
        response = self.response
        response.set_status(status)
        response.content_length = length
        response.headers["content-type"] = content_type
        response.headers[self._dialect.request_id_header] = f"req_fake{self._request.number:08}"
        response.headers.update(headers)
        response.headers.update(self._step.headers)
        await response.prepare(self._http)
        if self._http.method == "HEAD":
            raise Ended

    async def _send_output(self, events: Sequence[Event], pace: float = 0, silence: float = 0) -> None:
        middle = max(len(events) // 2, 1)
        await self._arrive(Point.AFTER_PREAMBLE, silence)
        await self._send(events[:middle], pace)
        await self._arrive(Point.MID_OUTPUT)
        await self._send(events[middle:], pace)
        await self._arrive(Point.AFTER_OUTPUT)

    async def _send(self, events: Sequence[Event], pace: float = 0, *, last: bool = False) -> None:
        for number, (data, reports) in enumerate(events, 1):
            if reports is not None:
                self._report(reports)
            write = self.response.write_eof if last and number == len(events) else self.response.write
            await write(data)
            await self._pause(pace)

    async def _arrive(self, point: Point, after: float = 0) -> None:
        """Do whatever the step has in store at this point."""
        step = self._step
        await self._pause(after)
        if step.hold and step.hold.at is point:
            await self._pinging(step.hold.wait())
        if isinstance(step, Reply) and step.fault and step.fault.at is point:
            error = Error(step.fault.problem)
            if step.fault.kind is not Break.ERROR:
                await self._break_off(step.fault.kind)
            elif self.response.prepared:
                await self.response.write_eof(self._dialect.error_event(error))
            else:
                await self._send_error(error)
            raise Ended

    async def _break_off(self, kind: Break) -> None:
        transport = self._http.transport
        if kind is Break.HANG:
            await self._pinging(asyncio.Event().wait())
        elif transport and kind is Break.RESET:
            await self._pause(TIME_TO_READ if self.response.prepared else 0)
            no_linger = struct.pack("ii", 1, 0)
            transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)
            transport.abort()
        elif transport and not self.response.prepared:
            transport.close()

    async def _pause(self, seconds: float) -> None:
        if seconds:
            await self._pinging(asyncio.sleep(seconds))

    async def _pinging(self, wait: Awaitable[object]) -> None:
        if self._ping_every is None:
            await wait
            return
        waiting = asyncio.ensure_future(wait)
        try:
            while not (await asyncio.wait([waiting], timeout=self._ping_every))[0]:
                await self.response.write(self._dialect.ping)
        finally:
            waiting.cancel()
