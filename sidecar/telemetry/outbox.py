"""A bounded queue and the thread that empties it, so that a stuck disk or collector holds up no call."""

import logging
import threading
import time
from collections import deque
from typing import Generic, Protocol, TypeVar

T = TypeVar("T")

logger = logging.getLogger(__name__)


class Undelivered(Exception):
    """Raised by a destination that took only part of a batch, or none of it."""

    def __init__(self, cause: str, lost: int) -> None:
        super().__init__(cause)
        self.lost = lost


class Destination(Protocol[T]):
    def deliver(self, batch: list[T], /) -> None: ...

    def close(self) -> None: ...


class Outbox(Generic[T]):
    """An item that arrives in a quiet moment leaves at once. Those within `pause` of it leave together."""

    def __init__(
        self, name: str, destination: Destination[T], *, capacity: int, batch: int, pause: float
    ) -> None:
        self._name = name
        self._destination = destination
        self._capacity = capacity
        self._batch = batch
        self._pause = pause
        self._items: deque[T] = deque()
        self._overflowed = 0  # each count has one thread that writes it
        self._lost = 0
        self._failing = False
        self._closing = False
        self._arrived = threading.Event()
        self._hurry = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    @property
    def dropped(self) -> int:
        return self._overflowed + self._lost

    def put(self, item: T) -> None:
        if len(self._items) >= self._capacity:
            self._overflowed += 1
            return
        self._items.append(item)
        if not self._arrived.is_set():
            self._arrived.set()
        if len(self._items) == self._batch:
            self._hurry.set()

    def close(self, deadline: float) -> None:
        """Deliver what is left, giving up at `deadline` on the monotonic clock."""
        self._closing = True
        self._arrived.set()
        self._hurry.set()
        self._thread.join(max(deadline - time.monotonic(), 0))
        if self._thread.is_alive():
            logger.warning("Gave up waiting for %s: the last calls are missing from it.", self._name)

    def _run(self) -> None:
        while True:
            self._arrived.wait()
            self._arrived.clear()
            last_round = self._closing
            waiting = len(self._items)
            for taken in range(0, waiting, self._batch):
                self._send([self._items.popleft() for _ in range(min(self._batch, waiting - taken))])
            if last_round:
                self._destination.close()
                return
            self._hurry.wait(self._pause)
            self._hurry.clear()

    def _send(self, batch: list[T]) -> None:
        try:
            self._destination.deliver(batch)
        except Exception as error:  # whatever went wrong, the next batch gets its chance
            self._lost += error.lost if isinstance(error, Undelivered) else len(batch)
            if not self._failing:
                logger.warning("Dropping calls from %s until it works again: %s", self._name, error)
            self._failing = True
        else:
            self._failing = False
