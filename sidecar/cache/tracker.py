"""Follows each call's conversation, and says how the call used the prompt cache."""

import asyncio
from collections.abc import Callable

from sidecar.cache.blocks import Digester
from sidecar.cache.costs import Prices, extra_cost, uncached, with_less_read
from sidecar.cache.draft import Draft
from sidecar.cache.expectation import SMALLEST_BREAK
from sidecar.cache.fan_out import Claim, FanOut
from sidecar.cache.fingerprint import take_fingerprint
from sidecar.cache.history import Call
from sidecar.cache.repairs import Repaired, ToolOrders, repair
from sidecar.cache.review import Reviewer, Verdict
from sidecar.cache.sessions import Sessions, Tip
from sidecar.catalog.target import Target
from sidecar.config.schema import CacheSettings
from sidecar.core.caller import Caller
from sidecar.core.record import CacheBreak, CacheReport
from sidecar.core.usage import Metering, Usage
from sidecar.wire.prompt import CacheRules
from sidecar.wire.prompt_formats import FORMATS, format_of
from sidecar.wire.request import Request

FAN_OUT_WAIT = 10.0  # seconds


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
        return None if form is None else Turn(self, Draft(request, form, self.digester), caller, settings)


class Turn:
    """One call, from its arrival to its end."""

    _tip: Tip | None = None
    _repaired: Repaired | None = None
    _claim: Claim | None = None
    _shuffled = False

    def __init__(self, cache: PromptCache, draft: Draft, caller: Caller, settings: CacheSettings) -> None:
        self._cache = cache
        self._draft = draft
        self._settings = settings
        self._owner = caller.owner
        self._sent = cache.clock()
        self._known = cache.reviewer.history.finished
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
        self._repaired = repair(
            self._draft, _rules(target), self._settings.repair, self._owner or self.session
        )
        return self._repaired.request

    def leader(self, target: Target) -> asyncio.Future[None] | None:
        """Return what to wait for, if another call is about to cache this one's prefix."""
        if "fan_out" not in self._settings.repair:
            return None
        self._release(readable=False)
        request = self._repaired.request if self._repaired else self._draft.request
        sent = (
            self._draft
            if request is self._draft.request
            else Draft(request, self._draft.form, self._cache.digester)
        )
        self._claim = self._cache.fan_out.join(sent, target, _rules(target), self._cache.clock())
        return self._claim.leader

    def answering(self) -> None:
        if self._draft.request.stream:  # else the prompt was read long before the answer came
            self._sent = self._cache.clock()
        self._release(readable=True)

    def finish(
        self, target: Target | None, metering: Metering | None
    ) -> tuple[CacheBreak | None, CacheReport | None]:
        """`target` and `metering` are those of the last attempt."""
        usage = metering.usage if metering else None
        self._release(readable=usage is not None)
        if self._tip is not None:
            self._tip.failed = metering is None or (usage is None and metering.finish_reason is None)
            if metering and metering.response_id and self._draft.form.stores_answers:
                self._cache.sessions.stored(metering.response_id, self.session)
        if target is None or metering is None or usage is None or not usage.prompt:
            return None, None
        repairs = self._repairs()
        if usage.prompt <= SMALLEST_BREAK and not self._cache.reviewer.history.calls(self.session):
            return None, CacheReport(cacheable_tokens=usage.cache_read, repairs=repairs)
        verdict = self._review(target, metering, usage, repairs)
        return verdict.cache_break, CacheReport(
            cacheable_tokens=max(verdict.cacheable, usage.cache_read),
            advice=verdict.advice,
            repairs=repairs,
            saved_usd=self._saved(target, metering, usage, verdict, repairs),
        )

    def _release(self, *, readable: bool) -> None:
        if self._claim is not None:
            self._cache.fan_out.release(self._claim, self._cache.clock(), readable=readable)

    def _repairs(self) -> tuple[str, ...]:
        names = self._repaired.names if self._repaired else ()
        if (
            self._shuffled and "tool_order" not in names
        ):  # back in the first order, which the repair kept warm
            names = ("tool_order", *names)
        return (*names, "fan_out") if self._claim and self._claim.leader else names

    def _review(self, target: Target, metering: Metering, usage: Usage, repairs: tuple[str, ...]) -> Verdict:
        fingerprint, rules, reviewer = take_fingerprint(self._draft), _rules(target), self._cache.reviewer
        translated = target.api is not self._draft.request.endpoint.api
        call = Call(
            fingerprint=fingerprint,
            target=target,
            rules=rules,
            usage=usage,
            reports_caching=metering.reports_caching or usage.prompt > usage.input,
            marked=bool(fingerprint.marks) or translated or "breakpoints" in repairs,
            answer_id=hash(metering.response_id),
            sent=self._sent,
            number=reviewer.history.finished + 1,
        )
        return reviewer.review(
            self.session, call, self._draft, metering, known=self._known, excerpts=self._settings.excerpts
        )

    def _saved(
        self, target: Target, metering: Metering, usage: Usage, verdict: Verdict, repairs: tuple[str, ...]
    ) -> float | None:
        """Price the call as it would have gone unrepaired. What a cache key gained cannot be known."""
        if not set(repairs) - {"cache_key"}:
            return None
        if "breakpoints" in repairs and verdict.explicit:
            unrepaired = uncached(usage)
        else:
            gained = verdict.left if self._shuffled else 0
            if self._claim:
                gained = max(gained, round(usage.cache_read * self._claim.awaited))
            unrepaired = with_less_read(usage, gained, written=verdict.explicit)
        return extra_cost(self._cache.pricer, target, metering, unrepaired, usage)


def _rules(target: Target) -> CacheRules:
    return FORMATS[target.api].rules(target)
