"""Tables that cannot outgrow their limits."""

from collections import OrderedDict
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Recent(OrderedDict[K, V]):
    """Keeps the `limit` entries that were last given to `put`."""

    def __init__(self, limit: int) -> None:
        super().__init__()
        self.limit = limit

    def put(self, key: K, value: V) -> None:
        self[key] = value
        self.move_to_end(key)
        if len(self) > self.limit:
            self.popitem(last=False)


class Weighed(Generic[K, V]):
    """Keeps the entries that were last given to `put`, up to a total weight."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.weight = 0
        self._entries: OrderedDict[K, tuple[V, int]] = OrderedDict()

    def get(self, key: K) -> V | None:
        entry = self._entries.get(key)
        return None if entry is None else entry[0]

    def put(self, key: K, value: V, weight: int) -> None:
        self.discard(key)
        if weight <= self.limit:
            self._entries[key] = (value, weight)
            self.weight += weight
        while self.weight > self.limit:
            self.weight -= self._entries.popitem(last=False)[1][1]

    def discard(self, key: K) -> None:
        if entry := self._entries.pop(key, None):
            self.weight -= entry[1]
