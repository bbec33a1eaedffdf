"""Follows each call's conversation, and says how the call used the prompt cache."""

import asyncio
from collections.abc import Callable
from functools import lru_cache

from sidecar.cache.blocks import Digester
from sidecar.cache.costs import Prices, extra_cost, uncached, with_less_read
from sidecar.cache.draft import Draft
from sidecar.cache.expectation import SMALLEST_BREAK
from sidecar.cache.fan_out import Claim, FanOut
from sidecar.cache.history import Footprint
from sidecar.cache.repairs import ToolOrders, repair
from sidecar.cache.review import Comparison, Reviewer, Verdict
from sidecar.cache.sessions import Sessions, Tip, family_of
from sidecar.catalog.target import Target
from sidecar.config.schema import CacheSettings
from sidecar.core.caller import Caller
from sidecar.core.record import CacheBreak, CacheReport
from sidecar.core.usage import Metering, Usage
from sidecar.wire.arrays import MAX_ITEMS
from sidecar.wire.prompt import CacheRules
from sidecar.wire.prompt_formats import FORMATS, format_of
from sidecar.wire.request import Request

FAN_OUT_WAIT = 10.0  # seconds
SMALL_REQUEST = 16 * 1024  # bytes: cheaper to hold than to digest before the usage asks for it


class PromptCache:
    """The state that calls share. All of it is bounded, and holds no text unless excerpts are on."""

    def __init__(self, pricer: Prices, clock: Callable[[], float]) -> None:
        self.pricer = pricer
        self.clock = clock
        self.digester = Digester()
        self.sessions = Sessions()
        self.reviewer = Reviewer(pricer)
        self.tool_orders = ToolOrders()
        self.fan_out = FanOut()

    def begin(self, request: Request, caller: Caller, settings: CacheSettings) -> "Turn | None":
        form = format_of(request)
        if form is None:
            return None
        draft = Draft(request, form, self.digester)
        if len(request.body) > SMALL_REQUEST and len(draft.prompt) > MAX_ITEMS:
            return None
        return Turn(self, draft, caller, settings)


