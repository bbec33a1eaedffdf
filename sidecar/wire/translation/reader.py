"""The reader that translates. The pass-through reader inside it frames, meters and judges the answer."""

from sidecar.core.api import Api
from sidecar.core.failure import Failure, FailureKind
from sidecar.core.refusal import Reason, Refusal
from sidecar.core.usage import Metering
from sidecar.wire.complaint import read_complaint
from sidecar.wire.errors import error_body, worded_for
from sidecar.wire.passthrough import MAX_ANSWER_BYTES
from sidecar.wire.reader import AnswerReader
from sidecar.wire.readers import reader_for
from sidecar.wire.translation import codec
from sidecar.wire.translation.answer import Answer, Expectation, Listener
from sidecar.wire.translation.finishes import is_botched
from sidecar.wire.translation.seals import dump
from sidecar.wire.values import decode

JSON_TYPE = "application/json"

_CLIENTS_FAULT = (FailureKind.CLIENT_ERROR, FailureKind.CONTEXT_OVERFLOW)
_UNREADABLE = Failure(FailureKind.BROKEN, "the provider's answer could not be read", lost=True)
_BOTCHED = Failure(FailureKind.BROKEN, "the model wrote a malformed answer", lost=True)


class TranslatingReader(AnswerReader):
    """Either side may stream or not, whatever the other does."""

    def __init__(self, client_api: Api, target_api: Api, expectation: Expectation, content_type: str) -> None:
        self._client_api = client_api
        self._inner = reader_for(target_api, content_type)
        self._encoder = codec.answer_encoder(client_api)(expectation)
        self._listener = self._encoder if expectation.stream else Listener()
        self._answer = Answer(expectation, self._listener)
        self._decoder = codec.answer_decoder(target_api)(self._answer)
        self._size = 0
        self.streamed = expectation.stream
        self.content_type = self._encoder.stream_type if expectation.stream else JSON_TYPE

    def feed(self, chunk: bytes) -> bytes:
        inner = self._inner
        block = inner.feed(chunk)
        self._size += len(block)
        if block:
            self._read_events(block)
            if inner.progress == self.progress and self._answer.id and not self.failure:
                self._listener.paused(self._answer)
        self.progress = inner.progress
        return self._take_stock()

    def finish(self) -> bytes:
        inner = self._inner
        rest = inner.finish()
        if inner.streamed:
            self._read_events(rest)
        elif not inner.failure:
            self._read_whole(rest)
        metering = inner.metering()
        if is_botched(metering.finish_reason):
            self.failure = self.failure or _BOTCHED
        if not (self.failure or inner.failure):
            self._start()
            self._decoder.finish()
            self._answer.end(metering)
        written = self._take_stock()
        if self.streamed:
            return written
        if self.failure:
            reason = Reason.UPSTREAM_BROKEN
            return error_body(self._client_api, reason.status, reason, self._explained(self.failure.message))
        return dump(self._encoder.whole(self._answer))

    def error_event(self, error: Refusal) -> bytes:
        if not self.streamed:
            return b""
        kind = self.failure.kind if self.failure else FailureKind.BROKEN
        reason = Reason.BAD_REQUEST if kind in _CLIENTS_FAULT else error.reason
        message = worded_for(self._client_api, kind, self._explained(error.message))
        return self._encoder.error_event(Refusal(reason, message))

    def metering(self) -> Metering:
        return self._inner.metering()

    def _read_events(self, block: bytes) -> None:
        """After a failure the block ends with the error, and may begin with good events."""
        if self.failure:
            return
        for event in self._inner.events(block):
            if event.is_error:
                continue
            if type(fields := decode(event.data)) is dict:
                if not self._answer.id:
                    self._start()
                self._decoder.read_event(event.name, fields)
            elif event.data.startswith(b"{"):
                self.failure = _UNREADABLE
                break
        if self._size > MAX_ANSWER_BYTES:  # all of an answer is kept until it ends
            self.failure = _UNREADABLE

    def _read_whole(self, body: bytes) -> None:
        answer = decode(body)
        if type(answer) is not dict or self._decoder.CONTENT.isdisjoint(answer):
            self.failure = _UNREADABLE
            return
        self._start()
        self._decoder.read_whole(answer)

    def _start(self) -> None:
        if not self._answer.id:
            self._answer.start(self._inner.metering())

    def _take_stock(self) -> bytes:
        inner, written = self._inner, self._encoder.written
        self.failure = self.failure or inner.failure
        self.complete = inner.complete and not self.failure
        self.output_began = inner.output_began and (not self.failure or bool(self._answer.blocks))
        data = b"".join(written)
        written.clear()
        return data

    def _explained(self, message: str) -> str:
        """The provider's own words are for the client alone, so no `Failure` holds them."""
        complaint = read_complaint(self._inner.report).message
        return f"{message} ({complaint})" if complaint else message
