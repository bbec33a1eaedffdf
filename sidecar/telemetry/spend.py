"""Sums call records."""

from sidecar.core.record import Billing, CallRecord, Outcome
from sidecar.core.status import Spend


def is_unpriced(record: CallRecord) -> bool:
    return record.usage is not None and record.cost_usd is None


def add(spend: Spend, record: CallRecord) -> None:
    spend.calls += 1
    spend.unpriced_calls += is_unpriced(record)
    if record.billing is Billing.SUBSCRIPTION:
        spend.subscription_usd += record.cost_usd or 0
    else:
        spend.cost_usd += record.cost_usd or 0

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
        spend.recovered_calls += record.outcome is Outcome.OK
    spend.failed_calls += record.outcome not in (Outcome.OK, Outcome.CANCELLED)