class Turn:
    """One call, from its arrival to its end."""

    _tip: Tip | None = None
    _claim: Claim | None = None
    _comparison: Comparison | None = None
    _shuffled = False

    def __init__(self, cache: PromptCache, draft: Draft, caller: Caller, settings: CacheSettings) -> None:
        self._cache = cache
        self._draft = draft
        self._settings = settings
        self._owner = caller.owner
        self._sent = cache.clock()
        self._known = cache.reviewer.history.finished
        self._repaired: dict[Target, Request] = {}
        self._repairs: dict[Target, tuple[str, ...]] = {}
        if caller.session is None:
            self._tip = cache.sessions.enter(draft, self._sent)
            self.session = self._tip.session
        else:
            self.session = caller.session
        if "tool_order" in settings.repair:
            self._shuffled = cache.tool_orders.arrange(self.session, draft)

    def request_for(self, target: Target) -> Request:
        """Return the request with the configured repairs; the same object if there are none."""
        if not self._settings.repair:
            return self._draft.request
        if target not in self._repaired:
            owner = self._owner or (family_of(self.session) if self._tip else self.session)
            self._repaired[target], self._repairs[target] = repair(
                self._draft, _rules(target), self._settings.repair, owner
            )
        return self._repaired[target]

    def leader(self, target: Target) -> asyncio.Future[None] | None:
        """Return what to wait for, if another call is about to cache this one's prefix."""
        if "fan_out" not in self._settings.repair:
            return None
        self._release(readable=False)
        draft, request = self._draft, self.request_for(target)
        if request is not draft.request:
            draft = Draft(request, draft.form, self._cache.digester)
        self._claim = self._cache.fan_out.join(draft, target, _rules(target), self._cache.clock())
        return self._claim.leader

    def answering(self) -> None:
        if self._draft.request.stream:  # else the prompt was read long before the answer came
            self._sent = self._cache.clock()
        self._release(readable=True)

    def let_go_of_request(self) -> None:
        """Once nothing will be sent again, keep digests only. Excerpts need the text."""
        self._repaired.clear()
        if len(self._draft.request.body) > SMALL_REQUEST and not self._settings.excerpts:
            self._compare()
            self._draft.forget_text()

    def finish(
        self, target: Target | None, metering: Metering | None, account: int = 0
    ) -> tuple[CacheBreak | None, CacheReport | None]:
        """All three are those of the last attempt. `account` is a digest of its credential."""
        usage = metering.usage if metering else None
        self._release(readable=usage is not None)
        if self._tip is not None:
            self._tip.failed = metering is None or (usage is None and metering.finish_reason is None)
            if metering and metering.response_id and self._draft.form.stores_answers:
                self._cache.sessions.stored(metering.response_id, self.session)
        if target is None or metering is None or usage is None or not (tokens := usage.prompt):
            return None, None
        report = CacheReport(cacheable_tokens=usage.cache_read)
        if self._settings.repair:
            report.repairs = self._repairs_for(target)
        if tokens <= SMALLEST_BREAK and not self._cache.reviewer.history.calls(self.session):
            return None, report
        verdict = self._judge(target, account, metering, usage)
        report.cacheable_tokens = max(verdict.cacheable, usage.cache_read)
        report.advice = verdict.advice
        if unrepaired := self._unrepaired(target, usage, verdict):
            report.saved_usd = extra_cost(self._cache.pricer, target, metering, unrepaired, usage)
        return verdict.cache_break, report

    def _release(self, *, readable: bool) -> None:
        if self._claim is not None:
            self._cache.fan_out.release(self._claim, self._cache.clock(), readable=readable)

    def _repairs_for(self, target: Target) -> tuple[str, ...]:
        """Tools that were shuffled back into their first order need no edit, but gain all the same."""
        names = ("tool_order",) * self._shuffled + self._repairs.get(target, ())
        waited = self._claim is not None and self._claim.leader is not None
        return tuple(dict.fromkeys(names + ("fan_out",) * waited))

    def _compare(self) -> Comparison:
        self._comparison = self._comparison or self._cache.reviewer.compare(
            self.session, self._draft, known=self._known, excerpts=self._settings.excerpts
        )
        return self._comparison

    def _judge(self, target: Target, account: int, metering: Metering, usage: Usage) -> Verdict:
        comparison, reviewer, draft = self._compare(), self._cache.reviewer, self._draft
        marked_on_the_way = self._translated(target) or "breakpoints" in self._repairs.get(target, ())
        call = Footprint(
            fingerprint=comparison.fingerprint,
            target=target,
            account=account,
            rules=_rules(target),
            usage=usage,
            reports_caching=metering.reports_caching or usage.prompt > usage.input,
            marked=bool(comparison.fingerprint.marks) or marked_on_the_way,
            answer_id=hash(metering.response_id),
            sent=self._sent,
            number=reviewer.history.finished + 1,
        )
        verdict = reviewer.judge(call, comparison, draft, metering)
        reviewer.history.add(
            self.session, call, comparison.earlier, draft if self._settings.excerpts else None
        )
        return verdict

    def _unrepaired(self, target: Target, usage: Usage, verdict: Verdict) -> Usage | None:
        """Return the usage that the call would have had without repairs, where that can be known.

        It cannot for a cache key, nor for marks where translation might have set its own.
        """
        if (
            "breakpoints" in self._repairs.get(target, ())
            and verdict.explicit
            and not self._translated(target)
        ):
            return uncached(usage)
        if self._shuffled:
            return with_less_read(usage, verdict.left, written=verdict.explicit)
        if self._claim is not None and self._claim.leader is not None:
            return with_less_read(
                usage, round(usage.cache_read * self._claim.awaited), written=verdict.explicit
            )
        return None

    def _translated(self, target: Target) -> bool:
        return target.api is not self._draft.request.endpoint.api


@lru_cache(maxsize=256)
def _rules(target: Target) -> CacheRules:
    return FORMATS[target.api].rules(target)
