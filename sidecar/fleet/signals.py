"""News of open circuits and rate limits. It is pushed, so a call never has to ask."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from secrets import token_hex
from time import monotonic

from sidecar.fleet.link import HEARTBEAT, LINK_ERRORS, PREFIX, Link
from sidecar.policy.circuit import PROBE_LEASE
from sidecar.policy.domains import Domain, Domains

CHANNEL = f"{PREFIX}news"
NEWS_LIFE = 600  # past its end, so that a sidecar that starts later still waits for a probe
OPENED, CLOSED, PAUSED = "opened", "closed", "paused"

# The board holds "kind domain", scored by when it ends. A message is "sender kind domain seconds".
_POST = """
local channel, sender, kind, domain, seconds, life = unpack(ARGV)
if kind == 'closed' then
    redis.call('ZREM', KEYS[1], 'opened ' .. domain)
else
    redis.call('ZADD', KEYS[1], 'GT', now + seconds, kind .. ' ' .. domain)
end
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - life)
redis.call('EXPIRE', KEYS[1], life + math.ceil(seconds))
return redis.call('PUBLISH', channel, table.concat({sender, kind, domain, seconds}, ' '))
"""
_READ_BOARD = """
local board, messages = redis.call('ZRANGE', KEYS[1], 0, -1, 'WITHSCORES'), {}
for at = 1, #board, 2 do
    table.insert(messages, 'board ' .. board[at] .. ' ' .. math.max(board[at + 1] - now, 0))
end
return messages
"""
_CLAIM_PROBE = """
local open_until = redis.call('ZSCORE', KEYS[1], 'opened ' .. ARGV[1])
if open_until and tonumber(open_until) > now + 0.05 then return 0 end
return redis.call('SET', KEYS[2], ARGV[2], 'NX', 'EX', ARGV[3]) and 1 or 0
"""
_RELEASE_PROBE = "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0"


class Signals:
    def __init__(self, link: Link, domains: Domains, on_news: Callable[[Domain], None]) -> None:
        self._link = link
        self._domains = domains
        self._on_news = on_news
        self._sender = token_hex(8)
        self.caught_up = asyncio.Event()

    def circuit_changed(self, domain: Domain, now: float) -> None:
        open_until = domain.circuit.open_until
        self._post(CLOSED if open_until is None else OPENED, domain, (open_until or now) - now)

    def paused(self, domain: Domain, seconds: float) -> None:
        self._post(PAUSED, domain, seconds)

    async def claim_probe(self, domain: Domain, call_id: str) -> bool:
        keys = ("board", f"probe:{domain.key}")
        return bool(await self._link.ask(_CLAIM_PROBE, keys, domain.key, call_id, int(PROBE_LEASE)) != 0)

    def release_probe(self, domain: Domain, call_id: str) -> None:
        self._link.tell(_RELEASE_PROBE, (f"probe:{domain.key}",), call_id)

    async def listen_forever(self) -> None:
        while True:
            with suppress(*LINK_ERRORS):
                await self._listen()
            self.caught_up.set()
            await asyncio.sleep(HEARTBEAT)

    async def _listen(self) -> None:
        """Ends when the link goes down: a connection that only listens would never notice."""
        async with self._link.client.pubsub(ignore_subscribe_messages=True) as news:
            await news.subscribe(CHANNEL)
            for message in await asyncio.shield(self._link.tell(_READ_BOARD, ("board",))) or ():
                self._apply(message)
            self.caught_up.set()
            losses = self._link.losses
            while self._link.losses == losses:
                if received := await news.get_message(timeout=HEARTBEAT):
                    self._apply(received["data"])

    def _post(self, kind: str, domain: Domain, seconds: float) -> None:
        self._link.tell(
            _POST, ("board",), CHANNEL, self._sender, kind, domain.key, f"{seconds:.3f}", NEWS_LIFE
        )

    def _apply(self, message: str) -> None:
        with suppress(ValueError):  # not one of ours
            sender, kind, key, seconds = message.split()
            if sender == self._sender:
                return
            domain = self._domains.with_key(key)
            domain.has_answered = True
            if kind == OPENED:
                domain.circuit.open(monotonic(), float(seconds))
            elif kind == CLOSED:
                domain.circuit.close()
            elif kind == PAUSED:
                domain.pacer.hold(monotonic(), float(seconds))
            self._on_news(domain)
