"""A sidecar's membership of a fleet. Local state always decides first; the fleet can only add to it."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from hashlib import blake2b
from urllib.parse import urlsplit

from sidecar.fleet.leases import Leases
from sidecar.fleet.ledger import SharedLedger
from sidecar.fleet.link import HEARTBEAT, Link
from sidecar.fleet.signals import Signals
from sidecar.policy.domains import Domain, Domains

JOIN_WAIT = 0.5
LEAVE_WAIT = 1.0


def salt_for(url: str) -> bytes:
    """The same in every sidecar that has the store's password, and never stored there."""
    return blake2b((urlsplit(url).password or "").encode(), person=b"sidecar fleet", digest_size=16).digest()


class Fleet:
    def __init__(self, url: str, domains: Domains, on_news: Callable[[Domain], None]) -> None:
        self.link = Link(url)
        self.leases = Leases(self.link, domains.digest)
        self.ledger = SharedLedger(self.link, domains.digest)
        self.signals = Signals(self.link, domains, on_news)

    @asynccontextmanager
    async def joined(self) -> AsyncIterator[None]:
        """Waits briefly for the store, so that a short Job's first call already knows what the fleet does."""
        first_beat = asyncio.create_task(self.link.beat())
        caught_up = asyncio.create_task(self.signals.caught_up.wait())
        loops = (self.link.send_forever(), self._beat_forever(), self.signals.listen_forever())
        tasks = [first_beat, caught_up, *map(asyncio.create_task, loops)]
        try:
            await asyncio.wait([first_beat, caught_up], timeout=JOIN_WAIT)
            yield
            await asyncio.wait([self.link.ping()], timeout=LEAVE_WAIT)  # all that went before it is then sent
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=LEAVE_WAIT)
            await self.link.close()

    async def _beat_forever(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT if self.link.connected else HEARTBEAT / 4)
            await self.link.beat()
