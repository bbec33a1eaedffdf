"""Generated content, whole or in chunks, read into the canonical form."""

from sidecar.wire.translation.codec import AnswerDecoder
from sidecar.wire.translation.seals import dump
from sidecar.wire.values import Json, obj, objects, text


class Decoder(AnswerDecoder):
    CONTENT = frozenset({"candidates", "promptFeedback"})

    def read_event(self, name: str, event: Json) -> None:
        self.read_whole(event)

    def read_whole(self, body: Json) -> None:
        for candidate in objects(body.get("candidates"))[:1]:
            for part in objects(obj(candidate.get("content")).get("parts")):
                self._read(part)

    def _read(self, part: Json) -> None:
        answer, call = self.answer, obj(part.get("functionCall"))
        if part.get("thought"):
            answer.add_thinking(text(part.get("text")))
        if signature := text(part.get("thoughtSignature")):
            answer.seal_thinking([{"thoughtSignature": signature}], binds_call=bool(call))
        if call:
            slot = object()
            answer.start_call(slot, text(call.get("id")), text(call.get("name")))
            answer.add_arguments(slot, dump(obj(call.get("args"))).decode())
            answer.close_block()
        elif not part.get("thought"):
            answer.add_text(text(part.get("text")))
