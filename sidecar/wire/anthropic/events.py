"""Following a message."""

import re

from sidecar.core.usage import Metering
from sidecar.wire.anthropic.usage import counts, read_usage
from sidecar.wire.framing.base import Event
from sidecar.wire.values import Json, label, obj, objects, text
from sidecar.wire.watcher import ERROR_SIGN, Watcher

_SERVER_STEPS = ("server_tool_use", "mcp_tool_use")


class AnthropicWatcher(Watcher):
    signs = (re.compile(rb"_(?:(?<=message_)(?:delta|stop)|tool_use(?<=[rp]_tool_use))"), ERROR_SIGN)

    def __init__(self) -> None:
        self._message: Json = {}
        self._usage: Json = {}
        self._stop_reason: object = None
        self._server_steps = False

    def see_object(self, name: str, event: Json) -> None:
        match text(event.get("type")) or name:
            case "message_start":
                self._see_message(obj(event.get("message")))
            case "content_block_start":
                self._see_block(obj(event.get("content_block")))
            case "content_block_delta":
                self.output_began = True
            case "message_delta":
                self._stop_reason = obj(event.get("delta")).get("stop_reason")
                self._overlay(obj(event.get("usage")))
            case "message_stop":
                self.complete = True
            case kind if kind == "error" or event.get("error"):
                self.error = event

    def see_answer(self, answer: Json) -> None:
        if answer.get("type") == "error" or answer.get("error"):
            self.error = answer
        self._see_message(answer)

    def sdk_raises_on(self, event: Event) -> bool:
        return event.name == "error"

    def metering(self) -> Metering:
        metering = read_usage(self._usage)
        metering.multi_step |= self._server_steps
        metering.model = label(self._message.get("model"))
        metering.other_models = tuple(part for part in metering.other_models if part[0] != metering.model)
        metering.response_id = label(self._message.get("id"))
        metering.finish_reason = label(self._stop_reason)
        return metering

    def _see_message(self, message: Json) -> None:
        self._message = message
        self._usage = obj(message.get("usage"))
        self._stop_reason = message.get("stop_reason")
        for block in objects(message.get("content")):
            self._see_block(block)

    def _see_block(self, block: Json) -> None:
        self._server_steps = self._server_steps or block.get("type") in _SERVER_STEPS
        self.output_began = self.output_began or any(value for key, value in block.items() if key != "type")

    def _overlay(self, usage: Json) -> None:
        """Later counts replace earlier ones, but some vendors fill those that they don't repeat with 0."""
        repeats_prompt = counts(usage).prompt > 0
        for name, value in usage.items():
            if value is not None and (
                repeats_prompt or not name.endswith("input_tokens") or name not in self._usage
            ):
                self._usage[name] = value
