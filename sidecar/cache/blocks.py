"""What is remembered of a block of a prompt: a few digests, and never its text."""

import string
import struct
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, Struct
from xxhash import xxh3_64_intdigest as digest

from sidecar.wire.arrays import Items, Stretch
from sidecar.wire.prompt import PromptFormat, Run
from sidecar.wire.prompt_content import ANSWER, IMAGE, MAX_MARKS, THINKING, TOOL_RESULT, Section, read_block
from sidecar.wire.values import UNREADABLE

IDENTITY_BYTES = 8
MAX_KNOWN = 5000
EDGE = 24  # bytes at each end of a block by which an edited copy is recognised

# Finding what kind of thing changed takes two more passes over a block, so bulk gets none.
MAX_TRACED = 256 * 1024
MAX_TRACED_BULK = 1024
_BULK = ANSWER | TOOL_RESULT | IMAGE

_BETWEEN = b"\xff"  # two parts: no text holds this byte
_DIGITS = string.digits.encode()
_WORD = (string.ascii_letters + string.digits + "-_").encode()
_BLANK_WORDS = bytes.maketrans(_WORD, bytes(len(_WORD)))
_RECORD = struct.Struct("=QIIIIHHHHB")
_SHORT, _LONG = 0xFFFF, 0xFFFF_FFFF

_encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode


class Blocks(Struct, frozen=True, gc=False):
    """Blocks in a row, packed: adding to a long row, or comparing two, takes no step for each block."""

    records: bytes = b""  # a packed `Sketch` of each
    seen: bytes = b""  # the identities of those that the model sees
    traits: bytes = b""  # of the same
    marks: tuple[tuple[int, int, float], ...] = ()  # the last few: position, parts before it, lifetime

    def __len__(self) -> int:
        return len(self.records) // _RECORD.size

    def all_traits(self) -> bytes:
        return self.records[_RECORD.size - 1 :: _RECORD.size]

    def identities(self) -> list[int]:
        """Return one for each block, which is 0 if the model does not see it."""
        return [values[0] for values in _RECORD.iter_unpack(self.records)]

    def reordered(self, sources: Iterable[int]) -> bytes:
        """Return the records in that order."""
        size = _RECORD.size
        return b"".join([self.records[at * size : (at + 1) * size] for at in sources])


NO_BLOCKS = Blocks()


class Sketch(NamedTuple):
    identity: int  # the same however the block is spelt
    exact: int  # also differs when only the order of keys does
    size: int
    without_digits: int  # 0 where not traced
    without_words: int
    byte_sum: int  # survives any reordering
    head: int
    tail: int
    parts: int
    traits: int
    position: int = 0  # among the blocks of its section

    def resembles(self, other: "Sketch") -> bool:
        return self.head == other.head or self.tail == other.tail or self.only_digits_differ(other)

    def only_digits_differ(self, other: "Sketch") -> bool:
        return self.without_digits == other.without_digits != 0


class Digester:
    """Normalises only the blocks whose bytes it has not seen lately."""

    def __init__(self) -> None:
        self._known: dict[int, Blocks] = {}

    def blocks(self, runs: list[Run], section: Section, form: PromptFormat) -> Blocks:
        rows = []
        for run in runs:
            span = run.span
            if isinstance(run.items, Items):
                rows.append(self._settled(run, run.items.stretch, section, form))
                span = span[len(rows[-1]) :]
            rows += self._each(run, span, section, form)
        return rows[0] if len(rows) == 1 else _joined(rows)

    def _settled(self, run: Run, stretch: Stretch, section: Section, form: PromptFormat) -> Blocks:
        """Return the blocks that the next request will repeat, and note them for it."""
        topic, span = (form, section, run.span.start), run.span[: max(len(stretch.ends) - run.span.start, 0)]
        noted: Blocks = stretch.notes.get(topic, NO_BLOCKS)
        count = len(noted)
        if count > len(span):  # the last of a list is never taken for an instruction
            noted, count = NO_BLOCKS, 0
        if count < len(span):
            noted = stretch.notes[topic] = _joined([noted, *self._each(run, span[count:], section, form)])
        return noted

    def _each(self, run: Run, span: range, section: Section, form: PromptFormat) -> list[Blocks]:
        known, seed, blocks = self._known, id(form) + section, []
        for index in span:
            key = digest(raw := run.items[index], seed)
            if (block := known.get(key)) is None:
                if len(known) >= MAX_KNOWN:
                    known.clear()
                block = known[key] = _block(raw, section, form)
            blocks.append(block)
        return blocks


