"""Splits a JSON array without reading again what an earlier request has sent.

An agent's request begins with the bytes of its last one, and a digest is twenty times as quick as a
parser. So the beginnings of recent arrays are remembered: as digests and offsets, never as text.
"""

import re
from array import array
from bisect import bisect_right
from collections.abc import Hashable
from typing import Any

import msgspec
from msgspec import Raw, Struct
from xxhash import xxh3_64_intdigest, xxh3_128_intdigest

from sidecar.core.bounded import Weighed

MAX_BYTES = 4 * 2**20
MAX_ITEMS = 16_000  # no model takes so many messages, and following them would stall other calls
STRETCH_BYTES, ITEM_BYTES = 1000, 50  # about what each takes to remember, notes included

# A stretch is filed under the bytes before the last of these offsets that it reaches. They lie near its
# end, so they tell apart conversations that open alike, and a longer array has few places to look in.
LANDMARKS = [round(512 * 1.2**step) for step in range(80)]
SAMPLE = 256

_split = msgspec.json.Decoder(list[Raw]).decode
_skip = msgspec.json.Decoder(Raw).decode
_BEFORE_ITEM = re.compile(rb"\s*+[\[,]\s*+")
_CLOSING = re.compile(rb"[ \t\r\n]*+\]")
_TRAILING = re.compile(r"trailing characters \(byte (\d+)\)")


class Stretch(Struct, gc=False):
    """The first items of an array."""

    ends: "array[int]"  # of each item
    notes: dict[Hashable, Any]  # what readers have learnt of these items; a longer stretch inherits them
    digest: int = 0
    key: int = 0


class Items:
    """The items of an array, each sliced from the body only if it is asked for."""

    __slots__ = ("_ends", "_view", "size", "stretch")

    def __init__(self, view: memoryview, *, unsettled: int) -> None:
        """`view` begins with the array. The next request may spell the last `unsettled` items otherwise."""
        known = _recall(view)
        self._view = view
        self._ends = known.ends + _later_ends(view, known.ends[-1] if known.ends else 0)
        self.size = expect(_CLOSING, view, self._ends[-1]).end()
        self.stretch = _remember(view, self._ends[: max(len(self) - unsettled, 1)], known)

    def __len__(self) -> int:
        return len(self._ends)

    def __getitem__(self, index: int) -> Raw:
        start = expect(_BEFORE_ITEM, self._view, self._ends[index - 1] if index else 0).end()
        return Raw(self._view[start : self._ends[index]])


_stretches: Weighed[int, Stretch] = Weighed(MAX_BYTES)


def value_size(view: memoryview) -> int:
    """Return the length of the value that `view` begins with. msgspec tells it only by complaining."""
    try:
        return len(_skip(view))
    except msgspec.DecodeError as error:
        if not (trailing := _TRAILING.search(str(error))):
            raise
    size = int(trailing[1]) - 1
    return size if view[size - 1] > ord(" ") else len(view[:size].tobytes().rstrip())


def _later_ends(view: memoryview, at: int) -> "array[int]":
    """Parse what follows the item that ends at `at`, for which `{}` stands in; all, if that is 0."""
    ends = array("Q")
    if not _CLOSING.match(view, at):
        rest = memoryview(b"[{}" + view[at:]) if at else view
        items = _split(rest[: value_size(rest)])
        if len(items) > MAX_ITEMS:
            raise ValueError("too many items")
        for item in items[bool(at) :]:
            at = expect(_BEFORE_ITEM, view, at).end() + len(item)
            ends.append(at)
    return ends


def _recall(view: memoryview) -> Stretch:
    for landmark in reversed(LANDMARKS[: bisect_right(LANDMARKS, len(view))]):
        found = _stretches.get(_key(view, landmark))
        if found and found.digest == xxh3_128_intdigest(view[: found.ends[-1]]):
            return found
    return Stretch(array("Q"), {})


def _remember(view: memoryview, ends: "array[int]", known: Stretch) -> Stretch:
    stretch = known
    if len(ends) > len(known.ends):
        stretch = Stretch(ends, known.notes.copy())
        if reached := bisect_right(LANDMARKS, ends[-1]):
            stretch.digest = xxh3_128_intdigest(view[: ends[-1]])
            stretch.key = _key(view, LANDMARKS[reached - 1])
            _stretches.discard(known.key)
    if stretch.key:
        _stretches.put(stretch.key, stretch, STRETCH_BYTES + ITEM_BYTES * len(stretch.ends))
    return stretch


def _key(view: memoryview, landmark: int) -> int:
    return xxh3_64_intdigest(view[landmark - SAMPLE : landmark], landmark)


def expect(pattern: re.Pattern[bytes], data: bytes | memoryview, at: int) -> re.Match[bytes]:
    if not (found := pattern.match(data, at)):
        raise ValueError(f"malformed JSON at byte {at}")
    return found
