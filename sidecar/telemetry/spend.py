"""Sums call records."""

from sidecar.core.record import Billing, CallRecord, Outcome
from sidecar.core.status import Spend

# A report adds millions of records, and looking up an enum's member is slow.
_SUBSCRIPTION, _OK = Billing.SUBSCRIPTION, Outcome.OK
_FAILURES = frozenset({Outcome.ERROR, Outcome.REFUSED, Outcome.BROKEN})


def is_unpriced(record: CallRecord) -> bool:
    return record.usage is not None and record.cost_usd is None


def billed_as(record: CallRecord, billing: Billing) -> float:
    """That part of its cost. A call on a plan may fall back to a paid key, or the reverse."""
    if record.cost_usd is None:
        return 0
    others = sum(each.cost_usd or 0 for each in record.attempts if each.billing not in (None, record.billing))
    return record.cost_usd - others if billing is record.billing else others


def add(spend: Spend, record: CallRecord) -> None:
    spend.calls += 1
    if record.cost_usd is None:
        spend.unpriced_calls += is_unpriced(record)
    elif len(record.attempts) > 1:
        spend.cost_usd += billed_as(record, Billing.API)
        spend.subscription_usd += billed_as(record, Billing.SUBSCRIPTION)
    elif record.billing is _SUBSCRIPTION:
        spend.subscription_usd += record.cost_usd
    else:
        spend.cost_usd += record.cost_usd

    if usage := record.usage:
        spend.prompt_tokens += usage.prompt
        spend.cache_read_tokens += usage.cache_read
        spend.output_tokens += usage.output
    if record.cache:
        spend.cacheable_tokens += record.cache.cacheable_tokens
    if record.cache_break:
        spend.cache_breaks += 1
        spend.cache_break_usd += record.cache_break.cost_usd or 0

    if len(record.attempts) > 1:
        spend.retries += len(record.attempts) - 1
        spend.recovered_calls += record.outcome is _OK
    if record.outcome in _FAILURES:
        spend.failed_calls += 1
