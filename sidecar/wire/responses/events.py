"""Following a response."""

import re

from sidecar.core.usage import Metering
from sidecar.wire.framing.base import Event
from sidecar.wire.responses.usage import read_response
from sidecar.wire.values import Json, obj, text
from sidecar.wire.watcher import ERROR_SIGN, Watcher

_ENDS = frozenset({"response.completed", "response.incomplete", "response.done", "response.cancelled"})
_OUTPUT_ENDINGS = (".delta", ".output_item.done", ".partial_image")


class ResponsesWatcher(Watcher):
    signs = (re.compile(rb'\.(?<=response\.)(?:completed|incomplete|failed|done|cancelled)["\s]'), ERROR_SIGN)

    def __init__(self) -> None:
        self._metering = Metering()

    def see(self, event: Event) -> None:
        if event.name != "response.in_progress":  # it repeats `response.created`, with all the tools
            super().see(event)

    def see_object(self, name: str, event: Json) -> None:
        kind = text(event.get("type")) or name
        response = obj(event.get("response"))
        if response:  # not kept, since it repeats the instructions and the tools
            self._metering = read_response(response)
        if kind == "response.failed" or response.get("status") == "failed":
            self.error = response or event
        elif kind in ("error", "response.error") or event.get("error"):
            self.error = event
        elif kind in _ENDS:
            self.complete = True
        elif kind.endswith(_OUTPUT_ENDINGS):
            self.output_began = True

    def see_answer(self, answer: Json) -> None:
        self._metering = read_response(answer)
        if answer.get("error") or answer.get("status") == "failed":
            self.error = answer

    def metering(self) -> Metering:
        return self._metering
