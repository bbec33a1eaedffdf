"""Call records summed by agent, model, session and cause, in bounded memory."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from heapq import nlargest
from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import astuple

from sidecar.core.record import BreakCause, CacheBreak, CallRecord, Outcome
from sidecar.core.status import Spend
from sidecar.telemetry import spend

K = TypeVar("K", bound=Hashable)

MAX_ROWS = 20_000
MAX_INCIDENTS = 1000
MAX_FAILURE_KINDS = 50
EXAMPLES = 5
OTHER = "(other)"
NO_SESSION = "(none)"

Rows = list[tuple[str, Spend]]


def summed(spends: Iterable[Spend]) -> Spend:
    columns = zip(*map(astuple, spends), strict=True)
    return Spend(**dict(zip(Spend.__struct_fields__, map(sum, columns), strict=False)))


def weight(row: Spend) -> tuple[float, int]:
    return row.cost_usd + row.subscription_usd, row.calls


class Breakdown(dict[K, Spend], Generic[K]):
    """Spend by key. When full it keeps the dearest and the newest keys, and sums the others in `rest`."""

    def __init__(self, limit: int) -> None:
        super().__init__()
        self.limit = limit
        self.rest = Spend()

    def __missing__(self, key: K) -> Spend:
        if len(self) >= self.limit:
            self._fold()
        row = self[key] = Spend()
        return row

    def _fold(self) -> None:
        quarter = self.limit // 4
        older = sorted(list(self)[:-quarter], key=lambda key: weight(self[key]))
        self.rest = summed([self.rest, *map(self.pop, older[:-quarter])])

    def rows(self, name: Callable[[K], str], limit: int) -> Rows:
        """The `limit` dearest names, then one row for all the others. The rows add up to the total."""
        groups: dict[str, list[Spend]] = defaultdict(list)
        for key, row in self.items():
            groups[name(key)].append(row)
        rows = [(label, summed(group)) for label, group in groups.items()]
        rows.sort(key=lambda row: weight(row[1]), reverse=True)
        rest = summed([self.rest, *(row for _, row in rows[limit:])])
        return rows[:limit] + ([(OTHER, rest)] if rest.calls else [])


class Waste(Struct, kw_only=True):
    """Totals over a set of cache breaks."""

    breaks: int = 0
    tokens: int = 0
    cost_usd: float | None = None  # None while none of them has a price

    def add(self, cache_break: CacheBreak) -> None:
        self.breaks += 1
        self.tokens += cache_break.tokens
        if cache_break.cost_usd is not None:
            self.cost_usd = (self.cost_usd or 0) + cache_break.cost_usd

    @property
    def weight(self) -> tuple[float, int]:
        return self.cost_usd or 0, self.tokens


class Incident(Waste, kw_only=True):
    """One agent's breaks with the same cause and place, and so with one fix."""

    agent: str
    examples: list[CacheBreak] = []


class Ledger:
    def __init__(self, max_rows: int = MAX_ROWS) -> None:
        self._routes: Breakdown[tuple[str, str, str]] = Breakdown(max_rows)
        self._sessions: Breakdown[str] = Breakdown(max_rows)
        self._causes: dict[BreakCause, Waste] = defaultdict(Waste)
        self._incidents: dict[tuple[str, BreakCause, str | None], Incident] = {}
        self.survived: Counter[str] = Counter()  # the failed attempts of calls that ended well, by kind
        self.fallback_calls = 0
        self.advice: str | None = None

    def add(self, record: CallRecord) -> None:
        spend.add(self._routes[record.agent, record.provider, record.model], record)
        spend.add(self._sessions[record.session or NO_SESSION], record)
        if record.cache_break:
            self._add_break(record.agent, record.cache_break)
        if len(record.attempts) > 1 and record.outcome is Outcome.OK:
            self._add_recovery(record)
        if record.fallback and record.outcome is Outcome.OK:
            self.fallback_calls += 1
        if record.cache and record.cache.advice:
            self.advice = record.cache.advice

    def _add_break(self, agent: str, cache_break: CacheBreak) -> None:
        self._causes[cache_break.cause].add(cache_break)
        key = agent, cache_break.cause, cache_break.where
        if key not in self._incidents:
            if len(self._incidents) >= MAX_INCIDENTS:
                dearest = nlargest(MAX_INCIDENTS // 2, self._incidents.items(), lambda item: item[1].weight)
                self._incidents = dict(dearest)
            self._incidents[key] = Incident(agent=agent)
        incident = self._incidents[key]
        incident.add(cache_break)
        if len(incident.examples) < EXAMPLES:
            incident.examples.append(cache_break)

    def _add_recovery(self, record: CallRecord) -> None:
        for attempt in record.attempts[:-1]:
            if attempt.result in self.survived or len(self.survived) < MAX_FAILURE_KINDS:
                self.survived[attempt.result] += 1

    def total(self) -> Spend:
        return summed([self._routes.rest, *self._routes.values()])

    def by_agent(self, limit: int) -> Rows:
        return self._routes.rows(lambda route: route[0], limit)

    def by_model(self, limit: int) -> Rows:
        return self._routes.rows(lambda route: f"{route[1]}/{route[2]}", limit)

    def by_session(self, limit: int) -> Rows:
        return self._sessions.rows(str, limit)

    def by_cause(self) -> list[tuple[BreakCause, Waste]]:
        return sorted(self._causes.items(), key=lambda item: item[1].weight, reverse=True)

    def incidents(self, limit: int) -> list[Incident]:
        return nlargest(limit, self._incidents.values(), lambda incident: incident.weight)
