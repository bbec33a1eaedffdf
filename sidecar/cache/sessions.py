"""Names the conversation of a call that has no session header, from its messages alone.

A call normally repeats an earlier one's messages and adds an answer and a reply. It then takes over
that call's session, which no other call can do after it: so conversations stay apart even if they open
alike. Where history was edited, the call is recognised by traces that one edit cannot all destroy.
"""

import random
from collections import deque
from collections.abc import Sequence
from itertools import accumulate, zip_longest
from operator import eq

from msgspec import Struct

from sidecar.cache.blocks import Blocks, Sketch, last_answer, sketches, unpacked
from sidecar.cache.culprits import name_culprit
from sidecar.cache.draft import Draft
from sidecar.core.bounded import Recent, Weighed
from sidecar.wire.prompt_content import SYSTEM, TOOLS

MAX_CONVERSATIONS = 4000
MAX_TRACES = 3 * MAX_CONVERSATIONS
MAX_ALIKE = 256  # conversations that are so far the same
MAX_OPENERS = 64
MAX_OPENER_BYTES = 4096  # of digests
ENDS_ALIKE = 1  # the weakest likeness of two messages
LIVELY = 300  # seconds within which a conversation is expected to go on


class Tip(Struct, gc=False, eq=False):
    """The latest call of a conversation."""

    session: str
    key: int  # the sum of its messages' identities
    preamble: tuple[int, ...]  # digests of its model, tools and system prompt
    seen: float
    opening: bool = True  # the first call, or a retry of it
    resent: bool = False  # a first call that came again, with a change
    failed: bool = False
    passed: bool = False


class Opener(Struct, gc=False):
    """A recent call of one message, which an edit leaves no trace of."""

    tip: Tip
    tools: bytes  # identities
    system: bytes  # records
    messages: bytes  # records


