"""Choosing the reader for a provider's answer."""

from sidecar.core.api import Api
from sidecar.wire.dialects import DIALECTS
from sidecar.wire.framing import eventstream, sse
from sidecar.wire.framing.base import Splitter
from sidecar.wire.framing.json_array import ArraySplitter
from sidecar.wire.passthrough import PassThroughReader
from sidecar.wire.watcher import Watcher

_SSE_STARTS = (b"d", b"e", b"i", b"r", b":")  # of `data`, `event`, `id`, `retry` and a comment
_FRAME_STARTS = (b"\0", b"\1", b"\2", b"\3")  # the highest byte of a frame's length


def reader_for(
    api: Api, content_type: str, *, stream: bool = True, watcher: Watcher | None = None
) -> PassThroughReader:
    """Return a pass-through reader. `stream` is False if the request asked for an answer in one piece.

    Backends mislabel both streams and plain answers, so the body's first byte has the last word.
    """
    dialect = DIALECTS[api]
    media_type = content_type.partition(";")[0].strip().lower()
    labelled = _LABELLED.get(media_type)
    may_stream = stream or labelled is not None

    def splitter_for(first_byte: bytes) -> Splitter | None:
        if not may_stream or first_byte == b"{":
            return None
        if first_byte == b"[" or (not first_byte and media_type == "application/json"):
            return ArraySplitter() if dialect.streams_arrays else None
        if first_byte in _FRAME_STARTS:
            return eventstream.FrameSplitter()
        if first_byte in _SSE_STARTS:
            return sse.SseSplitter()
        return labelled() if labelled else None

    streamed = may_stream and (media_type != "application/json" or dialect.streams_arrays)
    return PassThroughReader(
        watcher or dialect.watcher(), splitter_for, dialect.error_event, streamed=streamed
    )


_LABELLED: dict[str, type[Splitter]] = {
    sse.CONTENT_TYPE: sse.SseSplitter,
    eventstream.CONTENT_TYPE: eventstream.FrameSplitter,
}
