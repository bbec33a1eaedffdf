"""The one connection over which commands go to Valkey, in order and in batches. No call waits long for it."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from valkey.asyncio import Valkey
from valkey.exceptions import ValkeyError

PREFIX = "{sidecar}:"
ANSWER_WAIT = 0.04
LATE_ANSWER_WAIT = 0.005
HEARTBEAT = 1.0
SOCKET_TIMEOUT = 2.0
MAX_BACKLOG = 10_000
LINK_ERRORS = (ValkeyError, OSError)

# Pods' clocks differ, so every script goes by Valkey's.
_PROLOGUE = "local clock = redis.call('TIME') local now = clock[1] + clock[2] / 1e6\n"

log = logging.getLogger(__name__)


class Link:
    def __init__(self, url: str) -> None:
        self.client = Valkey.from_url(
            url, socket_timeout=SOCKET_TIMEOUT, socket_connect_timeout=SOCKET_TIMEOUT, decode_responses=True
        )
        self.connected = False
        self.losses = 0  # how often the connection has failed
        self.each_heartbeat: list[Callable[[], None]] = []
        self._backlog: deque[tuple[tuple[Any, ...], asyncio.Future[Any]]] = deque()
        self._has_work = asyncio.Event()
        self._reported: bool | None = None

    async def ask(self, script: str, keys: Sequence[str], *args: str | float) -> Any:
        """None means that the caller is to go on with local state."""
        return await self._in_time(self.tell(script, keys, *args)) if self.connected else None

    def tell(self, script: str, keys: Sequence[str], *args: str | float) -> asyncio.Future[Any]:
        """The future gets the script's result, or None if it could not be run."""
        answer = asyncio.get_running_loop().create_future()
        if len(self._backlog) < MAX_BACKLOG:
            command = ("EVAL", _PROLOGUE + script, len(keys), *(PREFIX + key for key in keys), *args)
            self._backlog.append((command, answer))
            self._has_work.set()
        else:
            answer.set_result(None)
        return answer

    async def send_forever(self) -> None:
        while True:
            await self._has_work.wait()
            self._has_work.clear()
            batch, self._backlog = self._backlog, deque()
            results = await self._send([command for command, _ in batch])
            for (_, answer), result in zip(batch, results, strict=True):
                answer.set_result(result)

    async def beat(self) -> None:
        """The first ping may have to connect, so only the second is timed."""
        if not self.connected and await asyncio.shield(self.ping()) is None:
            return
        if await self._in_time(self.ping()) is not None:
            self._set_connected(True)
        for renew in self.each_heartbeat:
            renew()

    def ping(self) -> asyncio.Future[Any]:
        return self.tell("return 1", ())

    async def close(self) -> None:
        with suppress(*LINK_ERRORS):
            await self.client.aclose()

    async def _send(self, commands: list[tuple[Any, ...]]) -> list[Any]:
        pipeline = self.client.pipeline(transaction=False)
        for command in commands:
            pipeline.execute_command(*command)
        try:
            results: list[Any] = await pipeline.execute(raise_on_error=False)
        except LINK_ERRORS as error:
            results = [error] * len(commands)
            self.losses += 1
        if error_seen := next((result for result in results if isinstance(result, Exception)), None):
            self._set_connected(False, f"failed ({type(error_seen).__name__})")
        return [None if isinstance(result, Exception) else result for result in results]

    async def _in_time(self, answer: asyncio.Future[Any]) -> Any:
        # The second wait reads what arrived while this process, not Valkey, was too busy.
        for patience in (ANSWER_WAIT, LATE_ANSWER_WAIT):
            await asyncio.wait([answer], timeout=patience)
            if answer.done():
                return answer.result()
        self._set_connected(False, "is slow")
        return None

    def _set_connected(self, connected: bool, trouble: str = "") -> None:
        self.connected = connected
        if connected is not self._reported:
            self._reported = connected
            if connected:
                log.info("Sharing state with the fleet.")
            else:
                log.warning("The fleet's store %s. Going on with local state.", trouble)
