"""Advice for calls that broke nothing, but could have read more from the cache."""

from sidecar.cache import fixes
from sidecar.cache.expectation import is_break
from sidecar.cache.history import Footprint
from sidecar.core.bounded import Recent
from sidecar.wire.prompt_content import MESSAGES, SYSTEM, TOOLS

MAX_PREAMBLES = 1024


class Adviser:
    def __init__(self) -> None:
        self._preambles: Recent[int, int] = Recent(MAX_PREAMBLES)  # exact digests, by those without digits

    def on_first_call(self, call: Footprint, *, explicit: bool) -> tuple[int, str | None]:
        """Return how many tokens of tools and system prompt it could have read, and how."""
        usage, fingerprint = call.usage, call.fingerprint
        if usage.cache_read or usage.prompt < call.rules.minimum or not call.reports_caching:
            return 0, None
        blocks = fingerprint.sketches(TOOLS) + fingerprint.sketches(SYSTEM)
        size = sum(block.size for block in blocks)
        rest = sum(block.size for block in fingerprint.sketches(MESSAGES))
        tokens = usage.prompt * size // max(size + rest, 1)
        if tokens < call.rules.minimum:
            return 0, None
        loose = hash((call.target.model, *(block.without_digits or block.exact for block in blocks)))
        exact, seen = hash(fingerprint.records[:2]), self._preambles.get(loose)
        self._preambles.put(loose, exact)
        if seen is not None and explicit and _lacks_marks(call):
            return tokens, fixes.NO_MARKS
        return (0, None) if seen in (None, exact) else (tokens, fixes.VARYING_NUMBERS)

    def on_later_call(self, call: Footprint, earlier: Footprint, *, explicit: bool) -> tuple[int, str | None]:
        """Return how many tokens it could have read with other marks, and which."""
        repeated = min(earlier.usage.prompt, call.usage.prompt)
        if not (explicit and call.reports_caching and repeated >= call.rules.minimum):
            return 0, None
        if not is_break(repeated, call.usage.cache_read + call.usage.cache_write):
            return 0, None
        if _lacks_marks(call):
            return repeated, fixes.NO_MARKS
        marks = call.fingerprint.marks
        return (repeated, fixes.MARKS_TOO_EARLY) if marks and call.rules.takes_marks else (0, None)


def _lacks_marks(call: Footprint) -> bool:
    return call.rules.takes_marks and not (
        call.fingerprint.marks or call.usage.cache_read or call.usage.cache_write
    )
