"""A client that does as little as it can while the clock runs: answers are taken apart afterwards."""

import asyncio
import re
import socket
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from time import perf_counter

PIECE = 2**19
LAST_CHUNK = b"\r\n0\r\n\r\n"
_CONTENT_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)


def content_length(head):
    found = _CONTENT_LENGTH.search(head)
    return int(found[1]) if found else None


def http_request(path, headers, body):
    headers = {
        "host": "127.0.0.1",
        "content-type": "application/json",
        "content-length": len(body),
        **headers,
    }
    lines = [f"POST {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode() + body


@dataclass
class Exchange:
    sent: float
    arrivals: list[float] = field(default_factory=list)
    head: bytes = b""
    framed: bytearray = field(default_factory=bytearray)

    @property
    def seconds(self):
        return self.arrivals[-1] - self.sent

    @property
    def status(self):
        return int(self.head.split()[1])

    @property
    def body(self):
        if content_length(self.head) is not None:
            return bytes(self.framed)
        chunks, at = [], 0
        while at < len(self.framed):
            start = self.framed.index(b"\r\n", at) + 2
            end = start + int(self.framed[at:start], 16)
            chunks.append(self.framed[start:end])
            at = end + 2
        return b"".join(chunks)


class Connection(asyncio.Protocol):
    _ended = None

    def connection_made(self, transport):
        self.transport = transport
        self._socket = transport.get_extra_info("socket")

    async def call(self, request):
        self._ended = asyncio.get_running_loop().create_future()
        self._exchange = Exchange(perf_counter())
        for start in range(0, len(request), PIECE):
            if start:  # copying a huge request in one go would stall our other connections
                await asyncio.sleep(0)
            self.transport.write(memoryview(request)[start : start + PIECE])
        await self._ended
        return self._exchange

    def data_received(self, data):
        exchange = self._exchange
        exchange.arrivals.append(perf_counter())
        exchange.framed += data
        if not exchange.head and (end := exchange.framed.find(b"\r\n\r\n")) > 0:
            exchange.head = bytes(exchange.framed[:end])
            del exchange.framed[: end + 4]
            self._length = content_length(exchange.head)
        if exchange.head and (len(exchange.framed) == self._length or exchange.framed.endswith(LAST_CHUNK)):
            self._ended.set_result(None)
        else:  # or a proxy that leaves Nagle's algorithm on would wait 40 ms for our acknowledgement
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

    def connection_lost(self, error):
        if self._ended and not self._ended.done():
            self._ended.set_exception(ConnectionError("The proxy hung up in mid-call."))

    async def calls(self, requests, seconds=float("inf")):
        """One after the other, until they or the seconds run out."""
        exchanges, deadline = [], perf_counter() + seconds
        for request in requests:
            exchanges.append(await self.call(request))
            if perf_counter() > deadline:
                break
        return exchanges


@asynccontextmanager
async def connected(port, count):
    loop, connections = asyncio.get_running_loop(), []
    try:
        for _ in range(count):
            connections.append((await loop.create_connection(Connection, "127.0.0.1", port))[1])
        yield connections
    finally:
        for connection in connections:
            connection.transport.close()


@asynccontextmanager
async def meanwhile(*chores):
    """Run them until the block ends. One that fails ends the block."""
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(chore) for chore in chores]
        yield
        for task in tasks:
            task.cancel()
