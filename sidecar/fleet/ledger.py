"""The fleet's spend and reservations. It keeps the books; `policy.budget` decides."""

import asyncio
from collections.abc import Callable
from functools import partial
from secrets import token_hex
from typing import Any

from sidecar.core.bounded import Recent
from sidecar.fleet.leases import LEASE_LIFE
from sidecar.fleet.link import Link
from sidecar.policy.budget import MAX_OWNERS, Account, Reservation

SPEND_LIFE = 30 * 86_400  # after an owner's, or a day's, last call

# KEYS: spent and reserved, for the owner and then for the day. Returns them as they were before.
_RESERVE = """
local books = {}
for spent = 1, 3, 2 do
    local key, reserved = KEYS[spent + 1], 0
    redis.call('ZREMRANGEBYSCORE', key, '-inf', now)
    for _, entry in ipairs(redis.call('ZRANGE', key, 0, -1)) do
        reserved = reserved + tonumber(string.match(entry, '^%S+'))
    end
    redis.call('ZADD', key, now + ARGV[2], ARGV[1])
    redis.call('EXPIRE', key, ARGV[2])
    table.insert(books, {redis.call('GET', KEYS[spent]) or '0', tostring(reserved)})
end
return books
"""
_RELEASE = "redis.call('ZREM', KEYS[2], ARGV[1]) return redis.call('ZREM', KEYS[4], ARGV[1])"
_SPEND = """
for spent = 1, 3, 2 do
    redis.call('INCRBYFLOAT', KEYS[spent], ARGV[1])
    redis.call('EXPIRE', KEYS[spent], ARGV[2])
end
return 1
"""


class SharedLedger:
    def __init__(self, link: Link, digest: Callable[[str], str]) -> None:
        self._link = link
        self._digest = digest
        self._entries: dict[Reservation, str] = {}
        self._unsent = Recent[tuple[str, str], float](MAX_OWNERS)
        link.each_heartbeat.append(self._catch_up)

    async def reserve(self, reservation: Reservation) -> tuple[Account, Account] | None:
        """Enter a reservation, and return the owner's and the day's accounts from before it."""
        entry = self._entries[reservation] = f"{reservation.usd:.12f} {token_hex(8)}"
        books = await self._link.ask(
            _RESERVE, self._keys(reservation.owner, reservation.day), entry, LEASE_LIFE
        )
        if books is None:
            return None
        owner, day = (Account(float(spent), float(reserved)) for spent, reserved in books)
        return owner, day

    def release(self, reservation: Reservation) -> None:
        self._link.tell(
            _RELEASE, self._keys(reservation.owner, reservation.day), self._entries.pop(reservation)
        )

    def spend(self, owner: str, day: str, usd: float) -> None:
        sent = self._link.tell(_SPEND, self._keys(owner, day), f"{usd:.12f}", SPEND_LIFE)
        sent.add_done_callback(partial(self._keep_if_unsent, owner, day, usd))

    def _keep_if_unsent(self, owner: str, day: str, usd: float, sent: asyncio.Future[Any]) -> None:
        if sent.result() is None:
            self._unsent.put((owner, day), self._unsent.get((owner, day), 0) + usd)

    def _catch_up(self) -> None:
        for reservation, entry in self._entries.items():
            self._link.tell(_RESERVE, self._keys(reservation.owner, reservation.day), entry, LEASE_LIFE)
        while self._unsent:
            (owner, day), usd = self._unsent.popitem()
            self.spend(owner, day, usd)

    def _keys(self, owner: str, day: str) -> tuple[str, ...]:
        name = self._digest(owner)
        return f"spent:{name}", f"reserved:{name}", f"spent:{day}", "reserved"
