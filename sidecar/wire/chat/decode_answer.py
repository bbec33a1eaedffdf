"""A chat completion, or its chunks, read into the canonical form."""

from collections.abc import Hashable

from sidecar.wire.translation.answer import Answer
from sidecar.wire.translation.codec import AnswerDecoder
from sidecar.wire.translation.seals import dump
from sidecar.wire.values import Json, count, obj, objects, text

_GROWING = ("text", "summary")  # the members of a reasoning detail that arrive in pieces


class Decoder(AnswerDecoder):
    CONTENT = frozenset({"choices"})

    def __init__(self, answer: Answer) -> None:
        super().__init__(answer)
        self._reasoning: list[str] = []  # of `reasoning_content`, which its vendors want back
        self._details: list[Json] = []
        self._slots: dict[int, tuple[int, str]] = {}  # each index's latest call: its number and id
        self._calls = 0

    def read_event(self, name: str, event: Json) -> None:
        for choice in objects(event.get("choices"))[:1]:
            self._read(obj(choice.get("delta")), whole=False)

    def read_whole(self, body: Json) -> None:
        for choice in objects(body.get("choices"))[:1]:
            self._read(obj(choice.get("message")), whole=True)

    def finish(self) -> None:
        """Seal the thinking so far."""
        if self._details or self._reasoning:
            self.answer.seal_thinking(self._details or [{"reasoning_content": "".join(self._reasoning)}])
            self._details, self._reasoning = [], []

    def _read(self, delta: Json, *, whole: bool) -> None:
        content = delta.get("content")
        if len(delta) > 1 or content is None:
            self._read_reasoning(delta)
        if said := text(content):
            self.finish()
            self.answer.add_text(said)
        elif content:
            self._read_parts(objects(content))
        else:
            self.answer.add_refusal(text(delta.get("refusal")))
        if "tool_calls" in delta or "function_call" in delta:
            for call in objects(delta.get("tool_calls")) or [{"function": delta.get("function_call")}]:
                self._read_call(call, whole=whole)

    def _read_reasoning(self, delta: Json) -> None:
        if thought := text(delta.get("reasoning_content")):
            self._reasoning.append(thought)
        self.answer.add_thinking(thought or text(delta.get("reasoning")) or text(delta.get("reasoning_text")))
        for detail in objects(delta.get("reasoning_details")):
            last = self._details[-1] if self._details else {}
            continues = last and all(last.get(key) == detail.get(key) for key in ("type", "index"))
            if "data" in detail or not continues:
                self._details.append(detail)
                continue
            grown = {key: text(last.get(key)) + text(detail.get(key)) for key in _GROWING if key in last}
            last |= {key: value for key, value in detail.items() if value} | grown

    def _read_parts(self, parts: list[Json]) -> None:
        """Mistral sends a list of parts."""
        for part in parts:
            for thought in objects(part.get("thinking")):
                self.answer.add_thinking(text(thought.get("text")))
            self.answer.add_text(text(part.get("text")))

    def _read_call(self, call: Json, *, whole: bool) -> None:
        """Some vendors leave out the index, or give every call the same; then the id tells a new call."""
        function, call_id, index = obj(call.get("function")), text(call.get("id")), count(call.get("index"))
        slot: Hashable = self._slots.get(index)
        known_id = self._slots.get(index, (0, ""))[1]
        name = text(function.get("name"))
        if name and (whole or not known_id or call_id not in ("", known_id)):
            self._calls += 1
            slot = self._slots[index] = (self._calls, call_id)
            self.finish()
            if signed := obj(call.get("extra_content")):  # Gemini's signature
                self.answer.seal_thinking([{"extra_content": signed}])
            self.answer.start_call(slot, call_id, name)
        arguments = function.get("arguments")
        self.answer.add_arguments(
            slot, dump(arguments).decode() if type(arguments) is dict else text(arguments)
        )
