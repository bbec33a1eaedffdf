"""The reader for an answer to any call that is not a model's."""

from sidecar.core.refusal import Refusal
from sidecar.core.usage import Metering
from sidecar.wire.reader import AnswerReader


class OpaqueReader(AnswerReader):
    """Holds nothing back, and has no opinion: only HTTP can tell whether such an answer is whole."""

    output_began = True

    def feed(self, chunk: bytes) -> bytes:
        self.progress += 1
        return chunk

    def finish(self) -> bytes:
        self.complete = True
        return b""

    def error_event(self, error: Refusal) -> bytes:
        return b""

    def metering(self) -> Metering:
        return Metering()
