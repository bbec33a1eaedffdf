"""Waiting for a time, or for news."""

import asyncio
from collections.abc import Hashable
from time import monotonic

TIMER_RESOLUTION = 0.001  # uvloop's timers can fire this much early


async def sleep_until(moment: float) -> None:
    while (remaining := moment - monotonic()) > 0:  # noqa: ASYNC110 (it loops only if the timer was early)
        await asyncio.sleep(remaining + TIMER_RESOLUTION)


class Bell:
    """Wakes those who wait on a topic, in the order in which they began to."""

    def __init__(self) -> None:
        self._waiting: dict[Hashable, dict[asyncio.Future[None], None]] = {}

    async def wait(self, topic: Hashable, until: float) -> None:
        """Return when the topic is rung, or at `until`."""
        rung = asyncio.get_running_loop().create_future()
        waiting = self._waiting.setdefault(topic, {})
        waiting[rung] = None
        try:
            await asyncio.wait([rung], timeout=until - monotonic() + TIMER_RESOLUTION)
        finally:
            del waiting[rung]
            if not waiting:
                del self._waiting[topic]

    def ring(self, topic: Hashable) -> None:
        for rung in self._waiting.get(topic, ()):
            if not rung.done():
                rung.set_result(None)
