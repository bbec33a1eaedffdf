"""Judges each finished call against the one that it continues."""

from msgspec import Struct

from sidecar.cache.advice import Adviser
from sidecar.cache.changes import Finding, first_change
from sidecar.cache.costs import Prices, extra_cost, with_more_read
from sidecar.cache.diagnosis import Diagnosis
from sidecar.cache.draft import Draft
from sidecar.cache.expectation import Expectations, is_break
from sidecar.cache.fingerprint import Fingerprint, take_fingerprint
from sidecar.cache.fixes import fix_for
from sidecar.cache.history import Footprint, History
from sidecar.cache.lineage import find_earlier
from sidecar.core.record import CacheBreak
from sidecar.core.usage import Metering, Usage


class Comparison(Struct):
    """All that is needed of a request's text, so that the text can be let go before the usage comes."""

    fingerprint: Fingerprint
    earlier: Footprint | None = None
    change: Finding | None = None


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

    def compare(self, session: str, draft: Draft, *, known: int, excerpts: bool) -> Comparison:
        """`known` is how many calls had finished when this one began: it cannot continue a later one."""
        now = take_fingerprint(draft)
        calls = [call for call in self.history.calls(session) if call.number <= known]
        if draft.follows is None:
            earlier = find_earlier(calls, now) if calls else None
        else:
            earlier = next((call for call in calls if call.answer_id == hash(draft.follows)), None)
        if earlier is None:
            return Comparison(now)
        old_draft = self.history.draft_of(earlier) if excerpts else None
        return Comparison(now, earlier, first_change(earlier.fingerprint, now, draft, old_draft))

    def judge(self, call: Footprint, comparison: Comparison, draft: Draft, metering: Metering) -> Verdict:
        earlier, expectations = comparison.earlier, self._expectations
        expectations.learn(call, earlier)
        explicit = expectations.is_explicit(call)
        if metering.multi_step or metering.server_tools:
            call.usage = Usage()  # a sum over steps says nothing of one prompt
            return Verdict(explicit)
        if earlier is None:
            return Verdict(explicit, 0, *self._adviser.on_first_call(call, explicit=explicit))
        left = expectations.left(earlier, call)
        cacheable = min(left, call.usage.prompt)
        if not is_break(left, call.usage.cache_read):
            could_read, advice = self._adviser.on_later_call(call, earlier, explicit=explicit)
            return Verdict(explicit, left, max(cacheable, could_read), advice)
        diagnosis = Diagnosis(earlier, call, draft, explicit=expectations.is_explicit(earlier))
        if finding := diagnosis.find(comparison.change):
            return Verdict(explicit, left, cacheable, cache_break=self._break(finding, left, call, metering))
        return Verdict(explicit, left)

    def _break(self, finding: Finding, left: int, call: Footprint, metering: Metering) -> CacheBreak:
        usage = call.usage
        tokens = left - usage.cache_read
        return CacheBreak(
            cause=finding.cause,
            where=finding.where,
            tokens=tokens,
            cost_usd=extra_cost(self._prices, call.target, metering, usage, with_more_read(usage, tokens)),
            fix=fix_for(finding.cause, finding.culprit, finding.where),
            culprit=finding.culprit,
            excerpt=finding.excerpt,
        )
