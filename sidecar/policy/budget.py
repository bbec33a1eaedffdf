"""Spend limits: reserved before a call, settled after it.

A call may start while what is spent and reserved is under the limit, so the last one in can overshoot
by its own cost and no more. A call that finds the rest reserved, not spent, waits: reservations are
pessimistic, and most of each comes back.
"""

from dataclasses import dataclass

from sidecar.config.schema import BudgetSettings
from sidecar.core.bounded import Recent
from sidecar.core.refusal import Reason, Refusal

MAX_OWNERS = 50_000
DUST = 1e-12  # sums of floats must not leave a spent budget open


@dataclass(frozen=True, slots=True, eq=False)
class Reservation:
    owner: str
    day: str  # UTC, as 2027-01-31
    usd: float


@dataclass(slots=True)
class Account:
    spent: float = 0.0
    reserved: float = 0.0


def has_room(owner: Account, day: Account, settings: BudgetSettings) -> bool:
    """False means wait. A budget that is spent raises."""
    room = True
    for account, limit, name in (
        (day, settings.per_day_usd, "per_day_usd"),
        (owner, settings.per_owner_usd, "per_owner_usd"),
    ):
        if limit is None:
            continue
        if account.spent >= limit - DUST:
            message = f"budgets.{name} is ${limit:g}, and ${account.spent:.4f} has been spent."
            raise Refusal(Reason.BUDGET_EXCEEDED, message)
        room = room and account.spent + account.reserved < limit - DUST
    return room


class Ledger:
    def __init__(self) -> None:
        self._owners = Recent[str, float](MAX_OWNERS)
        self._days: dict[str, float] = {}
        self._reserved_by_owner: dict[str, set[Reservation]] = {}
        self._reserved = 0.0

    def reserve(self, reservation: Reservation, settings: BudgetSettings) -> bool:
        owners_open = self._reserved_by_owner.get(reservation.owner, ())
        spent = self._owners.get(reservation.owner, 0.0)
        self._owners.put(reservation.owner, spent)  # an owner that keeps asking is not forgotten
        owner = Account(spent, sum(other.usd for other in owners_open))
        if not has_room(owner, Account(self._days.get(reservation.day, 0.0), self._reserved), settings):
            return False
        self._reserved_by_owner.setdefault(reservation.owner, set()).add(reservation)
        self._reserved += reservation.usd
        return True

    def release(self, reservation: Reservation) -> None:
        owners_open = self._reserved_by_owner[reservation.owner]
        owners_open.remove(reservation)
        if not owners_open:
            del self._reserved_by_owner[reservation.owner]
        self._reserved = self._reserved - reservation.usd if self._reserved_by_owner else 0.0

    def catch_up(self, reservation: Reservation, owner: Account, day: Account) -> None:
        """Keep the fleet's totals, for when it cannot be asked."""
        self._owners.put(reservation.owner, max(self._owners.get(reservation.owner, 0.0), owner.spent))
        self._days[reservation.day] = max(self._days.get(reservation.day, 0.0), day.spent)

    def spend(self, owner: str, day: str, usd: float) -> None:
        self._owners.put(owner, self._owners.get(owner, 0.0) + usd)
        self._days[day] = self._days.get(day, 0.0) + usd
        if len(self._days) > 2:
            del self._days[min(self._days)]
