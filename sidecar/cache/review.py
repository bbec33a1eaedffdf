"""Judges each finished call against the one that it continues."""

from msgspec import Struct

from sidecar.cache.advice import Adviser
from sidecar.cache.costs import Prices, extra_cost, with_more_read
from sidecar.cache.culprits import excerpt, name_culprit
from sidecar.cache.diagnosis import Change, Diagnosis, Finding
from sidecar.cache.draft import Draft
from sidecar.cache.expectation import Expectations, is_break
from sidecar.cache.fixes import fix_for
from sidecar.cache.history import Call, History
from sidecar.cache.lineage import find_earlier
from sidecar.core.record import BreakCause, CacheBreak, Excerpt
from sidecar.core.usage import Metering, Usage


class Verdict(Struct):
    explicit: bool
    left: int = 0  # in the cache, by the earlier call
    cacheable: int = 0
    advice: str | None = None
    cache_break: CacheBreak | None = None


class Reviewer:
    def __init__(self, prices: Prices) -> None:
        self.history = History()
        self._prices = prices
        self._expectations = Expectations()
        self._adviser = Adviser()

    def review(
        self, session: str, call: Call, draft: Draft, metering: Metering, *, known: int, excerpts: bool
    ) -> Verdict:
        """`known` is how many calls had finished when this one began: it cannot continue a later one."""
        calls = [other for other in self.history.calls(session) if other.number <= known]
        if draft.follows is None:
            earlier = find_earlier(calls, call.fingerprint) if calls else None
        else:
            earlier = next((other for other in calls if other.answer_id == hash(draft.follows)), None)
        self._expectations.learn(call, earlier)
        verdict = Verdict(self._expectations.is_explicit(call))
        if metering.multi_step or metering.server_tools:
            call.usage = Usage()  # a sum over steps says nothing of one prompt
        elif earlier is None:
            verdict.cacheable, verdict.advice = self._adviser.on_first_call(call, explicit=verdict.explicit)
        else:
            self._compare(verdict, earlier, call, draft, metering, excerpts=excerpts)
        self.history.add(session, call, earlier, draft if excerpts else None)
        return verdict

    def _compare(
        self, verdict: Verdict, earlier: Call, call: Call, draft: Draft, metering: Metering, *, excerpts: bool
    ) -> None:
        usage = call.usage
        verdict.left = self._expectations.left(earlier, call)
        if not is_break(verdict.left, usage.cache_read):
            could_read, verdict.advice = self._adviser.on_later_call(call, earlier, explicit=verdict.explicit)
            verdict.cacheable = max(could_read, min(verdict.left, usage.prompt))
            return
        finding = Diagnosis(earlier, call, draft, explicit=self._expectations.is_explicit(earlier)).find()
        if finding is None:
            return
        tokens = verdict.left - usage.cache_read
        culprit = finding.culprit or _culprit(finding, draft)
        verdict.cacheable = min(verdict.left, usage.prompt)
        verdict.cache_break = CacheBreak(
            cause=finding.cause,
            where=finding.where,
            tokens=tokens,
            cost_usd=extra_cost(self._prices, call.target, metering, usage, with_more_read(usage, tokens)),
            fix=fix_for(finding.cause, culprit, finding.where),
            culprit=culprit,
            excerpt=_excerpt(finding.change, self.history.draft_of(earlier), draft) if excerpts else None,
        )


def _culprit(finding: Finding, draft: Draft) -> str | None:
    change = finding.change
    if finding.cause is BreakCause.TOOL_ORDER or not (change and change.before and change.after):
        return None
    return name_culprit(change.before, change.after, draft.text(change.section, change.after.position))


def _excerpt(change: Change | None, old: Draft | None, new: Draft) -> Excerpt | None:
    if change is None or old is None:
        return None
    sides = ((old, change.before), (new, change.after))
    return excerpt(*(draft.text(change.section, block.position) if block else "" for draft, block in sides))
