"""The bound on the bytes that calls hold."""

from collections.abc import Iterator
from contextlib import contextmanager

from sidecar.core.refusal import Reason, Refusal

MEGABYTE = 1024 * 1024


class HeldBytes:
    """Waiting bytes do not count against a call that can go at once: a full domain must refuse no call
    for another one. So the worst case is twice the limit, once waiting and once running."""

    def __init__(self, limit_mb: float) -> None:
        self.limit_mb = limit_mb
        self.total = 0
        self.queued = 0

    def fits(self, size: int) -> bool:
        return self.total - self.queued + size <= self.limit_mb * MEGABYTE

    def may_queue(self) -> bool:
        return self.total <= self.limit_mb * MEGABYTE

    @contextmanager
    def waiting(self, size: int) -> Iterator[None]:
        counted = size if self.queued + size <= self.limit_mb * MEGABYTE else 0
        self.queued += counted
        try:
            yield
        finally:
            self.queued -= counted

    def refusal(self) -> Refusal:
        return Refusal(
            Reason.QUEUE_FULL, f"Calls would hold more than limits.max_held_mb ({self.limit_mb:g})."
        )
