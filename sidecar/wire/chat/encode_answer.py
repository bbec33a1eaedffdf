"""The canonical answer, written as a chat completion or its chunks."""

from sidecar.core.usage import Usage
from sidecar.wire.chat.errors import error_event
from sidecar.wire.framing.sse import DONE, format_event
from sidecar.wire.translation.answer import Answer, Block, Kind
from sidecar.wire.translation.codec import BLANK, AnswerEncoder, Form
from sidecar.wire.translation.finishes import Finish
from sidecar.wire.translation.prompt import ToolKind, present
from sidecar.wire.translation.seals import UNSIGNED, envelope, id_with_envelope
from sidecar.wire.values import Json

_FINISH_REASONS = {
    Finish.STOP: "stop",
    Finish.STOP_SEQUENCE: "stop",
    Finish.CALLS: "tool_calls",
    Finish.LENGTH: "length",
    Finish.FILTERED: "content_filter",
}


class Encoder(AnswerEncoder):
    error_event = staticmethod(error_event)

    _head: Json
    _form: Form | None = None  # None for a block that is sent whole, or not at all
    _calls = 0
    _seals = 0

    def started(self, answer: Answer) -> None:
        self._head = _head(answer, "chat.completion.chunk")
        self._send_delta({"role": "assistant", "content": ""})

    def opened(self, block: Block) -> None:
        self._form = None
        if block.kind is not Kind.CALL:
            self._form = Form(
                self._chunk({"content" if block.kind is Kind.TEXT else "reasoning_content": BLANK})
            )
            return
        self._calls += 1
        is_extra = block.tool.kind is ToolKind.LEGACY and self._calls > 1  # that form holds only one call
        if not (block.is_freeform or is_extra):
            self._send_delta(self._call_delta(block, _call(block, "")))
            self._form = Form(self._chunk(self._call_delta(block, {"function": {"arguments": BLANK}})))

    def grew(self, block: Block, piece: str) -> None:
        if self._form:
            self.written.append(self._form.filled(piece))

    def closed(self, block: Block) -> None:
        if block.is_freeform:
            self._send_delta(self._call_delta(block, _call(block, "")))
        elif _has_detail(block):
            self._send_delta({"reasoning_details": [_detail(block, self._seals)]})
            self._seals += 1

    def paused(self, answer: Answer) -> None:
        self._send_delta({})

    def ended(self, answer: Answer) -> None:
        self._send_delta({}, _finish_reason(answer))
        if self.expectation.wants_usage and answer.usage:
            self.send({**self._head, "choices": [], "usage": _usage(answer.usage)})
        self.written.append(format_event(DONE))

    def whole(self, answer: Answer) -> Json:
        calls = [_call(block, block.text) for block in answer.blocks if block.kind is Kind.CALL]
        said, thought = (
            "".join(block.text for block in answer.blocks if block.kind is kind)
            for kind in (Kind.TEXT, Kind.THINKING)
        )
        legacy = _is_legacy(answer)
        message = {
            "role": "assistant",
            "content": said or (None if calls else ""),
            "refusal": None,
        } | present(
            reasoning_content=thought or None,
            reasoning_details=[
                _detail(block, n) for n, block in enumerate(filter(_has_detail, answer.blocks))
            ]
            or None,
            tool_calls=calls if calls and not legacy else None,
            function_call=calls[0]["function"] if legacy else None,
        )
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": _finish_reason(answer)}
        usage = _usage(answer.usage) if answer.usage else None
        return {**_head(answer, "chat.completion"), "choices": [choice], "usage": usage}

    def _call_delta(self, block: Block, call: Json) -> Json:
        if block.tool.kind is ToolKind.LEGACY:
            return {"function_call": call["function"]}
        return {"tool_calls": [{"index": self._calls - 1, **call}]}

    def _send_delta(self, delta: Json, finish_reason: str | None = None) -> None:
        self.send(self._chunk(delta, finish_reason))

    def _chunk(self, delta: Json, finish_reason: str | None = None) -> Json:
        return {**self._head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def _head(answer: Answer, kind: str) -> Json:
    return {"id": answer.id, "object": kind, "created": answer.created, "model": answer.model}


def _call(block: Block, arguments: str) -> Json:
    call_id = id_with_envelope(block.call_id, block.seal) if block.seal.blocks else block.call_id
    if block.is_freeform:
        return {
            "id": call_id,
            "type": "custom",
            "custom": {"name": block.tool.name, "input": block.freeform_input},
        }
    return {"id": call_id, "type": "function", "function": {"name": block.tool.name, "arguments": arguments}}


def _has_detail(block: Block) -> bool:
    """A seal that binds a call travels in that call's id. Unsigned text still needs its mark."""
    return block.kind is Kind.THINKING and bool(
        block.pieces or (block.seal.blocks and not block.seal.binds_call)
    )


def _detail(block: Block, index: int) -> Json:
    """This is OpenRouter's convention, which many clients already send back."""
    seal = UNSIGNED if block.seal.binds_call else block.seal
    return {"type": "reasoning.encrypted", "data": envelope(seal), "index": index}


def _is_legacy(answer: Answer) -> bool:
    return any(block.tool.kind is ToolKind.LEGACY for block in answer.blocks)


def _finish_reason(answer: Answer) -> str:
    return (
        "function_call"
        if answer.finish is Finish.CALLS and _is_legacy(answer)
        else _FINISH_REASONS[answer.finish]
    )


def _usage(usage: Usage) -> Json:
    return {
        "prompt_tokens": usage.prompt,
        "completion_tokens": usage.output,
        "total_tokens": usage.prompt + usage.output,
        "prompt_tokens_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write},
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
    }
