"""Who goes next: by priority with ageing, and in turn between owners.

Each domain has a ring of owners for each priority level, and each owner a line of tickets for each
ring that it stands in. Choosing looks only at the heads of the rings, so it costs the same however
many calls wait.
"""

import math
from collections import OrderedDict
from itertools import count

from msgspec import Struct

from sidecar.config.schema import AdmissionSettings
from sidecar.core.caller import Priority
from sidecar.policy.domains import Domain
from sidecar.policy.pacing import Charge

LEVELS = {priority: level for level, priority in enumerate(Priority)}


class _Owner(Struct, eq=False):
    name: str
    turn: int  # the lowest has gone longest without being served
    in_flight: int = 0
    lines: dict[tuple[Domain, int], OrderedDict["Ticket", None]] = {}


class Ticket(Struct, eq=False):
    domain: Domain
    owner: _Owner
    priority: Priority
    size: int
    arrived: float
    level: int
    charge: Charge | None = None  # set on admission


class Admission:
    def __init__(self, settings: AdmissionSettings) -> None:
        self.settings = settings
        self.in_flight = 0
        self._turns = count()
        self._owners: dict[str, _Owner] = {}
        self._rings: dict[Domain, list[OrderedDict[_Owner, None]]] = {}
        # In order of arrival for each priority and level, which is the order in which they will rise.
        self._ageing: dict[tuple[Priority, int], OrderedDict[Ticket, None]] = {
            (priority, level): OrderedDict()
            for priority, low in LEVELS.items()
            for level in range(1, low + 1)
        }

    @property
    def has_waiters(self) -> bool:
        return bool(self._rings)

    def enter(self, domain: Domain, owner_name: str, priority: Priority, size: int, now: float) -> Ticket:
        """The ticket is admitted at once if it can be; else a later `dispatch` returns it."""
        owner = self._owners.get(owner_name)
        if owner is None:
            owner = self._owners[owner_name] = _Owner(owner_name, next(self._turns))
        ticket = Ticket(domain, owner, priority, size, now, LEVELS[priority])
        if not domain.queued and self._has_room(domain) and self._may_go(ticket, now):
            self._admit(ticket, now)
        else:
            self._age(now)
            self._line_up(ticket)
        return ticket

    def leave(self, ticket: Ticket) -> None:
        """Give up a place in the queue or a slot. Call it once for each ticket, then `dispatch`."""
        owner = ticket.owner
        if ticket.charge is None:
            self._step_out(ticket)
        else:
            self.in_flight -= 1
            ticket.domain.in_flight -= 1
            owner.in_flight -= 1
            self._rejoin_rings(owner)
        if not owner.in_flight and not owner.lines:
            del self._owners[owner.name]

    def dispatch(self, now: float) -> list[Ticket]:
        """Admit all that may go now."""
        admitted: list[Ticket] = []
        self._age(now)
        while self._rings and (ticket := self._choose(now)):
            self._step_out(ticket)
            self._admit(ticket, now)
            if (ticket.domain, ticket.level) in ticket.owner.lines:
                self._rings[ticket.domain][ticket.level].move_to_end(ticket.owner)
            admitted.append(ticket)
        return admitted

    def next_dispatch(self) -> float:
        """When pacing alone will let a waiting call go."""
        return min((self.paced_until(head.domain, head.size) for head in self._heads()), default=math.inf)

    def paced_until(self, domain: Domain, size: int) -> float:
        return domain.pacer.ready_at(size) if self.settings.pacing else 0.0

    def configure(self, settings: AdmissionSettings) -> None:
        self.settings = settings
        for owner in self._owners.values():
            self._rejoin_rings(owner)

    def _has_room(self, domain: Domain) -> bool:
        settings = self.settings
        return self.in_flight < (settings.max_in_flight or math.inf) and domain.in_flight < (
            settings.per_domain or math.inf
        )

    def _is_full(self, owner: _Owner) -> bool:
        return owner.in_flight >= (self.settings.per_owner or math.inf)

    def _may_go(self, ticket: Ticket, now: float) -> bool:
        return not self._is_full(ticket.owner) and self.paced_until(ticket.domain, ticket.size) <= now

    def _choose(self, now: float) -> Ticket | None:
        ready = (head for head in self._heads() if self._may_go(head, now))
        return min(ready, key=lambda head: (head.level, head.owner.turn, head.arrived), default=None)

    def _heads(self) -> list[Ticket]:
        if self.in_flight >= (self.settings.max_in_flight or math.inf):
            return []
        return [head for domain in self._rings if self._has_room(domain) and (head := self._head(domain))]

    def _head(self, domain: Domain) -> Ticket | None:
        for level, ring in enumerate(self._rings[domain]):
            while ring:
                owner = next(iter(ring))
                if not self._is_full(owner):
                    return next(iter(owner.lines[domain, level]))
                del ring[owner]  # it rejoins when one of its calls ends
        return None

    def _rejoin_rings(self, owner: _Owner) -> None:
        for domain, level in owner.lines:
            self._rings[domain][level].setdefault(owner)

    def _admit(self, ticket: Ticket, now: float) -> None:
        ticket.charge = ticket.domain.pacer.charge(ticket.size, now)
        self.in_flight += 1
        ticket.domain.in_flight += 1
        ticket.owner.in_flight += 1
        ticket.owner.turn = next(self._turns)

    def _line_up(self, ticket: Ticket) -> None:
        domain, level = ticket.domain, ticket.level
        if not domain.queued:
            self._rings[domain] = [OrderedDict() for _ in LEVELS]
        self._rings[domain][level].setdefault(ticket.owner)
        ticket.owner.lines.setdefault((domain, level), OrderedDict())[ticket] = None
        if level:
            self._ageing[ticket.priority, level][ticket] = None
        domain.queued += 1

    def _step_out(self, ticket: Ticket) -> None:
        domain, owner, level = ticket.domain, ticket.owner, ticket.level
        line = owner.lines[domain, level]
        del line[ticket]
        if not line:
            del owner.lines[domain, level]
            self._rings[domain][level].pop(owner, None)
        if level:
            del self._ageing[ticket.priority, level][ticket]
        domain.queued -= 1
        if not domain.queued:
            del self._rings[domain]

    def _age(self, now: float) -> None:
        for (priority, level), tickets in reversed(self._ageing.items()):
            arrived_by = now - self.settings.ageing * (LEVELS[priority] - level + 1)
            while tickets and (ticket := next(iter(tickets))).arrived <= arrived_by:
                self._step_out(ticket)
                ticket.level -= 1
                self._line_up(ticket)
