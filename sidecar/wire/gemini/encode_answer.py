"""The canonical answer, written as generated content, whole or in chunks."""

from urllib.parse import parse_qsl

from sidecar.core.refusal import Refusal
from sidecar.core.usage import Usage
from sidecar.wire.gemini.errors import error_body, error_event
from sidecar.wire.translation.answer import Answer, Block, Expectation, Kind
from sidecar.wire.translation.codec import AnswerEncoder
from sidecar.wire.translation.finishes import Finish
from sidecar.wire.translation.prompt import present
from sidecar.wire.translation.seals import UNSIGNED, Seal, dump, envelope
from sidecar.wire.values import Json

_FINISH_REASONS = {Finish.LENGTH: "MAX_TOKENS", Finish.FILTERED: "SAFETY"}


class Encoder(AnswerEncoder):
    """Clients drop thoughts from their history, so a seal rides on the next call or the last part."""

    def __init__(self, expectation: Expectation) -> None:
        super().__init__(expectation)
        self._shows_thoughts = bool(expectation.reasoning and expectation.reasoning.shown)
        self._names: Json = {}
        self._seal: Seal | None = None
        self._has_called = False
        self._separator = b""  # set where the stream is one JSON array, as it is without `alt=sse`
        if not any(
            name in ("alt", "$alt") and value == "sse" for name, value in parse_qsl(expectation.query)
        ):
            self._separator = b"["
            self.stream_type = "application/json"

    def started(self, answer: Answer) -> None:
        self._names = _names(answer)

    def grew(self, block: Block, piece: str) -> None:
        self._send_parts(self._text_parts(block, piece))

    def closed(self, block: Block) -> None:
        self._send_parts(self._closing_parts(block))

    def ended(self, answer: Answer) -> None:
        self.send(self._last_chunk(answer, []))
        if self._separator:
            self.written.append(b"]")

    def whole(self, answer: Answer) -> Json:
        parts = []
        for block in answer.blocks:
            parts += self._text_parts(block, block.text) + self._closing_parts(block)
        return self._last_chunk(answer, parts)

    def error_event(self, error: Refusal) -> bytes:
        if not self._separator:
            return error_event(error)
        return b"%b%b]" % (
            self._separator,
            dump(error_body(error.reason.status, error.reason, error.message)),
        )

    def send(self, event: Json, name: str = "") -> None:
        if not self._separator:
            super().send(event)
            return
        self.written += (self._separator, dump(event))
        self._separator = b",\r\n"

    def _send_parts(self, parts: list[Json]) -> None:
        if parts:
            self.send({"candidates": [_candidate(parts)], **self._names})

    def _text_parts(self, block: Block, text: str) -> list[Json]:
        if block.kind is Kind.TEXT:
            return [{"text": text}]
        shown = block.kind is Kind.THINKING and self._shows_thoughts and text
        return [{"text": text, "thought": True}] if shown else []

    def _closing_parts(self, block: Block) -> list[Json]:
        if block.kind is Kind.THINKING and block.seal.blocks:
            self._seal = Seal(block.seal.issuer, [*(self._seal or UNSIGNED).blocks, *block.seal.blocks])
        if block.kind is not Kind.CALL:
            return []
        seal = self._seal or (None if self._has_called else UNSIGNED)
        self._seal, self._has_called = None, True
        call = {"id": block.call_id, "name": block.tool.name, "args": block.arguments}
        return [present(functionCall=call, thoughtSignature=seal and envelope(seal))]

    def _last_chunk(self, answer: Answer, parts: list[Json]) -> Json:
        if not parts or (self._seal and "thoughtSignature" in parts[-1]):
            parts.append({"text": ""})
        if self._seal:
            parts[-1]["thoughtSignature"] = envelope(self._seal)
        candidate = _candidate(parts) | {"finishReason": _FINISH_REASONS.get(answer.finish, "STOP")}
        return present(
            candidates=[candidate], usageMetadata=answer.usage and _usage(answer.usage), **_names(answer)
        )


def _names(answer: Answer) -> Json:
    return {"modelVersion": answer.model, "responseId": answer.id}


def _candidate(parts: list[Json]) -> Json:
    return {"content": {"role": "model", "parts": parts}, "index": 0}


def _usage(usage: Usage) -> Json:
    return present(
        promptTokenCount=usage.prompt,
        cachedContentTokenCount=usage.cache_read or None,
        candidatesTokenCount=usage.output - usage.reasoning,
        thoughtsTokenCount=usage.reasoning or None,
        totalTokenCount=usage.prompt + usage.output,
    )
