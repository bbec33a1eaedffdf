"""The binary event stream of AWS: a prelude, headers, a payload and a checksum in each frame."""

import struct
from collections.abc import Iterator, Mapping
from zlib import crc32

from sidecar.wire.framing.base import MAX_EVENT_BYTES, Event, FramingError, Splitter

CONTENT_TYPE = "application/vnd.amazon.eventstream"

_PRELUDE = struct.Struct(">III")  # the frame's length, its headers' length, and a checksum of those two
_CHECKSUM_SIZE = 4
_STRING = 7
_FIXED_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}  # by type; other values state their size


def format_event(data: bytes, name: str) -> bytes:
    return _frame({":event-type": name, ":content-type": "application/json", ":message-type": "event"}, data)


def format_exception(data: bytes, name: str) -> bytes:
    headers = {":exception-type": name, ":content-type": "application/json", ":message-type": "exception"}
    return _frame(headers, data)


def parse_events(block: bytes) -> Iterator[Event]:
    """Yield each of these whole frames, named by its event type or its exception type."""
    start = 0
    while start < len(block):
        length, headers_length, _ = _PRELUDE.unpack_from(block, start)
        headers_start = start + _PRELUDE.size
        payload_start = headers_start + headers_length
        headers = _parse_headers(block[headers_start:payload_start])
        error = headers.get(b":exception-type") or headers.get(b":error-code")
        name = error or headers.get(b":event-type", b"")
        start += length
        payload = block[payload_start : start - _CHECKSUM_SIZE]
        yield Event(name.decode(errors="replace"), payload, error is not None)


class FrameSplitter(Splitter):
    def feed(self, chunk: bytes) -> bytes:
        if not self.held:
            end = _last_boundary(chunk)
            return chunk if end == len(chunk) else self._release(chunk, end)
        self.held += chunk
        end = _last_boundary(self.held)
        whole = bytes(self.held[:end])
        del self.held[:end]
        return whole

    def events(self, block: bytes) -> Iterator[Event]:
        return parse_events(block)

    def span(self, block: bytes, start: int, place: int) -> tuple[int, int]:
        while (end := start + _PRELUDE.unpack_from(block, start)[0]) <= place:
            start = end
        return start, end


def _last_boundary(data: bytes | bytearray) -> int:
    """Return the offset just past the last whole frame."""
    end = 0
    while len(data) - end >= _PRELUDE.size:
        length, headers_length, checksum = _PRELUDE.unpack_from(data, end)
        shortest = _PRELUDE.size + headers_length + _CHECKSUM_SIZE
        if checksum != crc32(data[end : end + 8]) or not shortest <= length <= MAX_EVENT_BYTES:
            if end:
                break  # the frames before it still pass
            raise FramingError("a frame of the event stream is corrupt")
        if end + length > len(data):
            break
        end += length
    return end


def _parse_headers(data: bytes) -> dict[bytes, bytes]:
    headers = {}
    at = 0
    while at < len(data):
        name_end = at + 1 + data[at]
        if name_end >= len(data):
            break
        start = name_end + 1
        size = _FIXED_SIZES.get(data[name_end])
        if size is None:
            size = int.from_bytes(data[start : start + 2])
            start += 2
        headers[data[at + 1 : name_end]] = data[start : start + size]
        at = start + size
    return headers


def _frame(headers: Mapping[str, str], payload: bytes) -> bytes:
    encoded = b"".join(_string_header(name.encode(), value.encode()) for name, value in headers.items())
    lengths = struct.pack(">II", _PRELUDE.size + len(encoded) + len(payload) + _CHECKSUM_SIZE, len(encoded))
    frame = lengths + crc32(lengths).to_bytes(4) + encoded + payload
    return frame + crc32(frame).to_bytes(4)


def _string_header(name: bytes, value: bytes) -> bytes:
    return bytes([len(name)]) + name + struct.pack(">BH", _STRING, len(value)) + value
