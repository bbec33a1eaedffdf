"""Server-sent events, with any of the three line endings."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import chain

from sidecar.wire.framing.base import Event, Splitter
from sidecar.wire.values import is_torn

CONTENT_TYPE = "text/event-stream"
DONE = b"[DONE]"

_BLANK_LINES = (b"\n\n", b"\n\r\n", b"\r\r")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_BLANK_CR_LINE = re.compile(rb"\r\r")
_USUAL_EVENT = re.compile(rb"(?:event: ([\w.]++)\n)?data: (.*+)\n\n|((?s:.++))")  # or else all that is left
_KEEPALIVE = re.compile(
    rb"""(?: [\r\n]++
           | :[^\r\n]*+
           | event:\ ?(?:ping|keep-?alive) (?:(?:\r\n|\r|\n)[^\r\n]++)*+
           | data:\ ?(?:\{\s*"type":\s*"(?:ping|keep-?alive)"[^\r\n]*+ | (?=[\r\n]))
         )*+""",
    re.VERBOSE,
)


def format_event(data: bytes, name: str = "") -> bytes:
    """Frame `data`, which must be one line, as compact JSON always is."""
    if name:
        return b"event: %b\ndata: %b\n\n" % (name.encode(), data)
    return b"data: %b\n\n" % data


def parse_events(block: bytes) -> Iterator[Event]:
    """Yield the events that have data. Comments and other fields are skipped."""
    if b"\r" in block:
        return _parse_lines(block)
    found = _USUAL_EVENT.findall(block)
    rest = _parse_lines(found.pop()[2]) if found and found[-1][2] else ()
    return chain([Event(name.decode(), data, name == b"error") for name, data, _ in found], rest)


def _parse_lines(block: bytes) -> Iterator[Event]:
    name = ""
    data: list[bytes] = []
    for line in (*block.removeprefix(BOM_UTF8).splitlines(), b""):
        if not line:
            if data:
                yield Event(name, b"\n".join(data), name == "error")
            name, data = "", []
            continue
        field, _, value = line.partition(b":")
        if field == b"data":
            data.append(value.removeprefix(b" "))
        elif field == b"event":
            name = value.strip().decode(errors="replace")
        elif field == b"error":  # llama.cpp and GPUStack send this field, which SDKs ignore
            yield Event("", value.strip(), is_error=True)


class SseSplitter(Splitter):
    _unterminated = False

    def feed(self, chunk: bytes) -> bytes:
        if not self.held and chunk.endswith(_BLANK_LINES):
            return chunk
        tail = self.held[-2:]  # a blank line can straddle two chunks
        end = _last_boundary(b"".join((tail, chunk)), 0, len(tail) + len(chunk))
        return self._release(chunk, max(end - len(tail), 0))

    def events(self, block: bytes) -> Iterator[Event]:
        return parse_events(block)

    def span(self, block: bytes, start: int, place: int) -> tuple[int, int]:
        blank = _BLANK_LINE.search(block, place) or _BLANK_CR_LINE.search(block, place)
        return _last_boundary(block, start, place), blank.end() if blank else len(block)

    def is_keepalive(self, block: bytes) -> bool:
        return _KEEPALIVE.fullmatch(block) is not None

    def finish(self) -> bytes:
        rest = bytes(self.held)
        self.held.clear()
        if not rest.strip():
            return rest
        events = list(parse_events(rest))
        last = events[-1].data.strip() if events else b""
        self._unterminated = last == DONE or (last.startswith(b"{") and not is_torn(last))
        return rest if self._unterminated else b""

    def closing(self, last_event: bytes = b"") -> bytes:
        return b"\n\n" + last_event if last_event and self._unterminated else last_event


def _last_boundary(data: bytes, start: int, stop: int) -> int:
    """Return the offset just past the last blank line between these two, or `start`."""
    for blank in _BLANK_LINES:
        found = data.rfind(blank, start, stop)
        if found >= 0:
            start = found + len(blank)
    return start
