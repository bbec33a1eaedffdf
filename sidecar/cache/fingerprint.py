"""All of a request that can decide a cache hit, as digests."""

import string
from typing import NamedTuple

from msgspec import Struct

from sidecar.cache.blocks import IDENTITY_BYTES, Sketch, last_answer, sketches, unpacked
from sidecar.cache.draft import Draft
from sidecar.wire.prompt import CacheOptions, raw_at
from sidecar.wire.prompt_content import MAX_MARKS, MESSAGES, SECTIONS, Section

_ALL_PARTS = 1 << 16
_SPACE = string.whitespace.encode()


class Mark(NamedTuple):
    section: Section
    position: int
    parts: int  # how many of that block's parts precede it
    lifetime: float  # 0: the default


class Fingerprint(Struct, gc=False):
    model: str | None  # as the client named it
    records: tuple[bytes, ...]  # by section
    dialogue: bytes  # the identities of the messages, packed, so that prefixes compare at once
    repeats: int  # how much of `dialogue` precedes the last answer, and so was the call before
    parameters: dict[str, int]
    marks: tuple[Mark, ...]
    options: CacheOptions

    def sketches(self, section: Section) -> list[Sketch]:
        return sketches(self.records[section])

    def identities(self) -> list[int]:
        return unpacked(self.dialogue)

    def depth(self, mark: Mark) -> int:
        """Count the parts of the prompt that precede a mark."""
        before = sum(
            block.parts for section in SECTIONS if section < mark.section for block in self.sketches(section)
        )
        for block in self.sketches(mark.section):
            if block.position <= mark.position:
                before += block.parts if block.position < mark.position else min(block.parts, mark.parts)
        return before

    @property
    def weight(self) -> int:
        """About how many bytes this holds."""
        listed = len(self.marks) + len(self.parameters)
        return sum(map(len, self.records)) + len(self.dialogue) + len(self.model or "") + 150 * listed


def take_fingerprint(draft: Draft) -> Fingerprint:
    messages = draft.blocks(MESSAGES)
    return Fingerprint(
        draft.request.model,
        tuple(map(draft.records_as_sent, SECTIONS)),
        messages.seen,
        IDENTITY_BYTES * (last_answer(messages.traits) or 0),
        parameters_of(draft),
        marks_of(draft),
        draft.options,
    )


def parameters_of(draft: Draft) -> dict[str, int]:
    fields = draft.request.fields
    values = {path: raw_at(fields, path) for path in draft.form.parameters if path[0] in fields}
    compact = {".".join(path): bytes(raw).translate(None, _SPACE) for path, raw in values.items() if raw}
    return {name: hash(value) for name, value in compact.items() if value != b"null"}


def marks_of(draft: Draft) -> tuple[Mark, ...]:
    marks = [Mark(section, *mark) for section in SECTIONS for mark in draft.blocks(section).marks]
    if draft.options.marks_end:
        marks.append(Mark(MESSAGES, len(draft.prompt.messages.span) - 1, _ALL_PARTS, 0))
    return tuple(marks[-MAX_MARKS:])
