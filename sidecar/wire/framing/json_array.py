"""A JSON array that arrives one object at a time, as Gemini streams without `alt=sse`."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from sidecar.wire.framing import sse
from sidecar.wire.framing.base import Event, Splitter

_STRUCTURE = re.compile(rb'["{}]')
_STRING_TEXT = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)


class ArraySplitter(Splitter):
    """An event is one object with the `[` or `,` before it. The final `]` waits for `closing`."""

    def __init__(self) -> None:
        super().__init__()
        self._depth = 0
        self._in_string = False
        self._escaped = False  # the last chunk ended on a backslash
        self._latest = b""
        self._ends: list[int] = []  # of the events in `_latest`
        self._opened = False

    def feed(self, chunk: bytes) -> bytes:
        ends = list(self._object_ends(chunk))
        self._ends = [len(self.held) + end for end in ends]
        self._opened = self._opened or bool(ends)
        self._latest = self._release(chunk, ends[-1] if ends else 0)
        return self._latest

    def events(self, block: bytes) -> Iterator[Event]:
        start = 0
        for end in ArraySplitter()._object_ends(block):
            yield Event("", block[start:end].lstrip(b"[, \t\r\n"))
            start = end

    def span(self, block: bytes, start: int, place: int) -> tuple[int, int]:
        ends = self._ends if block is self._latest else list(ArraySplitter()._object_ends(block))
        index = bisect_right(ends, place)
        return ends[index - 1] if index else 0, ends[index]

    def closing(self, last_event: bytes = b"") -> bytes:
        """`last_event` is framed as SSE, which is how the API's other streams carry it."""
        for event in sse.parse_events(last_event):
            return (b",\r\n" if self._opened else b"[") + event.data + b"]"
        return bytes(self.held) if self.held.strip() == b"]" else b"]"

    def _object_ends(self, chunk: bytes) -> Iterator[int]:
        at = 0
        while at < len(chunk):
            if self._in_string:
                at = self._skip_string(chunk, at)
                continue
            found = _STRUCTURE.search(chunk, at)
            if not found:
                return
            at = found.end()
            if found[0] == b'"':
                self._in_string = True
            elif found[0] == b"{":
                self._depth += 1
            elif self._depth:
                self._depth -= 1
                if not self._depth:
                    yield at

    def _skip_string(self, chunk: bytes, at: int) -> int:
        text = _STRING_TEXT.match(chunk, at + self._escaped)
        assert text  # the pattern matches the empty string
        stop = chunk[text.end() : text.end() + 1]
        self._escaped = stop == b"\\"
        self._in_string = stop != b'"'
        return text.end() + 1
