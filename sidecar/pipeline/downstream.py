"""The client's end of a call."""

import asyncio
from contextlib import suppress

from aiohttp import HttpVersion11, web
from multidict import CIMultiDict

PROCESSING_INTERVAL = 10.0


class Downstream:
    """Writing to a client that has left does nothing: the server is about to cancel its call."""

    __slots__ = ("_chunked", "_keep_alive", "_protocol", "request", "response")

    def __init__(self, request: web.BaseRequest) -> None:
        self.request = request
        self.response: web.StreamResponse | None = None
        self._protocol = request.protocol
        self._chunked = False
        self._keep_alive: asyncio.TimerHandle | None = None

    @property
    def is_behind(self) -> bool:
        return self._protocol.writing_paused

    def inform(self, status_line: bytes) -> None:
        transport = self._protocol.transport
        if transport is not None and not transport.is_closing() and self.request.version >= HttpVersion11:
            transport.write(b"HTTP/1.1 %b\r\n\r\n" % status_line)

    def keep_alive(self) -> None:
        """Send `102 Processing` now and then, until the answer begins."""

        def beat() -> None:
            self.inform(b"102 Processing")
            self.keep_alive()

        self._keep_alive = asyncio.get_running_loop().call_later(PROCESSING_INTERVAL, beat)

    def stop_keeping_alive(self) -> None:
        if self._keep_alive is not None:
            self._keep_alive.cancel()

    async def send(self, status: int, headers: CIMultiDict[str], body: bytes) -> None:
        await self._prepare(web.Response(status=status, headers=headers, body=body))
        await self.end(b"")

    async def begin(self, status: int, headers: CIMultiDict[str]) -> None:
        response = web.StreamResponse(status=status, headers=headers)
        await self._prepare(response)
        self._chunked = "transfer-encoding" in response.headers
        if not self._chunked and response.content_length is None:  # HTTP/1.0: only closing can end it
            response.force_close()

    def write(self, data: bytes) -> bool:
        """Not a coroutine, so that the provider's socket callback can call it. True asks for `drain`."""
        protocol = self._protocol
        transport = protocol.transport
        if data and transport is not None and not transport.is_closing():
            transport.write(b"%x\r\n%b\r\n" % (len(data), data) if self._chunked else data)
        return protocol.writing_paused

    async def drain(self) -> None:
        with suppress(ConnectionError):
            await self.request.writer.drain()

    async def end(self, data: bytes) -> None:
        assert self.response is not None
        try:  # noqa: SIM105 (`suppress` is slower, and every call comes here)
            await self.response.write_eof(data)
        except ConnectionError:
            pass

    def cut(self) -> None:
        """Leave the answer visibly unfinished, where there is no error event to end it with."""
        self._protocol.force_close()

    async def _prepare(self, response: web.StreamResponse) -> None:
        self.stop_keeping_alive()
        try:
            await response.prepare(self.request)
        except ConnectionError:
            raise asyncio.CancelledError from None
        self.response = response
