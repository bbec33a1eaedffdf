"""Following a chat completion, a legacy completion or a list of embeddings."""

import re

from sidecar.core.usage import Metering
from sidecar.wire.chat.usage import read_usage
from sidecar.wire.counts import served_tier
from sidecar.wire.framing.base import Event
from sidecar.wire.framing.sse import DONE
from sidecar.wire.values import Json, count, decode_object, label, obj, objects
from sidecar.wire.watcher import ERROR_SIGN, Watcher

_OUTPUT = (
    *("content", "tool_calls", "function_call", "refusal", "audio", "images"),
    *("reasoning", "reasoning_content", "reasoning_details", "reasoning_text"),
)


class ChatWatcher(Watcher):
    signs = (
        re.compile(rb'_reason"\s*+:\s*+"[^"]'),
        re.compile(rb'usage"\s*+:\s*+\{'),
        re.compile(rb"DONE\]"),
        ERROR_SIGN,
    )

    def __init__(self, choices: int = 1, *, hides_usage: bool = False) -> None:
        self._unfinished = set(range(choices))
        self._hides_usage = hides_usage
        self._usage_only = False
        self._usage: Json = {}
        self._names: Json = {}  # the latest chunk that names the answer
        self._finish_reason: str | None = None
        self._compound = False

    def see(self, event: Event) -> None:
        if event.data.startswith(DONE):
            self.complete = True
            self._usage_only = False
        else:
            self.see_object(event.name, decode_object(event.data))

    def see_object(self, name: str, event: Json) -> None:
        if event.get("error") or event.get("object") == "error":
            self.error = event
        if event.get("model"):
            self._names = event
        groq = obj(event.get("x_groq"))
        self._usage = obj(event.get("usage")) or obj(groq.get("usage")) or self._usage
        self._compound = self._compound or bool(groq.get("usage_breakdown") or event.get("usage_breakdown"))
        choices = objects(event.get("choices"))
        self._usage_only = not choices and bool(event.get("usage"))
        for choice in choices:
            self._see_choice(choice)

    def is_extra(self) -> bool:
        return self._hides_usage and self._usage_only

    def metering(self) -> Metering:
        metering = read_usage(self._usage)
        metering.multi_step |= self._compound
        metering.tier = metering.tier or served_tier(self._names.get("service_tier"))
        metering.model = label(self._names.get("model"))
        metering.response_id = label(self._names.get("id"))
        metering.finish_reason = self._finish_reason
        return metering

    def _see_choice(self, choice: Json) -> None:
        reason = label(choice.get("finish_reason"))
        if reason == "error" or choice.get("error"):
            self.error = self.error or choice
        elif reason:
            self._finish_reason = reason
            self._usage = self._usage or obj(choice.get("usage"))  # where Moonshot puts it
            self._unfinished.discard(count(choice.get("index")))
            self.complete = self.complete or not self._unfinished
        if not self.output_began:
            self.output_began = bool(choice.get("text")) or any(map(obj(choice.get("delta")).get, _OUTPUT))
