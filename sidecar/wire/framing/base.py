"""What all framings share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from msgspec import Struct

MAX_EVENT_BYTES = 64 * 2**20  # room for several generated images in one event


class FramingError(Exception):
    """The stream cannot be divided into events any further."""


class Event(Struct, gc=False):
    name: str  # empty where the stream gives none
    data: bytes
    is_error: bool = False  # the framing itself says so, whatever the data holds


class Splitter(ABC):
    """Holds back the unfinished event at the end of each chunk."""

    def __init__(self) -> None:
        self.held = bytearray()

    @abstractmethod
    def feed(self, chunk: bytes) -> bytes:
        """Return the events that are now whole, as they came. Raises `FramingError`."""

    @abstractmethod
    def events(self, block: bytes) -> Iterator[Event]:
        """Parse whole events."""

    @abstractmethod
    def span(self, block: bytes, start: int, place: int) -> tuple[int, int]:
        """Return the bounds of the event at `place` in a block. Some event begins at `start`."""

    def is_keepalive(self, block: bytes) -> bool:
        """Tell whether `block` holds nothing but pings and comments."""
        return False

    def finish(self) -> bytes:
        """Return the last event, if it is whole and only its terminator is missing."""
        return b""

    def closing(self, last_event: bytes = b"") -> bytes:
        """Return the bytes that end the stream, after one more event of ours if that is given."""
        return last_event

    def _release(self, chunk: bytes, end: int) -> bytes:
        """Return what is held plus `chunk[:end]`, and hold the rest. With `end` at 0, hold it all."""
        if end:
            whole = b"".join((self.held, chunk[:end]))
            self.held = bytearray(chunk[end:])
            return whole
        self.held += chunk
        if len(self.held) > MAX_EVENT_BYTES:
            raise FramingError(f"one event is over {MAX_EVENT_BYTES >> 20} MB")
        return b""
