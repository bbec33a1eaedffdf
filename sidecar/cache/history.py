"""The finished calls of each session that a later call may continue."""

from msgspec import Struct

from sidecar.cache.draft import Draft
from sidecar.cache.fingerprint import Fingerprint
from sidecar.catalog.target import Target
from sidecar.core.bounded import Weighed
from sidecar.core.usage import Usage
from sidecar.wire.prompt import CacheRules

MAX_BYTES = 20 * 2**20
MAX_TEXT_BYTES = 16 * 2**20  # whole requests, kept only for excerpts
MAX_SESSION_BYTES = 4 * 2**20
MAX_SESSION_CALLS = 256
OVERHEAD = 900  # bytes that a call takes besides its fingerprint


class Footprint(Struct, kw_only=True, gc=False, eq=False):
    """What a finished call leaves behind."""

    fingerprint: Fingerprint
    target: Target
    account: int  # a digest of the credential
    rules: CacheRules
    usage: Usage
    reports_caching: bool
    marked: bool  # by the client, or on the way
    answer_id: int  # a digest
    sent: float
    number: int  # calls are numbered as they finish
    parent: int = 0  # the number of the call that it continues
    twins: int = 0  # other conversations of the session that opened with the same call, and are yet to go on
    continued: bool = False
    outdated: bool = False  # its conversation has since changed its model, tools or the like

    @property
    def weight(self) -> int:
        return self.fingerprint.weight + OVERHEAD

    def is_set_up_like(self, other: "Footprint") -> bool:
        ours, theirs = self.fingerprint, other.fingerprint
        same_request = ours.records[:2] == theirs.records[:2] and ours.parameters == theirs.parameters
        return same_request and self.shares_cache_with(other)

    def shares_cache_with(self, other: "Footprint") -> bool:
        return self.target.model == other.target.model and self.shares_channel_with(other)

    def shares_channel_with(self, other: "Footprint") -> bool:
        ours, theirs = self.target.channel, other.target.channel
        return ours.provider == theirs.provider and ours.base_url == theirs.base_url


class History:
    def __init__(self) -> None:
        self.finished = 0
        self._sessions: Weighed[int, list[Footprint]] = Weighed(MAX_BYTES)
        self._drafts: Weighed[int, Draft] = Weighed(MAX_TEXT_BYTES)

    def calls(self, session: str) -> list[Footprint]:
        """Return them oldest first."""
        return self._sessions.get(hash(session)) or []

    def draft_of(self, call: Footprint) -> Draft | None:
        return self._drafts.get(call.number)

    def add(self, session: str, call: Footprint, earlier: Footprint | None, draft: Draft | None) -> None:
        """Keep, of each line of conversation, its last call and the one before, from which it may branch."""
        self.finished = call.number
        calls = self.calls(session)[1 - MAX_SESSION_CALLS :]
        if earlier is not None:
            self._drafts.discard(earlier.number)
            if earlier.fingerprint.dialogue == call.fingerprint.dialogue:
                call.parent = earlier.parent
                call.twins = 0 if call.fingerprint.repeats or earlier.continued else earlier.twins + 1
                calls = [other for other in calls if other is not earlier]
            else:
                _succeed(earlier, call)
                calls = [other for other in calls if other.number != earlier.parent or not other.continued]
        calls.append(call)
        weight = sum([other.weight for other in calls])
        while weight > MAX_SESSION_BYTES and len(calls) > 1:
            weight -= calls.pop(0).weight
        self._sessions.put(hash(session), calls, weight)
        if draft is not None:
            blocks = sum(map(len, call.fingerprint.records))
            self._drafts.put(call.number, draft, len(draft.request.body) + 12 * blocks + 2 * OVERHEAD)


def _succeed(earlier: Footprint, call: Footprint) -> None:
    call.parent = earlier.number
    if earlier.twins:
        earlier.twins -= 1
    else:
        earlier.continued, earlier.sent = True, call.sent  # a hit renews what it read
        earlier.outdated |= not call.is_set_up_like(earlier)
