"""The canonical form of an answer: blocks that open, grow and close, one at a time.

A decoder adds to an `Answer` whatever its provider sends, streamed or not. A stream is what the answer's
listener writes as that happens; an answer in one piece is written from the blocks at the end.
"""

from __future__ import annotations

import time
from collections.abc import Hashable, Mapping
from enum import Enum, auto

from msgspec import Struct, field

from sidecar.core.usage import Metering, Usage
from sidecar.wire.translation.decoding import FREEFORM_FIELD
from sidecar.wire.translation.finishes import Finish, StopFinder, finish_of
from sidecar.wire.translation.identifiers import PORTABLE_ID, new_id
from sidecar.wire.translation.prompt import Reasoning, Tool, ToolKind
from sidecar.wire.translation.seals import UNSIGNED, Seal
from sidecar.wire.values import Json, decode, decode_object

_NO_TOOL = Tool("")


class Expectation(Struct, frozen=True, kw_only=True):
    """What a request says about the answer that its client wants."""

    issuer: str
    model: str
    stream: bool
    query: str = ""
    tools: Mapping[str, Tool] = {}  # by the target's names for them
    used_ids: frozenset[str] = frozenset()
    reasoning: Reasoning | None = None
    stop: tuple[str, ...] = ()  # the sequences that the target cannot watch for
    wants_usage: bool = True


class Kind(Enum):
    TEXT = auto()
    THINKING = auto()
    CALL = auto()


_TEXT = Kind.TEXT  # an enum's member is slow to look up, and this one is needed for every event


class Block(Struct):
    kind: Kind
    pieces: list[str] = []  # of the text, or of a call's arguments
    seal: Seal = UNSIGNED
    call_id: str = ""
    tool: Tool = field(default_factory=lambda: _NO_TOOL)

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    @property
    def arguments(self) -> Json:
        return decode_object(self.text.encode(errors="replace"))

    @property
    def is_freeform(self) -> bool:
        return self.tool.kind is ToolKind.FREEFORM

    @property
    def freeform_input(self) -> str:
        written = self.arguments.get(FREEFORM_FIELD)
        return written if isinstance(written, str) else self.text


class Listener:
    """Told of each step of an answer. This one ignores them all."""

    def started(self, answer: Answer) -> None: ...

    def opened(self, block: Block) -> None: ...

    def grew(self, block: Block, piece: str) -> None: ...

    def closed(self, block: Block) -> None: ...

    def paused(self, answer: Answer) -> None:
        """The provider is alive, but has nothing to show."""

    def ended(self, answer: Answer) -> None: ...


