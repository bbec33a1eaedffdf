"""The records behind `/calls`."""

from itertools import islice

from sidecar.core.bounded import Recent
from sidecar.core.record import CallRecord

KEPT_CALLS = 1000


class RecentCalls:
    def __init__(self) -> None:
        self._records: Recent[str, CallRecord] = Recent(KEPT_CALLS)

    def add(self, record: CallRecord) -> None:
        self._records.put(record.id, record)

    def get(self, call_id: str) -> CallRecord | None:
        return self._records.get(call_id)

    def newest(self, limit: int) -> list[CallRecord]:
        return list(islice(reversed(self._records.values()), min(max(limit, 0), KEPT_CALLS)))
