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

from sidecar.cache.blocks import Block, last_answer, sketches
from sidecar.cache.draft import Draft
from sidecar.cache.tables import Weighed
from sidecar.core.bounded import Recent
from sidecar.wire.prompt_content import SYSTEM, TOOLS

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
        self._openers: deque[tuple[Tip, Block]] = deque(maxlen=64)

    def enter(self, draft: Draft, now: float) -> Tip:
        blocks = draft.dialogue()
        sums = [0, *accumulate([block.identity for block in blocks])]
        tip = Tip("", sums[-1], _preamble(draft), now)
        alike = self._tips.get(tip.key) or []
        repeated = alike[-1] if alike else None
        if draft.follows is not None:
            known = self._traced(hash(draft.follows), 0)
        elif repeated and repeated.failed:
            known = alike.pop().session
        else:
            known = self._recognise(tip, blocks, sums) if len(blocks) > 1 else None
        tip.session = known or f"auto-{random.getrandbits(64):016x}"
        tip.opening = repeated.opening if repeated and repeated.session == known else known is None
        alike.append(tip)
        del alike[:-MAX_ALIKE]
        self._tips.put(tip.key, alike, len(alike))
        if len(blocks) > 1:
            # Unrelated first calls may share examples, so only an answer to such a call ties another to it.
            trace = (tip.session, len(blocks) if tip.opening else 0)
            for key in (sums[-2], _ends(blocks, len(blocks)), _tail(blocks, len(blocks))):
                self._traces.put(key, trace)
        elif blocks:
            self._openers.append((tip, blocks[0]))
        return tip

    def stored(self, answer_id: str, session: str) -> None:
        self._traces.put(hash(answer_id), (session, 0))

    def _recognise(self, tip: Tip, blocks: list[Block], sums: list[int]) -> str | None:
        """Try the surest signs first, and each first where the call before should have ended."""
        answer = last_answer(blocks)
        depths = [answer, *range(len(blocks), 0, -1)] if answer else range(len(blocks) - 1, 0, -1)
        for depth in depths:
            if parents := self._tips.get(sums[depth]):
                return self._pass(_likeliest(parents, tip))
            if session := self._traced(sums[depth], answer) or self._traced(_ends(blocks, depth), answer):
                return session
        for depth in depths:
            if session := self._traced(_tail(blocks, depth), answer):
                return session
        return self._edited_opener(tip, blocks[0]) if answer == 1 else None

    def _traced(self, key: int, answer: int | None) -> str | None:
        trace = self._traces.get(key)
        return trace[0] if trace and (answer or 0) >= trace[1] else None

    def _edited_opener(self, tip: Tip, first: Block) -> str | None:
        (now,) = sketches(first.record)
        similar = [
            old for old, was in self._openers if not old.passed and sketches(was.record)[0].resembles(now)
        ]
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
    tools = system = 0
    for block in draft.blocks(TOOLS):
        tools += block.identity
    for block in draft.blocks(SYSTEM):
        system += block.identity
    return hash(draft.request.model), tools, system


def _ends(blocks: list[Block], depth: int) -> int:
    """Survives an edit in the middle."""
    return hash((blocks[0].identity, blocks[depth - 1].identity))


def _tail(blocks: list[Block], depth: int) -> int:
    """Survives an edit at the start."""
    return hash((depth > 1 and blocks[depth - 2].identity, blocks[depth - 1].identity))


def _likeliest(parents: Sequence[Tip], tip: Tip) -> Tip:
    """Among conversations that are so far the same, the one that has waited longest goes on first."""
    if len(parents) > 1:
        likeness = [sum(map(eq, parent.preamble, tip.preamble)) for parent in parents]
        best = max(likeness)
        parents = [parent for parent, score in zip(parents, likeness, strict=True) if score == best]
    return next((parent for parent in parents if tip.seen - parent.seen < LIVELY), parents[-1])
