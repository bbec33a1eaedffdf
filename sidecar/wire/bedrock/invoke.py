"""Following an InvokeModel answer: the model's own API, with each event in base64 inside a frame."""

import re
from base64 import b64decode, b64encode

from sidecar.core.usage import Metering, Usage
from sidecar.wire.anthropic.events import AnthropicWatcher
from sidecar.wire.bedrock.events import EXCEPTION_SIGN, is_error
from sidecar.wire.chat.usage import read_usage
from sidecar.wire.framing.base import Event
from sidecar.wire.values import Json, count, decode_object, obj, objects, text

_METRICS = "amazon-bedrock-invocationMetrics"
_CLAUDE_DELTA = b64encode(b'{"type":"content_block_delt')


class InvokeWatcher(AnthropicWatcher):
    """Claude is read in full. For other models, Bedrock's own count closes the stream."""

    signs = (re.compile(rb'bytes"\s*+:\s*+"(?!%b)' % _CLAUDE_DELTA), EXCEPTION_SIGN)

    _other_usage: Usage | None = None

    def see(self, event: Event) -> None:
        try:
            chunk = decode_object(b64decode(text(decode_object(event.data).get("bytes"))))
        except ValueError:
            return
        self.see_object("", chunk)
        if chunk and not chunk.keys() & {"type", "messageStart"}:
            self.output_began = True
        if _METRICS in chunk:
            self._other_usage = _counts(obj(chunk[_METRICS]), "inputTokenCount", "outputTokenCount")
            self.complete = True

    def see_answer(self, answer: Json) -> None:
        super().see_answer(answer)
        self._other_usage = _native_usage(answer)
        if is_error(answer):
            self.error = answer

    def sdk_raises_on(self, event: Event) -> bool:
        return event.is_error

    def metering(self) -> Metering:
        metering = super().metering()
        metering.usage = metering.usage or self._other_usage
        return metering


def _native_usage(answer: Json) -> Usage | None:
    usage = obj(answer.get("usage"))
    if "inputTokens" in usage:  # Nova
        return _counts(usage, "inputTokens", "outputTokens")
    if "prompt_token_count" in answer:  # Llama
        return _counts(answer, "prompt_token_count", "generation_token_count")
    if "inputTextTokenCount" in answer:  # Titan
        output = sum(count(result.get("tokenCount")) for result in objects(answer.get("results")))
        return Usage(input=count(answer["inputTextTokenCount"]), output=output)
    return read_usage(usage).usage


def _counts(counts: Json, input_name: str, output_name: str) -> Usage:
    return Usage(
        count(counts.get(input_name)),
        count(counts.get("cacheReadInputTokenCount")),
        count(counts.get("cacheWriteInputTokenCount")),
        count(counts.get(output_name)),
    )
