"""Hands events to the subscribers of `/events`, without ever waiting for one."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

import msgspec

from sidecar.core.events import Event
from sidecar.core.refusal import Reason, Refusal

MAX_SUBSCRIBERS = 32
MAX_BACKLOG_BYTES = 2 << 20


class Subscription(AsyncIterator[bytes]):
    """Yields all the frames that have gathered since it was last asked."""

    def __init__(self) -> None:
        self.backlog = bytearray()
        self.ended = False
        self._changed = asyncio.Event()

    def push(self, frame: bytes) -> None:
        self.backlog += frame
        self._changed.set()

    def end(self) -> None:
        self.ended = True
        self._changed.set()

    async def __anext__(self) -> bytes:
        while not self.backlog:
            if self.ended:
                raise StopAsyncIteration
            self._changed.clear()
            await self._changed.wait()
        frames = bytes(self.backlog)
        self.backlog.clear()
        return frames


class EventStream:
    def __init__(self) -> None:
        self.subscribers: set[Subscription] = set()
        self.dropped = 0
        self._closed = False

    @contextmanager
    def subscribe(self) -> Iterator[AsyncIterator[bytes]]:
        """A dropped subscriber keeps its place until it leaves, so stuck connections are bounded too."""
        if self._closed:
            raise Refusal(Reason.DRAINING, "The sidecar is shutting down.")
        if len(self.subscribers) >= MAX_SUBSCRIBERS:
            raise Refusal(Reason.QUEUE_FULL, f"/events already has its {MAX_SUBSCRIBERS} subscribers.")
        subscription = Subscription()
        self.subscribers.add(subscription)
        try:
            yield subscription
        finally:
            self.subscribers.remove(subscription)

    def publish(self, event: Event) -> None:
        if not self.subscribers:
            return
        try:
            frame = b"data: %b\n\n" % msgspec.json.encode(event)
        except UnicodeEncodeError:
            self.dropped += 1
            return
        for subscription in self.subscribers:
            if subscription.ended:
                continue
            if len(subscription.backlog) < MAX_BACKLOG_BYTES:
                subscription.push(frame)
            else:
                self.dropped += 1
                subscription.backlog.clear()
                subscription.end()

    def close(self) -> None:
        self._closed = True
        for subscription in self.subscribers:
            subscription.end()
