"""A message, or its events, read into the canonical form."""

from sidecar.wire.translation.answer import Answer
from sidecar.wire.translation.codec import AnswerDecoder
from sidecar.wire.translation.seals import dump
from sidecar.wire.values import Json, count, obj, objects, text


class Decoder(AnswerDecoder):
    CONTENT = frozenset({"content"})

    def __init__(self, answer: Answer) -> None:
        super().__init__(answer)
        self._thinking: list[str] | None = None
        self._signature = ""

    def read_event(self, name: str, event: Json) -> None:
        delta = obj(event.get("delta"))
        match delta.get("type") or event.get("type") or name:
            case "text_delta":
                self.answer.add_text(text(delta.get("text")))
            case "input_json_delta":
                self.answer.add_arguments(count(event.get("index")), text(delta.get("partial_json")))
            case "thinking_delta" if self._thinking is not None:
                self._thinking.append(text(delta.get("thinking")))
                self.answer.add_thinking(self._thinking[-1])
            case "signature_delta":
                self._signature += text(delta.get("signature"))
            case "content_block_start":
                self._start(count(event.get("index")), obj(event.get("content_block")))
            case "content_block_stop":
                self.finish()
            case "message_delta":
                self.answer.stop_sequence = text(delta.get("stop_sequence")) or None

    def read_whole(self, body: Json) -> None:
        for index, block in enumerate(objects(body.get("content"))):
            self._start(index, block)
        self.answer.stop_sequence = text(body.get("stop_sequence")) or None

    def finish(self) -> None:
        """Seal the open thinking block, if there is one."""
        if self._thinking is not None:
            block = {"type": "thinking", "thinking": "".join(self._thinking), "signature": self._signature}
            self.answer.seal_thinking([block])
            self._thinking = None

    def _start(self, index: int, block: Json) -> None:
        self.finish()
        match block.get("type"):
            case "text":
                self.answer.add_text(text(block.get("text")))
            case "thinking":
                self._thinking, self._signature = [text(block.get("thinking"))], text(block.get("signature"))
                self.answer.add_thinking(self._thinking[0])
            case "redacted_thinking":
                self.answer.seal_thinking([block])
            case "tool_use":
                self.answer.close_block()
                self.answer.start_call(index, text(block.get("id")), text(block.get("name")))
                if arguments := obj(block.get("input")):
                    self.answer.add_arguments(index, dump(arguments).decode())
