"""What is remembered of a block of a prompt: a few digests, and never its text."""

import string
import struct
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, Struct
from xxhash import xxh3_64_intdigest as digest

from sidecar.wire.prompt import PromptFormat
from sidecar.wire.prompt_content import ANSWER, IMAGE, THINKING, TOOL_RESULT, Section, read_block
from sidecar.wire.values import UNREADABLE

MAX_KNOWN = 20_000
EDGE = 24  # bytes at each end of a block by which an edited copy is recognised

# Finding what kind of thing changed takes two more passes over a block, so bulk gets none.
MAX_TRACED = 256 * 1024
MAX_TRACED_BULK = 1024
_BULK = ANSWER | TOOL_RESULT | IMAGE

_DIGITS = string.digits.encode()
_WORD = (string.ascii_letters + string.digits + "-_").encode()
_BLANK_WORDS = bytes.maketrans(_WORD, bytes(len(_WORD)))
_RECORD = struct.Struct("<QIIIIHHHHB")
_SHORT, _LONG = 0xFFFF, 0xFFFF_FFFF

_encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode


class Block(Struct, gc=False):
    identity: int  # the same however the block is spelt; 0 if the model does not see it
    record: bytes  # a packed `Sketch`
    traits: int
    marks: tuple[tuple[int, float], ...]


class Sketch(NamedTuple):
    identity: int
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
        self._known: dict[int, Block] = {}

    def blocks(self, raws: list[Raw], section: Section, form: PromptFormat) -> list[Block]:
        known, seed = self._known, id(form) + section
        return [
            known.get(key := digest(raw, seed)) or self._learn(key, _block(raw, section, form))
            for raw in raws
        ]

    def _learn(self, key: int, block: Block) -> Block:
        if len(self._known) >= MAX_KNOWN:
            self._known.clear()
        self._known[key] = block
        return block


def last_answer(blocks: list[Block]) -> int | None:
    """Return the index at which the model's last answer begins."""
    start = None
    for index in range(len(blocks) - 1, -1, -1):
        if blocks[index].traits & ANSWER:
            start = index
        elif start is not None:
            break
    return start


def text_of(raw: Raw, section: Section, form: PromptFormat) -> str:
    """Return a block as it is compared: text as it is, and anything else as JSON."""
    parts = read_block(raw, section, form.message).parts
    texts = (
        part if isinstance(part, str) else _serialised(part, _encode).decode(errors="replace")
        for part in parts
    )
    return "\n".join(texts).encode(errors="replace").decode()


def sketches(records: bytes) -> list[Sketch]:
    """Unpack the blocks that the model sees. Thinking that stands alone counts towards the next."""
    seen, thinking = [], 0
    for position, values in enumerate(_RECORD.iter_unpack(records)):
        if values[0]:
            seen.append(Sketch._make((*values[:-1], values[-1] | thinking, position)))
        thinking = 0 if values[0] else thinking | values[-1] & THINKING
    return seen


def _block(raw: Raw, section: Section, form: PromptFormat) -> Block:
    content = read_block(raw, section, form.message)
    parts, traits = content.parts, content.traits
    if not parts:
        return Block(0, _RECORD.pack(0, 0, 0, 0, 0, 0, 0, 0, 0, traits), traits, content.marks)
    text = _serialised(parts, _encode)
    canonical = _serialised(parts, _encode_sorted) if dict in map(type, parts) else text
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
    return Block(identity, record, traits, content.marks)


def _serialised(value: Any, encode: Callable[[Any], bytes]) -> bytes:
    try:
        return encode(value)
    except UNREADABLE:  # half a surrogate pair, or nesting without end
        with suppress(RecursionError):
            return ascii(value).encode()
        return b""
