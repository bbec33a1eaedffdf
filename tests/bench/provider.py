"""A provider that costs next to nothing: it counts a request's bytes, and plays a canned answer."""

import asyncio
import socket
from contextlib import asynccontextmanager

from tests.bench.load import content_length

SPANS_TAKEN = b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n"


class Gate:
    """Stops each stream halfway until it is opened. Only `at_once` calls may be on their way to it."""

    def __init__(self, at_once):
        self.approach = asyncio.Semaphore(at_once)
        self.opened = asyncio.Event()
        self.waiting = 0

    async def wait(self):
        self.waiting += 1
        self.approach.release()
        await self.opened.wait()


class CannedProvider:
    """Needs asyncio's own loop, where each write is a system call; uvloop would join them."""

    def __init__(self):
        self.answer = None
        self.gate = None
        self.requests = 0
        self.request_bytes = 0
        self.writes = 0
        self.span_batches = 0

    @asynccontextmanager
    async def listening(self, tls=None):
        loop = asyncio.get_running_loop()
        async with await loop.create_server(
            lambda: _Peer(self), "127.0.0.1", 0, ssl=tls, backlog=4096
        ) as server:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.sockets[0].getsockname()[1]}"

    async def play(self, transport):
        answer, gate = self.answer, self.gate
        for number, data in enumerate(answer.writes):
            if gate and number == len(answer.writes) // 2:
                await gate.wait()
            transport.write(data)
            self.writes += 1
            if answer.pace:
                await asyncio.sleep(answer.pace)


class _Peer(asyncio.Protocol):
    def __init__(self, provider):
        self._provider = provider
        self._head = b""
        self._unread = None  # of the body; None until the head is whole

    def connection_made(self, transport):
        self._transport = transport
        transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def data_received(self, data):
        if self._unread is None:
            self._head, whole, data = (self._head + data).partition(b"\r\n\r\n")
            if not whole:
                return
            self._unread = content_length(self._head) or 0
        self._unread -= len(data)
        if self._unread == 0:
            self._answer(self._head)
            self._head, self._unread = b"", None

    def _answer(self, head):
        provider = self._provider
        if head.startswith(b"POST /v1/traces"):
            provider.span_batches += 1
            self._transport.write(SPANS_TAKEN)
        else:
            provider.requests += 1
            provider.request_bytes += content_length(head) or 0
            self._playing = asyncio.create_task(provider.play(self._transport))
