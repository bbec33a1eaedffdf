"""A response, or its events, read into the canonical form."""

from sidecar.wire.translation.answer import Answer
from sidecar.wire.translation.codec import AnswerDecoder
from sidecar.wire.values import Json, count, obj, objects, text


class Decoder(AnswerDecoder):
    """Not every server sends deltas, so a finished item adds whatever of it has not come yet."""

    CONTENT = frozenset({"output"})

    def __init__(self, answer: Answer) -> None:
        super().__init__(answer)
        self._calls: set[object] = set()
        self._with_arguments: set[object] = set()
        self._streamed: set[str] = set()  # the types of the unfinished items that have had deltas
        self._any_finished = False

    def read_event(self, name: str, event: Json) -> None:
        delta = text(event.get("delta"))
        match event.get("type") or name:
            case "response.output_text.delta":
                self._streamed.add("message")
                self.answer.add_text(delta)
            case "response.refusal.delta":
                self._streamed.add("message")
                self.answer.add_refusal(delta)
            case "response.function_call_arguments.delta" if delta:
                self._add_arguments(_slot(event), delta)
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self._streamed.add("reasoning")
                self.answer.add_thinking(delta)
            case "response.reasoning_summary_part.added" if event.get("summary_index"):
                self.answer.add_thinking("\n\n")
            case "response.output_item.added":
                self._start_call(_slot(event), obj(event.get("item")))
            case "response.output_item.done":
                self._any_finished = True
                self._finish_item(_slot(event), obj(event.get("item")))
            case "response.completed" | "response.incomplete" if not self._any_finished:
                self.read_whole(obj(event.get("response")))

    def read_whole(self, body: Json) -> None:
        for index, item in enumerate(objects(body.get("output"))):
            self._finish_item(index, item)

    def _start_call(self, slot: object, item: Json) -> None:
        if item.get("type") == "function_call" and slot not in self._calls:
            self._calls.add(slot)
            self.answer.start_call(slot, text(item.get("call_id")), text(item.get("name")))

    def _add_arguments(self, slot: object, arguments: str) -> None:
        self._with_arguments.add(slot)
        self.answer.add_arguments(slot, arguments)

    def _finish_item(self, slot: object, item: Json) -> None:
        kind = text(item.get("type"))
        is_new = kind not in self._streamed
        self._streamed.discard(kind)
        if kind == "function_call":
            self._start_call(slot, item)
            if slot not in self._with_arguments:
                self._add_arguments(slot, text(item.get("arguments")))
        elif kind == "message" and is_new:
            for part in objects(item.get("content")):
                self.answer.add_text(text(part.get("text")))
                self.answer.add_refusal(text(part.get("refusal")))
        elif kind == "reasoning":
            if is_new:
                self.answer.add_thinking(
                    "\n\n".join(_texts(item.get("summary")) or _texts(item.get("content")))
                )
            if item.get("encrypted_content") or item.get("content"):
                kept = ("type", "id", "summary", "content", "encrypted_content")
                self.answer.seal_thinking(
                    [{"summary": []} | {key: item[key] for key in kept if item.get(key)}]
                )


def _slot(event: Json) -> object:
    """llama.cpp numbers no items, and names a call's item only in its deltas."""
    if "output_index" in event:
        return count(event["output_index"])
    item = obj(event.get("item"))
    return text(event.get("item_id")) or text(item.get("id")) or text(item.get("call_id"))


def _texts(parts: object) -> list[str]:
    return [text(part.get("text")) for part in objects(parts)]
