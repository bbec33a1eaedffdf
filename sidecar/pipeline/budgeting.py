"""Stage: reserves the most that a call could cost, and settles what it did cost."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack, suppress
from time import monotonic
from typing import TYPE_CHECKING

from sidecar.catalog.pricing import Pricer
from sidecar.catalog.target import Target
from sidecar.config.schema import BudgetSettings
from sidecar.core.bounded import Recent
from sidecar.core.events import Observer
from sidecar.core.record import Billing, CallRecord
from sidecar.core.refusal import Reason, Refusal
from sidecar.core.usage import Metering, Usage
from sidecar.pipeline.call import UNKNOWN, Call, CallStage, timestamp
from sidecar.pipeline.credentials import Credentials
from sidecar.pipeline.live import LiveConfig
from sidecar.pipeline.queue import announce_wait, queue_timeout
from sidecar.pipeline.waiting import Bell
from sidecar.policy.budget import Ledger, Reservation, has_room
from sidecar.policy.recovery import Setback

if TYPE_CHECKING:
    from sidecar.fleet.fleet import Fleet

FEWEST_BYTES_PER_TOKEN = 2
FLEET_POLL = 0.05
DAY = slice(10)  # of a timestamp


def is_set(budgets: BudgetSettings) -> bool:
    return budgets.per_day_usd is not None or budgets.per_owner_usd is not None


class Estimator:
    """The most that a call could cost at a target."""

    def __init__(self, config: LiveConfig, pricer: Pricer, credentials: Credentials) -> None:
        self._config = config
        self._pricer = pricer
        self._credentials = credentials
        self._dearest = Recent[tuple[str, str], float](1024)

    def __call__(self, call: Call, target: Target) -> float | None:
        """None if no budget counts the call. A request's size does not bound its prompt (it can name
        files and stored state), so until a model's first bill the whole context window is assumed."""
        if not is_set(self._config.current.budgets) or self._credentials.is_covered_by_plan(call, target):
            return None
        dearest = self._dearest.get((target.channel.provider, target.model))
        limits = target.capabilities
        prompt = limits.context_window if dearest is None else call.size // FEWEST_BYTES_PER_TOKEN
        output = (
            target.overrides.max_output_tokens or call.request.max_output_tokens or limits.max_output_tokens
        )
        costs = [
            self._pricer.cost(target, Metering(usage=usage))
            for usage in (Usage(input=prompt, output=output), Usage(cache_write=prompt, output=output))
        ]
        if costs[0] is None:
            raise Refusal(
                Reason.BUDGET_EXCEEDED,
                f"A budget is set, and {target.channel.provider}/{target.model} has no known price. "
                "Give it one under `models` in the config: `price: {input: ..., output: ...}`, "
                "in USD per million tokens.",
            )
        return max(costs[0], costs[1] or 0, dearest or 0)

    def learn(self, target: Target, usd: float) -> None:
        model = target.channel.provider, target.model
        self._dearest.put(model, max(usd, self._dearest.get(model, 0)))


class Budgeting:
    def __init__(
        self,
        config: LiveConfig,
        estimate: Estimator,
        fleet: Fleet | None,
        observer: Observer,
        inner: CallStage,
    ) -> None:
        self._config = config
        self._estimate = estimate
        self._fleet = fleet
        self._observer = observer
        self._inner = inner
        self._ledger = Ledger()
        self._settled = Bell()
        self._began = timestamp()

    async def __call__(self, call: Call) -> Setback | None:
        if not call.metered:
            return await self._inner(call)
        reserved = await self._reserve(call) if is_set(self._config.current.budgets) else None
        try:
            return await self._inner(call)
        finally:
            self._settle(call, shared=reserved is not None)
            if reserved is not None:
                reserved.close()

    def restore(self, records: Iterable[CallRecord]) -> None:
        """Count what an earlier process spent."""
        for record in records:
            if record.cost_usd and record.billing is Billing.API and record.time < self._began:
                self._ledger.spend(record.owner or UNKNOWN, record.time[DAY], record.cost_usd)

    async def _reserve(self, call: Call) -> ExitStack | None:
        began = monotonic()
        deadline = call.wait_limit(self._config.current.admission.max_wait, began)
        while (usd := self._worst_case(call)) is not None:
            reserved = await self._try_to_reserve(Reservation(call.owner, call.time[DAY], usd))
            if reserved is not None:
                return reserved
            now = monotonic()
            if now >= deadline:
                raise queue_timeout("the calls that have reserved the rest of the budget")
            if not call.queue_wait:
                announce_wait(self._observer, call)
            await self._settled.wait(
                self, deadline if self._fleet is None else min(deadline, now + FLEET_POLL)
            )
            call.queue_wait += monotonic() - now
        return None

    def _worst_case(self, call: Call) -> float | None:
        """The primary must have a price. A fallback without one is skipped when its turn comes."""
        estimates = [self._estimate(call, call.route[0])]
        if estimates[0] is None:
            return None
        for target in call.route[1:]:
            with suppress(Refusal):
                estimates.append(self._estimate(call, target))
        return max(estimate or 0 for estimate in estimates)

    async def _try_to_reserve(self, reservation: Reservation) -> ExitStack | None:
        budgets = self._config.current.budgets
        if not self._ledger.reserve(reservation, budgets):
            return None
        with ExitStack() as held:
            held.callback(self._ledger.release, reservation)
            if self._fleet is not None:
                held.callback(self._fleet.ledger.release, reservation)
                if (accounts := await self._fleet.ledger.reserve(reservation)) is not None:
                    self._ledger.catch_up(reservation, *accounts)
                    if not has_room(*accounts, budgets):
                        return None
            held.callback(self._settled.ring, self)
            return held.pop_all()

    def _settle(self, call: Call, *, shared: bool) -> None:
        usd = 0.0
        for attempt in call.attempts:
            if (
                attempt.record is not None
                and attempt.record.cost_usd is not None
                and not attempt.subscription
            ):
                usd += attempt.record.cost_usd
                if shared and attempt.record.result == "ok":
                    self._estimate.learn(attempt.candidate.target, attempt.record.cost_usd)
        if usd:
            self._ledger.spend(call.owner, call.time[DAY], usd)
            if self._fleet is not None and is_set(self._config.current.budgets):
                self._fleet.ledger.spend(call.owner, call.time[DAY], usd)
