"""Names the conversation of a call that has no session header, from its messages alone.

A call normally repeats an earlier one's messages and adds an answer and a reply. It then takes over
that call's session, which no other call can do after it: so conversations stay apart even if they open
alike. Where history was edited, the call is recognised by traces that one edit cannot all destroy.
"""

import random
from collections import deque
from collections.abc import Sequence
from itertools import accumulate
from operator import eq

from msgspec import Struct

from sidecar.cache.blocks import Blocks, last_answer, sketches, unpacked
from sidecar.cache.draft import Draft
from sidecar.core.bounded import Recent, Weighed
from sidecar.wire.prompt_content import MESSAGES, SYSTEM, TOOLS

MAX_CONVERSATIONS = 12_000
MAX_TRACES = 3 * MAX_CONVERSATIONS
MAX_ALIKE = 256  # conversations that are so far the same
LIVELY = 300  # seconds within which a conversation is expected to go on


class Tip(Struct, gc=False, eq=False):
    """The latest call of a conversation."""

    session: str
    key: int  # the sum of its messages' identities
    preamble: tuple[int, ...]  # digests of its model, tools and system prompt
    seen: float
    opening: bool = True  # the first call, or a retry of it
    failed: bool = False
    passed: bool = False


class Sessions:
    def __init__(self) -> None:
        self._tips: Weighed[int, list[Tip]] = Weighed(MAX_CONVERSATIONS)
        # A session, and the index from which a call that shows the trace must hold an answer.
        self._traces: Recent[int, tuple[str, int]] = Recent(MAX_TRACES)
        self._openers: deque[tuple[Tip, bytes]] = deque(maxlen=64)

    def enter(self, draft: Draft, now: float) -> Tip:
        messages = draft.blocks(MESSAGES)
        said = unpacked(messages.seen)
        tip = Tip("", sum(said), _preamble(draft), now)
        alike = self._tips.get(tip.key) or []
        repeated = alike[-1] if alike else None
        if draft.follows is not None:
            known = self._traced(hash(draft.follows), 0)
        elif repeated and repeated.failed:
            known = alike.pop().session
        else:
            known = self._recognise(tip, messages, said) if len(said) > 1 else None
        tip.session = known or f"auto-{random.getrandbits(64):016x}"
        tip.opening = repeated.opening if repeated and repeated.session == known else known is None
        alike.append(tip)
        del alike[:-MAX_ALIKE]
        self._tips.put(tip.key, alike, len(alike))
        if len(said) > 1:
            # Unrelated first calls may share examples, so only an answer to such a call ties another to it.
            trace = (tip.session, len(said) if tip.opening else 0)
            for key in (tip.key - said[-1], _ends(said, len(said)), _tail(said, len(said))):
                self._traces.put(key, trace)
        elif said:
            self._openers.append((tip, messages.records))
        return tip

    def stored(self, answer_id: str, session: str) -> None:
        self._traces.put(hash(answer_id), (session, 0))

    def _recognise(self, tip: Tip, messages: Blocks, said: list[int]) -> str | None:
        """Try the surest signs first, and each first where the call before should have ended."""
        answer = last_answer(messages.traits)
        if answer and (parents := self._tips.get(tip.key - sum(said[answer:]))):  # as nearly always
            return self._pass(_likeliest(parents, tip))
        depths = [answer, *range(len(said), 0, -1)] if answer else range(len(said) - 1, 0, -1)
        sums = [0, *accumulate(said)]
        for depth in depths:
            if parents := self._tips.get(sums[depth]):
                return self._pass(_likeliest(parents, tip))
            if session := self._traced(sums[depth], answer) or self._traced(_ends(said, depth), answer):
                return session
        for depth in depths:
            if session := self._traced(_tail(said, depth), answer):
                return session
        return self._edited_opener(tip, messages) if answer == 1 else None

    def _traced(self, key: int, answer: int | None) -> str | None:
        trace = self._traces.get(key)
        return trace[0] if trace and (answer or 0) >= trace[1] else None

    def _edited_opener(self, tip: Tip, messages: Blocks) -> str | None:
        now = sketches(messages.records)[0]
        similar = [old for old, was in self._openers if not old.passed and sketches(was)[0].resembles(now)]
        return self._pass(_likeliest(similar, tip)) if similar else None

    def _pass(self, tip: Tip) -> str:
        tip.passed = True
        alike = self._tips.get(tip.key) or []
        if tip in alike:
            alike.remove(tip)
        if not alike:
            self._tips.discard(tip.key)
        return tip.session


def _preamble(draft: Draft) -> tuple[int, ...]:
    tools, system = draft.blocks(TOOLS).seen, draft.blocks(SYSTEM).seen
    return hash(draft.request.model), sum(unpacked(tools)) if tools else 0, hash(system)


def _ends(said: list[int], depth: int) -> int:
    """Survives an edit in the middle."""
    return hash((said[0], said[depth - 1]))


def _tail(said: list[int], depth: int) -> int:
    """Survives an edit at the start."""
    return hash((depth > 1 and said[depth - 2], said[depth - 1]))


def _likeliest(parents: Sequence[Tip], tip: Tip) -> Tip:
    """Among conversations that are so far the same, the one that has waited longest goes on first."""
    if len(parents) > 1:
        likeness = [sum(map(eq, parent.preamble, tip.preamble)) for parent in parents]
        best = max(likeness)
        parents = [parent for parent, score in zip(parents, likeness, strict=True) if score == best]
    return next((parent for parent in parents if tip.seen - parent.seen < LIVELY), parents[-1])
