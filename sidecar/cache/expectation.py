"""How much a call should have read, and whether it read clearly less."""

from sidecar.cache.history import Footprint
from sidecar.core.bounded import Recent
from sidecar.wire.prompt_content import MESSAGES

SMALLEST_BREAK = 512  # tokens
MAX_CHANNELS = 1024


def is_break(left: int, read: int) -> bool:
    return left - read > max(0.05 * left, min(max(0.1 * left, SMALLEST_BREAK), 2000))


class Expectations:
    """Knows which caches are explicit. A server that borrows Anthropic's API may well cache unasked."""

    def __init__(self) -> None:
        self._writes: Recent[tuple[str, str], bool] = Recent(MAX_CHANNELS)  # False: it reads without writing

    def learn(self, call: Footprint, earlier: Footprint | None) -> None:
        if call.usage.cache_write:
            self._writes.put(_key(call), True)
        elif (
            call.rules.marks == "maybe_needed"
            and _key(call) not in self._writes
            and _read_unasked(call, earlier)
        ):
            self._writes.put(_key(call), False)

    def is_explicit(self, call: Footprint) -> bool:
        writes = self._writes.get(_key(call))
        if call.rules.marks == "unused":  # though a reseller may pass marks on
            return call.fingerprint.options.explicit or bool(writes and call.fingerprint.marks)
        return writes is not False

    def left(self, earlier: Footprint, call: Footprint) -> int:
        """Return the tokens that the earlier call left in the cache."""
        if not reports_caching(earlier, call) or not reports_caching(call, earlier):
            return 0
        usage = earlier.usage
        if self.is_explicit(earlier):
            return usage.cache_read + usage.cache_write
        return usage.prompt if usage.prompt >= earlier.rules.minimum or usage.cache_read else 0


def reports_caching(call: Footprint, neighbour: Footprint) -> bool:
    """Some servers leave the count out when it is zero."""
    return call.reports_caching or (neighbour.reports_caching and neighbour.shares_cache_with(call))


def _key(call: Footprint) -> tuple[str, str]:
    return call.target.channel.base_url, call.target.model


def _read_unasked(call: Footprint, earlier: Footprint | None) -> bool:
    """Did the call use the cache as no explicit one would let it? It wrote nothing, that is known."""
    usage, marks = call.usage, call.fingerprint.marks
    if not usage.cache_read or not call.marked:
        return usage.cache_read > 0
    if earlier and earlier.shares_cache_with(call) and usage.cache_read > earlier.usage.cache_read:
        return True
    last = call.fingerprint.sketches(MESSAGES)[-1:]
    marked_to_the_end = bool(marks and last) and marks[-1][:2] == (MESSAGES, last[0].position)
    return marked_to_the_end and marks[-1].parts >= last[0].parts and usage.input > SMALLEST_BREAK
