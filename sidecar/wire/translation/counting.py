"""Counting a prompt's tokens at a target of another API."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from sidecar.catalog.target import Target
from sidecar.core.api import Api
from sidecar.core.refusal import Refusal
from sidecar.core.usage import Metering
from sidecar.wire.reader import AnswerReader
from sidecar.wire.translation.reader import JSON_TYPE
from sidecar.wire.translation.seals import dump
from sidecar.wire.values import Json, count, decode_object

_MAX_BYTES = 2**20


class _Counter(Struct):
    field: str
    request: Callable[[Json, Target], Json]
    constants: Json = {}


def _only(*names: str) -> Callable[[Json, Target], Json]:
    return lambda body, _: {name: value for name, value in body.items() if name in names}


def _wrapped(body: Json, target: Target) -> Json:
    return {"generateContentRequest": {"model": f"models/{target.model}", **body}}


_COMMON = ("model", "tools", "tool_choice")
_COUNTERS: Mapping[Api, _Counter] = {
    Api.ANTHROPIC: _Counter("input_tokens", _only(*_COMMON, "thinking", "system", "messages")),
    Api.GEMINI: _Counter("totalTokens", _wrapped),
    Api.OPENAI_RESPONSES: _Counter(
        "input_tokens", _only(*_COMMON, "text", "input"), {"object": "response.input_tokens"}
    ),
}


def may_count(target: Target) -> bool:
    """The clouds count at paths of their own, and of those who speak Responses hardly any but OpenAI does."""
    if target.api is Api.OPENAI_RESPONSES:
        return target.channel.provider == "openai"
    return target.api in _COUNTERS and target.channel.cloud is None


def count_request(body: Json, target: Target) -> Json:
    """Turn the body of a request for an answer into that of a request for its size."""
    return _COUNTERS[target.api].request(body, target)


def count_answer(api: Api, tokens: int) -> bytes:
    counter = _COUNTERS[api]
    return dump({**counter.constants, counter.field: tokens})


class CountReader(AnswerReader):
    streamed = False
    content_type = JSON_TYPE

    def __init__(self, client_api: Api, target_api: Api, estimate: bytes) -> None:
        self._estimate = estimate
        self._client_api = client_api
        self._field = _COUNTERS[target_api].field
        self._body = bytearray()

    def feed(self, chunk: bytes) -> bytes:
        self._body += chunk[: _MAX_BYTES - len(self._body)]
        return b""

    def finish(self) -> bytes:
        tokens = decode_object(bytes(self._body)).get(self._field)
        self.output_began = self.complete = True
        return self._estimate if tokens is None else count_answer(self._client_api, count(tokens))

    def error_event(self, error: Refusal) -> bytes:
        return b""

    def metering(self) -> Metering:
        return Metering()
