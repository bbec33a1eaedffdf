"""A reply made definite for one request, and what each API must do to word it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from sidecar.core.usage import Usage
from sidecar.demo.provider.received import Received
from sidecar.demo.provider.script import Error, Problem, Reply, ToolCall

Json = dict[str, Any]
BYTES_PER_TOKEN = 4


def tokens_in(content: str | bytes) -> int:
    return math.ceil(len(content) / BYTES_PER_TOKEN)


def arguments_text(call: ToolCall) -> str:
    if isinstance(call.arguments, str):
        return call.arguments
    return msgspec.json.encode(call.arguments).decode()


def estimated_usage(request: Received, reply: Reply) -> Usage:
    reasoning = tokens_in(reply.thinking)
    visible = tokens_in(reply.said) + sum(tokens_in(arguments_text(call)) for call in reply.tool_calls)
    return Usage(input=tokens_in(request.body), output=visible + reasoning, reasoning=reasoning)


@dataclass(frozen=True)
class Answer:
    request: Received
    reply: Reply
    usage: Usage

    def id(self, prefix: str) -> str:
        return f"{prefix}fake{self.request.number:08}"

    def calls(self, prefix: str) -> list[tuple[str, ToolCall]]:
        """Each tool call with its id."""
        return [(call.id or f"{self.id(prefix)}x{n}", call) for n, call in enumerate(self.reply.tool_calls)]

    def pieces(self, text: str) -> list[str]:
        count = min(self.reply.events, len(text))
        return [text[len(text) * n // count : len(text) * (n + 1) // count] for n in range(count)]


class Event(NamedTuple):
    data: bytes
    reports: Usage | None = None  # beyond what earlier events have reported


class Stream(NamedTuple):
    preamble: list[Event]
    output: list[Event]  # the first is real output, which a client would show
    closing: list[Event]


def sse(payload: Json, name: str | None = None, end: bytes = b"\n\n") -> bytes:
    head = f"event: {name}\n".encode() if name else b""
    return b"%bdata: %b%b" % (head, msgspec.json.encode(payload), end)


class Wording(NamedTuple):
    """How one API tells of one problem."""

    status: int
    code: str
    message: str


class Dialect(ABC):
    stream_type = "text/event-stream"
    ping = b""  # nothing, where the API has no ping
    request_id_header = "x-request-id"
    wordings: Mapping[Problem, Wording]

    def reportable(self, usage: Usage) -> Usage:
        """Fold away the counts that this API has no field for."""
        return usage

    def wording(self, error: Error) -> Wording:
        usual = self.wordings[error.problem]
        return Wording(error.status or usual.status, usual.code, error.message or usual.message)

    def error_headers(self, error: Error) -> dict[str, str]:
        return {} if error.retry_after is None else {"retry-after": str(math.ceil(error.retry_after))}

    def error_event(self, error: Error) -> bytes:
        return sse(self.error_body(error))

    @abstractmethod
    def error_body(self, error: Error) -> Json: ...

    @abstractmethod
    def whole(self, answer: Answer) -> Json: ...

    @abstractmethod
    def stream(self, answer: Answer) -> Stream: ...
