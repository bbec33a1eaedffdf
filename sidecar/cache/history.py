"""The finished calls of each session that a later call may continue."""

from msgspec import Struct

from sidecar.cache.draft import Draft
from sidecar.cache.fingerprint import Fingerprint
from sidecar.cache.tables import Weighed
from sidecar.catalog.target import Target
from sidecar.core.usage import Usage
from sidecar.wire.prompt import CacheRules

MAX_BYTES = 40 * 2**20
MAX_TEXT_BYTES = 16 * 2**20  # whole requests, kept only for excerpts
MAX_SESSION_BYTES = 4 * 2**20
MAX_SESSION_CALLS = 256
OVERHEAD = 900  # bytes that a call takes besides its fingerprint


class Call(Struct, kw_only=True, gc=False, eq=False):
    fingerprint: Fingerprint
    target: Target
    rules: CacheRules
    usage: Usage
    reports_caching: bool
    marked: bool  # by the client, or on the way
    answer_id: int  # a digest
    sent: float
    number: int  # calls are numbered as they finish
    parent: int = 0  # the number of the call that it continues
    continued: bool = False

    @property
    def weight(self) -> int:
        return self.fingerprint.weight + OVERHEAD

    def shares_cache_with(self, other: "Call") -> bool:
        return self.target.model == other.target.model and self.shares_channel_with(other)

    def shares_channel_with(self, other: "Call") -> bool:
        ours, theirs = self.target.channel, other.target.channel
        return ours.provider == theirs.provider and ours.base_url == theirs.base_url


class History:
    def __init__(self) -> None:
        self.finished = 0
        self._sessions: Weighed[int, list[Call]] = Weighed(MAX_BYTES)
        self._drafts: Weighed[int, Draft] = Weighed(MAX_TEXT_BYTES)

    def calls(self, session: str) -> list[Call]:
        """Return them oldest first."""
        return self._sessions.get(hash(session)) or []

    def draft_of(self, call: Call) -> Draft | None:
        return self._drafts.get(call.number)

    def add(self, session: str, call: Call, earlier: Call | None, draft: Draft | None) -> None:
        """Keep, of each line of conversation, its last call and the one before, from which it may branch."""
        self.finished = call.number
        obsolete = 0
        if earlier is not None:
            self._drafts.discard(earlier.number)
            if earlier.fingerprint.dialogue == call.fingerprint.dialogue:
                obsolete, call.parent = earlier.number, earlier.parent
            else:
                obsolete, call.parent, earlier.continued = earlier.parent, earlier.number, True
        calls = [other for other in self.calls(session)[1 - MAX_SESSION_CALLS :] if other.number != obsolete]
        calls.append(call)
        weight = sum([other.weight for other in calls])
        while weight > MAX_SESSION_BYTES and len(calls) > 1:
            weight -= calls.pop(0).weight
        self._sessions.put(hash(session), calls, weight)
        if draft is not None:
            blocks = sum(map(len, call.fingerprint.records))
            self._drafts.put(call.number, draft, len(draft.request.body) + 12 * blocks + 2 * OVERHEAD)
