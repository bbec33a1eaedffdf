"""The reader that changes nothing: it hands on a provider's own bytes, and watches them."""

import re
from collections.abc import Callable, Iterator

import msgspec

from sidecar.core.failure import Failure, FailureKind
from sidecar.core.refusal import Refusal
from sidecar.core.usage import Metering
from sidecar.wire.failures import classify_reported
from sidecar.wire.framing.base import Event, FramingError, Splitter
from sidecar.wire.framing.sse import DONE
from sidecar.wire.reader import AnswerReader
from sidecar.wire.values import UNREADABLE, Json, decode, decode_object, is_torn
from sidecar.wire.watcher import Watcher

MAX_ANSWER_BYTES = 256 * 2**20

_BURST = 4096  # a block this long is not worth searching twice
_LARGE_ANSWER = 16 * 2**10
_VECTORS = frozenset({"data", "embedding", "embeddings", "predictions"})
_FIRST_BYTE = re.compile(rb"[^\s\xef\xbb\xbf]")
_ENDED_EARLY = Failure(FailureKind.BROKEN, "the provider's answer ended early", lost=True)


class PassThroughReader(AnswerReader):
    """`splitter_for` is given the body's first byte, and returns None for an answer in one piece."""

    def __init__(
        self,
        watcher: Watcher,
        splitter_for: Callable[[bytes], Splitter | None],
        format_error: Callable[[Refusal], bytes],
        *,
        streamed: bool,
    ) -> None:
        self.streamed = streamed
        self.report: Json = {}  # the provider's own account of `failure`
        self._watcher = watcher
        self._splitter_for = splitter_for
        self._format_error = format_error
        self._splitter: Splitter | None = None
        self._body = bytearray()  # an answer in one piece, or the blank start of any answer
        self._first_byte = b""
        self._totals = b""  # the latest events with a running total
        self._unreadable = False
        self._client_knows = False  # it has been sent an error that its SDK raises

    def feed(self, chunk: bytes) -> bytes:
        splitter = self._splitter
        if splitter is None:
            return self._gather(chunk)
        try:
            block = splitter.feed(chunk)
        except FramingError as error:
            return self._give_up(str(error))
        if not block:
            return block
        if not splitter.is_keepalive(block):
            self.progress += 1
        watcher = self._watcher
        if watcher.running_total and watcher.running_total in block:
            self._totals = block
        if not self.output_began or self.failure or len(block) > _BURST:
            return self._inspect(splitter, block)
        for sign in watcher.signs:
            if sign.search(block):
                return self._inspect(splitter, block)
        return block

    def finish(self) -> bytes:
        splitter = self._splitter
        if splitter is None:
            return self._finish_whole()
        knew = self._client_knows
        rest = splitter.finish()
        if self._watcher.running_total and self._watcher.running_total in rest:
            self._totals = rest
        rest = self._inspect(splitter, rest)
        self._client_knows = knew  # SDKs skip an event that lacks its terminator
        if self.complete or knew:
            return rest + splitter.closing()
        self.failure = self.failure or _ENDED_EARLY
        return rest

    def error_event(self, error: Refusal) -> bytes:
        if self._client_knows or not self.streamed:
            return b""
        self._client_knows = True
        event = self._format_error(error)
        splitter = self._splitter or self._splitter_for(b"")
        return splitter.closing(event) if splitter else event

    def metering(self) -> Metering:
        if self._splitter:
            self._read_totals(self._splitter)
        return self._watcher.metering()

    def events(self, block: bytes) -> Iterator[Event]:
        """Parse what `feed` or `finish` returned of a stream."""
        return self._splitter.events(block) if self._splitter else iter(())

    def _read_totals(self, splitter: Splitter) -> None:
        block, self._totals = self._totals, b""
        if block:
            start, end = splitter.span(block, 0, block.rfind(self._watcher.running_total))
            for event in splitter.events(block[start:end]):
                self._watcher.see(event)

    def _inspect(self, splitter: Splitter, block: bytes) -> bytes:
        """Show the watcher the events that it needs, and return `block` less any that must not pass."""
        kept: list[bytes] = []
        kept_to = end = 0
        places: list[int] | None = None
        while end < len(block):
            place = end
            if self.output_began and not self.failure:
                places = self._places(block, end) if places is None else places
                while places and places[-1] < end:
                    places.pop()
                if not places:
                    break
                place = places[-1]
            start, end = splitter.span(block, end, place)
            if not self._passes(list(splitter.events(block[start:end]))):
                kept.append(block[kept_to:start])
                kept_to = end
        return b"".join((*kept, block[kept_to:])) if kept else block

    def _places(self, block: bytes, start: int) -> list[int]:
        found = (match.start() for sign in self._watcher.signs for match in sign.finditer(block, start))
        return sorted(found, reverse=True)

    def _passes(self, events: list[Event]) -> bool:
        """After an error nothing passes that could look like a normal finish to the client's SDK."""
        watcher = self._watcher
        passes = not self.failure
        for event in events:
            watcher.see(event)
            if watcher.error is not None or event.is_error:
                report, watcher.error = watcher.error or decode_object(event.data), None
                self.failure = self.failure or classify_reported(report, event.name)
                self.report = self.report or report
                self._client_knows = self._client_knows or watcher.sdk_raises_on(event)
                passes = True
            elif self._client_knows and event.data == DONE:
                passes = True
            elif watcher.is_extra():
                passes = False
        self.complete = watcher.complete and not self.failure
        if not self.failure:
            self.output_began = watcher.output_began
        return passes

    def _gather(self, chunk: bytes) -> bytes:
        if self._unreadable:
            return b""
        first = _FIRST_BYTE.search(chunk)
        if first and not self._first_byte:
            self._first_byte = first[0]
            self._splitter = self._splitter_for(first[0])
            self.streamed = self._splitter is not None
            if self.streamed:
                return self.feed(bytes(self._body) + chunk)
        self.progress += bool(first)
        self._body += chunk
        if len(self._body) > MAX_ANSWER_BYTES:
            return self._give_up(f"the answer is over {MAX_ANSWER_BYTES >> 20} MB")
        return b""

    def _finish_whole(self) -> bytes:
        body = bytes(self._body)
        self._body.clear()
        answer = _outline(body)
        if not body or not self._first_byte or (not answer and self._first_byte in b"{[" and is_torn(body)):
            self.failure = self.failure or _ENDED_EARLY
            return b""
        self._watcher.see_answer(answer)
        if self._watcher.error is None:
            self.output_began = self.complete = True
        else:
            self.report = self._watcher.error
            self.failure = classify_reported(self.report)
        return body

    def _give_up(self, why: str) -> bytes:
        self.failure = self.failure or Failure(FailureKind.BROKEN, why, lost=True)
        self.complete = False
        self._unreadable = True
        self._splitter = None
        self._body.clear()
        return b""


def _outline(body: bytes) -> Json:
    """Parse an answer, but for its embeddings: as Python floats they would take many times the memory."""
    if len(body) < _LARGE_ANSWER:
        return decode_object(body)
    try:
        fields = msgspec.json.decode(body, type=dict[str, msgspec.Raw])
    except UNREADABLE:
        return decode_object(body)
    return {name: decode(value) for name, value in fields.items() if name not in _VECTORS}
