"""The four parts of an API's codec. Each is a module of that API's package, imported when first needed."""

from abc import ABC, abstractmethod
from functools import cache
from importlib import import_module
from typing import Any, ClassVar, Protocol, cast

from sidecar.catalog.target import Target
from sidecar.core.api import Api
from sidecar.core.refusal import Refusal
from sidecar.wire.framing import sse
from sidecar.wire.request import Request
from sidecar.wire.translation.answer import Answer, Expectation, Listener
from sidecar.wire.translation.prompt import Prompt
from sidecar.wire.translation.seals import dump
from sidecar.wire.values import Json


class RequestDecoder(Protocol):
    def decode_request(self, request: Request) -> Prompt: ...


class RequestEncoder(Protocol):
    def max_stop_sequences(self, target: Target) -> int: ...

    def encode_request(self, prompt: Prompt, target: Target) -> Json:
        """The conversation is the last member, so that a longer one only adds to the end of the body."""


class AnswerDecoder(ABC):
    """Adds a provider's content to an answer. Usage, errors and the end are the pass-through reader's."""

    CONTENT: ClassVar[frozenset[str]]  # an answer in one piece has one of these members

    def __init__(self, answer: Answer) -> None:
        self.answer = answer

    @abstractmethod
    def read_event(self, name: str, event: Json) -> None: ...

    @abstractmethod
    def read_whole(self, body: Json) -> None: ...

    def finish(self) -> None:  # noqa: B027
        """Add what has been held back."""


BLANK = "\0"


class Form:
    """An event that is encoded once, and then filled in with each piece where it has `BLANK`."""

    def __init__(self, event: Json, name: str = "") -> None:
        self._around = sse.format_event(dump(event), name).rsplit(dump(BLANK), 1)

    def filled(self, piece: str) -> bytes:
        return dump(piece).join(self._around)


class AnswerEncoder(Listener, ABC):
    """As an answer's listener, it writes the client's stream."""

    stream_type = sse.CONTENT_TYPE

    def __init__(self, expectation: Expectation) -> None:
        self.expectation = expectation
        self.written: list[bytes] = []

    @abstractmethod
    def whole(self, answer: Answer) -> Json: ...

    @abstractmethod
    def error_event(self, error: Refusal) -> bytes: ...

    def send(self, event: Json, name: str = "") -> None:
        self.written.append(sse.format_event(dump(event), name))


_PACKAGES = {
    Api.OPENAI_CHAT: "chat",
    Api.OPENAI_RESPONSES: "responses",
    Api.ANTHROPIC: "anthropic",
    Api.GEMINI: "gemini",
    Api.BEDROCK: "bedrock",
}


@cache
def _module(api: Api, name: str) -> Any:
    return import_module(f"sidecar.wire.{_PACKAGES[api]}.{name}")


def request_decoder(api: Api) -> RequestDecoder:
    return cast(RequestDecoder, _module(api, "decode_request"))


def request_encoder(api: Api) -> RequestEncoder:
    return cast(RequestEncoder, _module(api, "encode_request"))


def answer_decoder(api: Api) -> type[AnswerDecoder]:
    return cast(type[AnswerDecoder], _module(api, "decode_answer").Decoder)


def answer_encoder(api: Api) -> type[AnswerEncoder]:
    return cast(type[AnswerEncoder], _module(api, "encode_answer").Encoder)