def _joined(rows: Sequence[Blocks]) -> Blocks:
    records, seen, traits, marks = bytearray(), bytearray(), bytearray(), []
    for row in rows:
        if row.marks:
            before = len(records) // _RECORD.size
            marks += [(before + at, parts, lifetime) for at, parts, lifetime in row.marks]
        records += row.records
        seen += row.seen
        traits += row.traits
    return Blocks(bytes(records), bytes(seen), bytes(traits), tuple(marks[-MAX_MARKS:]))


def unpacked(identities: bytes) -> list[int]:
    return memoryview(identities).cast("Q").tolist()


def last_answer(traits: Sequence[int]) -> int | None:
    """Return the index at which the model's last answer begins."""
    start = None
    for index in range(len(traits) - 1, -1, -1):
        if traits[index] & ANSWER:
            start = index
        elif start is not None:
            break
    return start


def text_of(raw: Raw, section: Section, form: PromptFormat) -> str:
    """Return a block as it is compared: text as it is, and anything else as JSON."""
    parts = read_block(raw, section, form.message).parts
    return _flat(parts, _encode).replace(_BETWEEN, b"\n").decode(errors="replace")


def sketches(records: bytes) -> list[Sketch]:
    """Unpack the blocks that the model sees. Thinking that stands alone counts towards the next."""
    seen, thinking = [], 0
    for position, values in enumerate(_RECORD.iter_unpack(records)):
        if values[0]:
            seen.append(Sketch._make((*values[:-1], values[-1] | thinking, position)))
        thinking = 0 if values[0] else thinking | values[-1] & THINKING
    return seen


def _block(raw: Raw, section: Section, form: PromptFormat) -> Blocks:
    content = read_block(raw, section, form.message)
    parts, traits = content.parts, content.traits
    marks = tuple([(0, *mark) for mark in content.marks]) if content.marks else ()
    if not parts:
        return Blocks(_RECORD.pack(0, 0, 0, 0, 0, 0, 0, 0, 0, traits), marks=marks)
    text = _flat(parts, _encode)
    canonical = _flat(parts, _encode_sorted) if dict in map(type, parts) else text
    identity = digest(canonical, hash(content.role))
    without_digits = without_words = 0
    if len(text) <= (MAX_TRACED_BULK if traits & _BULK else MAX_TRACED):
        without_digits = digest(text.translate(None, _DIGITS))
        without_words = digest(text.translate(_BLANK_WORDS))
    record = _RECORD.pack(
        identity,
        digest(text) & _LONG,
        len(text) & _LONG,
        without_digits & _LONG,
        without_words & _LONG,
        zlib.adler32(text) & _SHORT,
        digest(text[:EDGE]) & _SHORT,
        digest(text[-EDGE:]) & _SHORT,
        min(len(parts), _SHORT),
        traits,
    )
    return Blocks(record, record[:IDENTITY_BYTES], record[-1:], marks)


def _flat(parts: list[Any], encode: Callable[[Any], bytes]) -> bytes:
    if len(parts) == 1 and type(parts[0]) is str:
        return parts[0].encode("utf-8", "replace")
    return _BETWEEN.join(
        [
            part.encode("utf-8", "replace") if type(part) is str else _serialised(part, encode)
            for part in parts
        ]
    )


def _serialised(value: Any, encode: Callable[[Any], bytes]) -> bytes:
    try:
        return encode(value)
    except UNREADABLE:  # half a surrogate pair, or nesting without end
        with suppress(RecursionError):
            return ascii(value).encode()
        return b""