class Sessions:
    def __init__(self) -> None:
        self._tips: Weighed[int, list[Tip]] = Weighed(MAX_CONVERSATIONS)
        # A session, and the index from which a call that shows the trace must hold an answer.
        self._traces: Recent[int, tuple[str, int]] = Recent(MAX_TRACES)
        self._openers: deque[Opener] = deque(maxlen=MAX_OPENERS)

    def enter(self, draft: Draft, now: float) -> Tip:
        tools, system, messages = draft.sections()
        said = unpacked(messages.seen)
        tip = Tip("", sum(said), (hash(draft.request.model), hash(tools.seen), hash(system.seen)), now)
        alike = self._tips.get(tip.key) or []
        repeated = alike[-1] if alike else None
        if draft.follows is not None:
            known = self._traced(hash(draft.follows), 0)
        elif repeated and repeated.failed:
            known = alike.pop().session
        elif len(said) > 1:
            known = self._recognise(tip, messages, said)
        elif repeated and self._is_resent(repeated, tip, draft):
            known, tip.resent = alike.pop().session, True
        else:
            known = None
        tip.session = known or f"auto-{messages.seen[:4].hex()}-{random.getrandbits(48):012x}"
        tip.opening = repeated.opening if repeated and repeated.session == known else known is None
        alike.append(tip)
        del alike[:-MAX_ALIKE]
        self._tips.put(tip.key, alike, len(alike))
        if len(said) > 1:
            self._leave_traces(tip, said)
        elif said and len(tools.seen) + len(system.records) + len(messages.records) <= MAX_OPENER_BYTES:
            self._openers.append(Opener(tip, tools.seen, system.records, messages.records))
        return tip

    def stored(self, answer_id: str, session: str) -> None:
        self._traces.put(hash(answer_id), (session, 0))

    def _leave_traces(self, tip: Tip, said: list[int]) -> None:
        """Unrelated first calls may share examples or a closing request: then only an answer ties them."""
        depth = len(said)
        strong, weak = (tip.session, 0), (tip.session, depth if tip.opening else 0)
        self._traces.put(tip.key - said[-1], weak)
        self._traces.put(_ends(said, depth), strong)
        self._traces.put(_tail(tip, said, depth), weak)

    def _recognise(self, tip: Tip, messages: Blocks, said: list[int]) -> str | None:
        """Look first where the call before should have ended, and try the surest signs first."""
        answer = last_answer(messages.traits)
        if answer:
            total = tip.key - sum(said[answer:])
            if session := self._ended_at(tip, total, _ends(said, answer), answer):
                return session
        sums = [0, *accumulate(said)]
        depths = range(len(said) if answer else len(said) - 1, 0, -1)
        for depth in depths:
            if session := self._ended_at(tip, sums[depth], _ends(said, depth), answer):
                return session
        opener, likeness = self._likest_opener(tip, messages) if answer == 1 else (None, 0)
        if likeness <= ENDS_ALIKE:
            for depth in (answer, len(said)) if answer else (len(said) - 1,):
                if session := self._traced(_tail(tip, said, depth), answer):
                    return session
        return self._pass(opener) if opener and likeness else None

    def _ended_at(self, tip: Tip, total: int, ends: int, answer: int | None) -> str | None:
        if parents := self._tips.get(total):
            return self._pass(_likeliest(parents, tip))
        return self._traced(total, answer) or self._traced(ends, answer)

    def _is_resent(self, old: Tip, new: Tip, draft: Draft) -> bool:
        """Is it the same first call but for its tools, or for the time? Other changes make another agent."""
        if old.preamble == new.preamble:
            return old.resent
        same_model, same_tools, same_system = map(eq, old.preamble, new.preamble)
        opener = next((opener for opener in reversed(self._openers) if opener.tip is old), None)
        if opener is None or not same_model or not (same_tools or same_system):
            return False
        if same_system:
            return not set(unpacked(opener.tools)).isdisjoint(unpacked(draft.blocks(TOOLS).seen))
        culprits = {
            was and now and name_culprit(was, now, draft.text(SYSTEM, now.position))
            for was, now in zip_longest(sketches(opener.system), sketches(draft.blocks(SYSTEM).records))
            if not (was and now and was.identity == now.identity)
        }
        return culprits == {"timestamp"}

    def _traced(self, key: int, answer: int | None) -> str | None:
        trace = self._traces.get(key)
        return trace[0] if trace and (answer or 0) >= trace[1] else None

    def _likest_opener(self, tip: Tip, messages: Blocks) -> tuple[Tip | None, int]:
        """Return the call, yet to go on, whose one message is most like this one's first; and how like."""
        now = sketches(messages.records)[0]
        waiting = [
            (opener.tip, _likeness(sketches(opener.messages)[0], now))
            for opener in reversed(self._openers)
            if not opener.tip.passed
        ]
        return max(waiting, key=lambda old: (old[1], old[0].preamble == tip.preamble), default=(None, 0))

    def _pass(self, tip: Tip) -> str:
        tip.passed = True
        alike = self._tips.get(tip.key) or []
        if tip in alike:
            alike.remove(tip)
        if not alike:
            self._tips.discard(tip.key)
        return tip.session


def family_of(session: str) -> str:
    """Return the part of an inferred session that all conversations which open alike share."""
    return session.rpartition("-")[0]


def _likeness(one: Sketch, other: Sketch) -> int:
    if one.head == other.head or one.only_digits_differ(other):
        return ENDS_ALIKE + 1 + (one.tail == other.tail)
    return ENDS_ALIKE if one.tail == other.tail else 0


def _ends(said: list[int], depth: int) -> int:
    """Survives an edit in the middle."""
    return hash((said[0], said[depth - 1]))


def _tail(tip: Tip, said: list[int], depth: int) -> int:
    """Survives an edit at the start. Anyone may say "ok" and "continue", so model and tools count too."""
    return hash((depth > 1 and said[depth - 2], said[depth - 1], *tip.preamble[:2]))


def _likeliest(parents: Sequence[Tip], tip: Tip) -> Tip:
    """Among conversations that are so far the same, the one that has waited longest goes on first."""
    if len(parents) > 1:
        likeness = [sum(map(eq, parent.preamble, tip.preamble)) for parent in parents]
        best = max(likeness)
        parents = [parent for parent, score in zip(parents, likeness, strict=True) if score == best]
    return next((parent for parent in parents if tip.seen - parent.seen < LIVELY), parents[-1])
