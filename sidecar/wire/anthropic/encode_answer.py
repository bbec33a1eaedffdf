"""The canonical answer, written as a message or its events."""

from sidecar.core.usage import Usage
from sidecar.wire.anthropic.errors import error_event
from sidecar.wire.translation.answer import Answer, Block, Kind
from sidecar.wire.translation.codec import BLANK, AnswerEncoder, Form
from sidecar.wire.translation.finishes import Finish
from sidecar.wire.translation.seals import envelope
from sidecar.wire.values import Json

_STOP_REASONS = {
    Finish.STOP: "end_turn",
    Finish.STOP_SEQUENCE: "stop_sequence",
    Finish.CALLS: "tool_use",
    Finish.LENGTH: "max_tokens",
    Finish.FILTERED: "refusal",
}
_DELTAS = {
    Kind.TEXT: {"type": "text_delta", "text": BLANK},
    Kind.THINKING: {"type": "thinking_delta", "thinking": BLANK},
    Kind.CALL: {"type": "input_json_delta", "partial_json": BLANK},
}


class Encoder(AnswerEncoder):
    error_event = staticmethod(error_event)

    _index = -1
    _form: Form

    def started(self, answer: Answer) -> None:
        self._send("message_start", message=_message(answer) | {"stop_reason": None})

    def opened(self, block: Block) -> None:
        self._index += 1
        name = "content_block_delta"
        self._form = Form({"type": name, "index": self._index, "delta": _DELTAS[block.kind]}, name)
        empty = _block(Block(block.kind, call_id=block.call_id, tool=block.tool))
        if block.kind is Kind.THINKING:
            empty["signature"] = ""
        self._send("content_block_start", index=self._index, content_block=empty)

    def grew(self, block: Block, piece: str) -> None:
        self.written.append(self._form.filled(piece))

    def closed(self, block: Block) -> None:
        if block.kind is Kind.THINKING:
            delta = {"type": "signature_delta", "signature": envelope(block.seal)}
            self._send("content_block_delta", index=self._index, delta=delta)
        self._send("content_block_stop", index=self._index)

    def paused(self, answer: Answer) -> None:
        self._send("ping")

    def ended(self, answer: Answer) -> None:
        self._send("message_delta", delta=_ending(answer), usage=_usage(answer.usage or Usage()))
        self._send("message_stop")

    def whole(self, answer: Answer) -> Json:
        return _message(answer)

    def _send(self, kind: str, **fields: object) -> None:
        self.send({"type": kind, **fields}, kind)


def _message(answer: Answer) -> Json:
    return {
        "id": answer.id,
        "type": "message",
        "role": "assistant",
        "model": answer.model,
        "content": [_block(block) for block in answer.blocks],
        **_ending(answer),
        "usage": _usage(answer.usage or Usage()),
    }


def _ending(answer: Answer) -> Json:
    return {"stop_reason": _STOP_REASONS[answer.finish], "stop_sequence": answer.stop_sequence}


def _block(block: Block) -> Json:
    if block.kind is Kind.TEXT:
        return {"type": "text", "text": block.text}
    if block.kind is Kind.THINKING:
        return {"type": "thinking", "thinking": block.text, "signature": envelope(block.seal)}
    return {"type": "tool_use", "id": block.call_id, "name": block.tool.name, "input": block.arguments}


def _usage(usage: Usage) -> Json:
    return {
        "input_tokens": usage.input,
        "cache_read_input_tokens": usage.cache_read,
        "cache_creation_input_tokens": usage.cache_write,
        "output_tokens": usage.output,
        "output_tokens_details": {"thinking_tokens": usage.reasoning},
    }
