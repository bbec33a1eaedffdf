"""Reads a provider's answer straight from the socket's callback.

Waking a task for each event of a stream costs more than all else that is done to it. This file holds
all that depends on aiohttp's internals; `tests/pipeline/test_tap.py` fails when they change.
"""

import asyncio
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any

from aiohttp import ClientResponse, ClientSession, ServerDisconnectedError, StreamReader, TCPConnector
from aiohttp.client_proto import ResponseHandler

used_connection: ContextVar["Connection | None"] = ContextVar("used_connection", default=None)
"""The connection on which this task last sent a request. aiohttp does not say, once one has failed."""


BURST = 4096  # a first read of this size has many events behind its headers

_do_nothing: Any = int  # for what aiohttp does at every event: nothing is cheaper to call


class Connection(ResponseHandler):
    tap: "Tap | None" = None
    requests = 0
    answered = False
    _reschedule_timeout = _do_nothing  # the watchdog times a stream

    @property
    def was_stale(self) -> bool:
        """It came from the pool, and not one byte of an answer arrived on it."""
        return self.requests > 1 and not self.answered

    def set_response_params(self, **params: Any) -> None:
        super().set_response_params(**params)
        self.requests += 1
        self.answered = False
        used_connection.set(self)

    def data_received(self, data: bytes) -> None:
        if not self.answered:
            self.answered = True
            if len(data) > BURST and (body_at := data.find(b"\r\n\r\n") + 4) > 3:
                ResponseHandler.data_received(self, data[:body_at])
                _lighten(self._payload)
                data = data[body_at:]
        ResponseHandler.data_received(self, data)
        if self.tap is not None:
            self.tap.poll()

    def connection_lost(self, exc: BaseException | None) -> None:
        super().connection_lost(exc)
        if self.tap is not None:
            self.tap.wake(False)


class TappedConnector(TCPConnector):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._factory = partial(Connection, loop=self._loop)  # type: ignore[assignment]


def without_hidden_retries(session: ClientSession) -> ClientSession:
    """aiohttp would repeat a PUT or a DELETE by itself, and has no public switch for that."""
    session._retry_connection = False
    return session


class _LightBody(StreamReader):
    """Keeps no note of where each HTTP chunk ends, or of how much has come."""

    __slots__ = ()
    begin_http_chunk_receiving = end_http_chunk_receiving = _do_nothing

    def feed_data(self, data: bytes, size: int = 0) -> bool:
        if self._waiter is not None or self._size + size > self._high_water:
            return super().feed_data(data, size)
        self._buffer.append(data)
        self._size += size
        return False


def _lighten(body: StreamReader | None) -> None:
    if type(body) is StreamReader:
        body.__class__, body._http_chunk_splits = _LightBody, None


class Tap:
    """Hands each piece of a body to `sink`, which returns True when it needs its task back."""

    __slots__ = ("_body", "_connection", "_sink", "_woken")

    def __init__(
        self, response: ClientResponse, connection: Connection, sink: Callable[[bytes], bool]
    ) -> None:
        self._body = response.content
        _lighten(self._body)
        self._connection = connection
        self._sink = sink
        self._woken: asyncio.Future[bool] | None = None

    async def flow(self) -> bool:
        """Return True when interrupted, False at the body's end; raise if it broke.

        While this is not running, aiohttp buffers a little and then stops reading the socket.
        """
        body, connection = self._body, self._connection
        while not body.at_eof():
            if body._buffer:
                if self._sink(self._take()) and not body._eof:
                    return True
            elif body._exception is not None:
                raise body._exception
            elif connection._reading_paused:
                connection.resume_reading()
            elif connection.transport is None:
                raise ServerDisconnectedError
            elif await self._listen():
                return True
        return False

    def poll(self) -> None:
        body, woken = self._body, self._woken
        if woken is None or woken.done():
            return
        try:
            interrupted = self._sink(self._take()) if body._buffer else False
        except Exception as error:  # it belongs to the call, not to the event loop
            woken.set_exception(error)
            return
        if interrupted or body._eof or body._exception is not None or self._connection._reading_paused:
            self.wake(interrupted and not body._eof)

    def wake(self, interrupted: bool) -> None:
        woken = self._woken
        self._stop_listening()
        if woken is not None and not woken.done():
            woken.set_result(interrupted)

    async def _listen(self) -> bool:
        self._woken = asyncio.get_running_loop().create_future()
        self._connection.tap = self
        try:
            return await self._woken
        finally:
            self._stop_listening()

    def _stop_listening(self) -> None:
        self._woken = None
        if self._connection.tap is self:
            self._connection.tap = None

    def _take(self) -> bytes:
        """`read_nowait` would re-enter the parser once for every event, and lose what precedes a reset."""
        body = self._body
        body._size, pieces = 0, body._buffer
        if len(pieces) == 1:
            return pieces.pop()
        chunk = b"".join(pieces)
        pieces.clear()
        return chunk
