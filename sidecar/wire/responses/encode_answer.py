"""The canonical answer, written as a response or its events."""

from sidecar.core.usage import Usage
from sidecar.wire.responses.errors import error_event
from sidecar.wire.translation.answer import Answer, Block, Expectation, Kind
from sidecar.wire.translation.codec import AnswerEncoder
from sidecar.wire.translation.finishes import Finish
from sidecar.wire.translation.identifiers import new_id
from sidecar.wire.translation.prompt import ToolKind, present
from sidecar.wire.translation.seals import MARK, envelope
from sidecar.wire.values import Json

_INCOMPLETE = {Finish.LENGTH: "max_output_tokens", Finish.FILTERED: "content_filter"}
_PREFIXES = {Kind.TEXT: "msg", Kind.THINKING: "rs", Kind.CALL: "fc"}


class Encoder(AnswerEncoder):
    error_event = staticmethod(error_event)

    def __init__(self, expectation: Expectation) -> None:
        super().__init__(expectation)
        self._sequence = 0
        self._items: list[Json] = []
        self._item_id = ""
        self._place: Json = {}  # what each event of the open item says of where it belongs

    def started(self, answer: Answer) -> None:
        self._send("created", {"response": _response(answer, [], "in_progress")})
        self.paused(answer)

    def opened(self, block: Block) -> None:
        self._item_id = _item_id(block)
        self._place = {"item_id": self._item_id, "output_index": len(self._items)}
        empty = _item(Block(block.kind, call_id=block.call_id, tool=block.tool), self._item_id, "in_progress")
        self._send("output_item.added", {"output_index": len(self._items), "item": empty})

    def grew(self, block: Block, piece: str) -> None:
        if block.kind is Kind.TEXT:
            self._open_part("content_part.added", "content_index", block)
            self._send("output_text.delta", {**self._place, "delta": piece, "logprobs": []})
        elif block.kind is Kind.THINKING:
            self._open_part("reasoning_summary_part.added", "summary_index", block)
            self._send("reasoning_summary_text.delta", {**self._place, "delta": piece})
        elif block.tool.kind is ToolKind.FUNCTION:
            self._send("function_call_arguments.delta", {**self._place, "delta": piece})

    def closed(self, block: Block) -> None:
        place, text = self._place, block.text
        if block.kind is Kind.TEXT:
            self._send("output_text.done", {**place, "text": text, "logprobs": []})
            self._send("content_part.done", {**place, "part": _part(block.kind, text)})
        elif block.kind is Kind.THINKING and text:
            self._send("reasoning_summary_text.done", {**place, "text": text})
            self._send("reasoning_summary_part.done", {**place, "part": _part(block.kind, text)})
        elif block.is_freeform:
            self._send("custom_tool_call_input.delta", {**place, "delta": block.freeform_input})
            self._send("custom_tool_call_input.done", {**place, "input": block.freeform_input})
        elif block.kind is Kind.CALL and block.tool.kind is ToolKind.FUNCTION:
            self._send("function_call_arguments.done", {**place, "name": block.tool.name, "arguments": text})
        item = _item(block, self._item_id, "completed")
        self._send("output_item.done", {"output_index": len(self._items), "item": item})
        self._items.append(item)

    def paused(self, answer: Answer) -> None:
        self._send("in_progress", {"response": _response(answer, [], "in_progress")})

    def ended(self, answer: Answer) -> None:
        response = _finished(answer, self._items)
        self._send(response["status"], {"response": response})

    def whole(self, answer: Answer) -> Json:
        return _finished(answer, [_item(block, _item_id(block), "completed") for block in answer.blocks])

    def _open_part(self, event: str, index_name: str, block: Block) -> None:
        if index_name not in self._place:
            self._place[index_name] = 0
            self._send(event, {**self._place, "part": _part(block.kind, "")})

    def _send(self, event: str, fields: Json) -> None:
        name = "response." + event
        self.send({"type": name, "sequence_number": self._sequence, **fields}, name)
        self._sequence += 1


def _item_id(block: Block) -> str:
    """The mark lets the id be taken out again if the session goes on at a provider that never made it."""
    return new_id(f"{_PREFIXES[block.kind]}_{MARK}")


def _part(kind: Kind, text: str) -> Json:
    if kind is Kind.THINKING:
        return {"type": "summary_text", "text": text}
    return {"type": "output_text", "text": text, "annotations": []}


def _item(block: Block, item_id: str, status: str) -> Json:
    parts = [_part(block.kind, block.text)] if block.pieces and block.kind is not Kind.CALL else []
    if block.kind is Kind.TEXT:
        return {"id": item_id, "type": "message", "status": status, "role": "assistant", "content": parts}
    if block.kind is Kind.THINKING:
        sealed = envelope(block.seal) if status == "completed" else None
        return present(id=item_id, type="reasoning", summary=parts, encrypted_content=sealed)
    call = {"id": item_id, "status": status, "call_id": block.call_id}
    if block.tool.kind is ToolKind.SEARCH:
        return call | {"type": "tool_search_call", "execution": "client", "arguments": block.arguments}
    call |= present(name=block.tool.name, namespace=block.tool.namespace)
    if block.is_freeform:
        return call | {"type": "custom_tool_call", "input": block.freeform_input}
    return call | {"type": "function_call", "arguments": block.text}


def _response(answer: Answer, output: list[Json], status: str) -> Json:
    return {
        "id": answer.id,
        "object": "response",
        "created_at": answer.created,
        "status": status,
        "model": answer.model,
        "output": output,
        "error": None,
        "incomplete_details": None,
        "store": False,
        "tools": [],
        "tool_choice": "auto",
        "parallel_tool_calls": True,
        "usage": None,
    }


def _finished(answer: Answer, output: list[Json]) -> Json:
    reason = _INCOMPLETE.get(answer.finish)
    return _response(answer, output, "incomplete" if reason else "completed") | {
        "incomplete_details": reason and {"reason": reason},
        "usage": answer.usage and _usage(answer.usage),
    }


def _usage(usage: Usage) -> Json:
    return {
        "input_tokens": usage.prompt,
        "input_tokens_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write},
        "output_tokens": usage.output,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning},
        "total_tokens": usage.prompt + usage.output,
    }
