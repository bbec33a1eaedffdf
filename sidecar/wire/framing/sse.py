"""Server-sent events, with any of the three line endings."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator

import msgspec

from sidecar.wire.framing.base import Event, Splitter

CONTENT_TYPE = "text/event-stream"
DONE = b"[DONE]"

_BLANK_LINES = (b"\n\n", b"\n\r\n", b"\r\r")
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
    def feed(self, chunk: bytes) -> bytes:
        if not self.held and chunk.endswith(_BLANK_LINES):
            return chunk
        tail = self.held[-2:]  # a blank line can straddle two chunks
        end = _last_boundary(b"".join((tail, chunk)))
        return self._release(chunk, max(end - len(tail), 0))

    def events(self, block: bytes) -> Iterator[Event]:
        return parse_events(block)

    def events_with(self, block: bytes, places: list[int]) -> Iterator[Event]:
        if b"\r" in block:
            blank = b"\r\n\r\n" if b"\n" in block else b"\r\r"
        else:
            blank = b"\n\n"
        end = 0
        for place in places:
            if place >= end:
                start = max(block.rfind(blank, end, place), end)
                end = block.find(blank, place)
                end = len(block) if end < 0 else end
                yield from parse_events(block[start:end])

    def is_keepalive(self, block: bytes) -> bool:
        return _KEEPALIVE.fullmatch(block) is not None

    def finish(self) -> bytes:
        rest = bytes(self.held)
        self.held.clear()
        if not rest.strip():
            return rest
        events = list(parse_events(rest))
        return rest if events and _is_whole(events[-1].data) else b""


def _last_boundary(data: bytes) -> int:
    """Return the offset just past the last blank line, or 0."""
    end = 0
    for blank in _BLANK_LINES:
        found = data.rfind(blank, max(end - 1, 0))
        if found >= 0:
            end = found + len(blank)
    return end


def _is_whole(data: bytes) -> bool:
    try:
        msgspec.json.decode(data, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return data.strip() == DONE
    return True
