"""Slots that are shared by the fleet: a fair semaphore, whose places expire unless they are renewed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from secrets import token_hex

from sidecar.fleet.link import Link

LEASE_LIFE = 10

# KEYS: the line, in order of arrival, with holders at 0; and when each place expires.
_STAND_IN_LINE = """
local id, limit, handicap, life, holds = ARGV[1], tonumber(ARGV[2]), ARGV[3], ARGV[4], ARGV[5] == '1'
for _, gone in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', now)) do
    redis.call('ZREM', KEYS[1], gone)
    redis.call('ZREM', KEYS[2], gone)
end
redis.call('ZADD', KEYS[1], 'NX', now + handicap, id)
redis.call('ZADD', KEYS[2], now + life, id)
redis.call('EXPIRE', KEYS[1], life)
redis.call('EXPIRE', KEYS[2], life)
local ahead = redis.call('ZRANK', KEYS[1], id) - limit + 1
if ahead > 0 and not holds then return ahead end
redis.call('ZADD', KEYS[1], 0, id)
return 0
"""
_LEAVE = "redis.call('ZREM', KEYS[1], ARGV[1]) return redis.call('ZREM', KEYS[2], ARGV[1])"


class Lease:
    def __init__(self, link: Link, name: str, limit: int, handicap: float) -> None:
        self._link = link
        self._keys = (f"line:{name}", f"alive:{name}")
        self._terms = (token_hex(8), limit, handicap, LEASE_LIFE)
        self._held = False

    async def places_ahead(self) -> int:
        """0 once the slot is ours, which it also is if Valkey cannot say."""
        ahead: int = await self._link.ask(_STAND_IN_LINE, self._keys, *self._terms, 0) or 0
        self._held = not ahead
        return ahead

    def renew(self) -> None:
        """This also registers a slot that was taken while Valkey was away."""
        if self._held:
            self._link.tell(_STAND_IN_LINE, self._keys, *self._terms, 1)

    def release(self) -> None:
        self._link.tell(_LEAVE, self._keys, self._terms[0])


class Leases:
    def __init__(self, link: Link, digest: Callable[[str], str]) -> None:
        self._link = link
        self._digest = digest
        self._open: set[Lease] = set()
        link.each_heartbeat.append(self._renew)

    @contextmanager
    def lease(self, name: str, limit: int, handicap: float) -> Iterator[Lease]:
        """`handicap` is how many seconds later than its arrival a call of low priority joins the line."""
        lease = Lease(self._link, self._digest(name), limit, handicap)
        self._open.add(lease)
        try:
            yield lease
        finally:
            self._open.remove(lease)
            lease.release()

    def _renew(self) -> None:
        for lease in self._open:
            lease.renew()