class Answer:
    def __init__(self, expectation: Expectation, listener: Listener) -> None:
        self.id = ""
        self.model = expectation.model
        self.created = int(time.time())
        self.blocks: list[Block] = []
        self.usage: Usage | None = None
        self.finish = Finish.STOP
        self.stop_sequence: str | None = None
        self._expectation = expectation
        self._listener = listener
        self._stops = StopFinder(expectation.stop) if expectation.stop else None
        self._kinds: set[Kind] = set()
        self._open: Block | None = None
        self._waiting: list[Block] = []  # begun while the open call's arguments were unfinished
        self._calls: dict[Hashable, Block] = {}
        self._call_ids = set(expectation.used_ids)
        self._deferred: list[Seal] = []

    def start(self, metering: Metering) -> None:
        self.id = metering.response_id or new_id("msg_")
        self.model = metering.model or self.model
        self.usage = metering.usage
        self._listener.started(self)

    def add_text(self, piece: str) -> None:
        self._extend(_TEXT, self._stops.feed(piece) if self._stops else piece)

    def add_refusal(self, piece: str) -> None:
        """It stays text, but the finish says that it is not the answer that was asked for."""
        if piece:
            self.finish = Finish.FILTERED
            self.add_text(piece)

    def add_thinking(self, piece: str) -> None:
        if piece and self._end_text():
            self._extend(Kind.THINKING, piece)

    def seal_thinking(self, blocks: list[Json], *, binds_call: bool = False) -> None:
        """End the thinking with what its issuer wants back.

        A seal with no text is shown only to a client that expects thinking, or when a call needs it:
        simple clients read the first block as the answer, and agents the last.
        """
        seal = Seal(self._expectation.issuer, blocks, binds_call)
        asked = self._expectation.reasoning
        if self._open is not None and self._open.kind is Kind.THINKING:
            self._open.seal = seal
            self.close_block()
        elif self._calls or (asked and asked.is_on and Kind.TEXT not in self._kinds):
            self._add_seal(seal)
        else:
            self._deferred.append(seal)

    def start_call(self, slot: Hashable, call_id: str, name: str) -> None:
        """`slot` is the provider's handle for the call, by which its arguments are added."""
        if not self._end_text():
            return
        asked = self._expectation.reasoning
        if asked and asked.budget and not self._deferred and Kind.THINKING not in self._kinds:
            self._deferred.append(UNSIGNED)  # tells the way back that this turn has none of Claude's thinking
        for seal in self._deferred:
            self._add_seal(seal)
        self._deferred.clear()
        if call_id in self._call_ids or not PORTABLE_ID.fullmatch(call_id):
            call_id = new_id("call_")
        self._call_ids.add(call_id)
        block = Block(Kind.CALL, call_id=call_id, tool=self._expectation.tools.get(name) or Tool(name))
        if (last := self._last()) and last.kind is Kind.THINKING and last.seal.binds_call:
            block.seal = last.seal
        self._calls[slot] = block
        self._begin(block)

    def add_arguments(self, slot: Hashable, piece: str) -> None:
        block = self._calls.get(slot)
        if piece and block is not None and (block is self._open or self._waiting):
            self._grow(block, piece)

    def close_block(self) -> None:
        if (block := self._open) is None or self._waiting:
            return
        if block.kind is Kind.CALL and not block.text.strip():
            self._grow(block, "{}")
        self._open = None
        self._listener.closed(block)

    def end(self, metering: Metering) -> None:
        stopped = not self._end_text()
        waiting, self._waiting = self._waiting, []
        for block in waiting:
            self._replace_open(block)
        self.close_block()
        self.usage = metering.usage
        self.finish = finish_of(metering.finish_reason, Finish.CALLS if self._calls else self.finish)
        if stopped and self._stops:
            self.finish, self.stop_sequence = Finish.STOP_SEQUENCE, self._stops.found
        self._listener.ended(self)

    def _end_text(self) -> bool:
        """Release any text held back, and tell whether the answer goes on."""
        if not self._stops:
            return True
        self._extend(Kind.TEXT, self._stops.flush())
        return self._stops.found is None

    def _last(self) -> Block | None:
        blocks = self._waiting or self.blocks
        return blocks[-1] if blocks else None

    def _extend(self, kind: Kind, piece: str) -> None:
        if not piece:
            return
        if (block := self._open) is not None and block.kind is kind:
            block.pieces.append(piece)
            self._listener.grew(block, piece)
        elif self._waiting and self._waiting[-1].kind is kind:
            self._waiting[-1].pieces.append(piece)
        else:
            self._begin(Block(kind, [piece]))

    def _grow(self, block: Block, piece: str) -> None:
        block.pieces.append(piece)
        if block is self._open:
            self._listener.grew(block, piece)

    def _add_seal(self, seal: Seal) -> None:
        self._begin(Block(Kind.THINKING, seal=seal))
        self.close_block()

    def _begin(self, block: Block) -> None:
        """Chat may interleave the arguments of parallel calls; the other APIs cannot."""
        self._kinds.add(block.kind)
        call = self._open if self._open and self._open.kind is Kind.CALL else None
        if self._waiting or (call and decode(call.text.encode(errors="replace")) is None):
            self._waiting.append(block)
        else:
            self._replace_open(block)

    def _replace_open(self, block: Block) -> None:
        self.close_block()
        self._open = block
        self.blocks.append(block)
        self._listener.opened(block)
        if block.pieces:
            self._listener.grew(block, block.text)
