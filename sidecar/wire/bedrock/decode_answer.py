"""A Converse answer, or its events, read into the canonical form."""

from sidecar.wire.translation.answer import Answer
from sidecar.wire.translation.codec import AnswerDecoder
from sidecar.wire.translation.prompt import present
from sidecar.wire.translation.seals import dump
from sidecar.wire.values import Json, count, obj, objects, text


class Decoder(AnswerDecoder):
    CONTENT = frozenset({"output"})

    def __init__(self, answer: Answer) -> None:
        super().__init__(answer)
        self._thinking: list[str] = []
        self._signature = ""

    def read_event(self, name: str, event: Json) -> None:
        index = count(event.get("contentBlockIndex"))
        if name == "contentBlockDelta":
            delta = obj(event.get("delta"))
            self.answer.add_text(text(delta.get("text")))
            if "toolUse" in delta:
                self.answer.add_arguments(index, text(obj(delta["toolUse"]).get("input")))
            elif "reasoningContent" in delta:
                self._read_reasoning(obj(delta["reasoningContent"]))
        elif name == "contentBlockStart":
            self._start_call(index, obj(obj(event.get("start")).get("toolUse")))
        elif name == "contentBlockStop":
            self.finish()

    def read_whole(self, body: Json) -> None:
        for index, block in enumerate(objects(obj(obj(body.get("output")).get("message")).get("content"))):
            for piece in (block, *objects(obj(block.get("citationsContent")).get("content"))):
                self.answer.add_text(text(piece.get("text")))
            reasoning, call = obj(block.get("reasoningContent")), obj(block.get("toolUse"))
            self._read_reasoning(obj(reasoning.get("reasoningText")) or reasoning)
            self._start_call(index, call)
            self.answer.add_arguments(index, dump(obj(call.get("input"))).decode())
            self.finish()

    def finish(self) -> None:
        """Seal the thinking so far."""
        if self._thinking or self._signature:
            signed = present(text="".join(self._thinking), signature=self._signature or None)
            self.answer.seal_thinking([{"reasoningContent": {"reasoningText": signed}}])
            self._thinking, self._signature = [], ""

    def _start_call(self, index: int, call: Json) -> None:
        if call and call.get("type") != "server_tool_use":
            self.answer.close_block()
            self.answer.start_call(index, text(call.get("toolUseId")), text(call.get("name")))

    def _read_reasoning(self, reasoning: Json) -> None:
        if thought := text(reasoning.get("text")):
            self._thinking.append(thought)
            self.answer.add_thinking(thought)
        self._signature += text(reasoning.get("signature"))
        if redacted := text(reasoning.get("redactedContent")):
            self.answer.seal_thinking([{"reasoningContent": {"redactedContent": redacted}}])
