"""The steps of a script: what the fake provider does with one request. Times are seconds."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from sidecar.core.usage import Usage

GREETING = "Hello from the fake provider."
SIGNATURE = "c2lnbmVkIGJ5IHRoZSBmYWtlIHByb3ZpZGVy"


class Point(Enum):
    """A place in an answer. One that is not streamed has no preamble, and its body is the output."""

    BEFORE_HEADERS = auto()
    AFTER_PREAMBLE = auto()
    MID_OUTPUT = auto()
    AFTER_OUTPUT = auto()  # all the content is out, but not the events that close it


class Problem(Enum):
    """An error that each API has its own status and words for."""

    RATE_LIMIT = auto()
    SERVER = auto()
    OVERLOADED = auto()
    QUOTA = auto()
    OVERFLOW = auto()
    BAD_KEY = auto()
    BAD_REQUEST = auto()


class Break(Enum):
    RESET = auto()
    END = auto()  # HTTP ends cleanly, but the answer is not whole
    ERROR = auto()  # the API's error event, inside the 200
    HANG = auto()  # until the caller leaves


@dataclass(frozen=True)
class Fault:
    kind: Break
    at: Point = Point.MID_OUTPUT
    problem: Problem = Problem.OVERLOADED  # what a `Break.ERROR` says


class Hold:
    """Stops any number of answers at one point, until it is released."""

    def __init__(self, at: Point = Point.BEFORE_HEADERS) -> None:
        self.at = at
        self.reached = asyncio.Event()
        self._released = asyncio.Event()

    def release(self) -> None:
        self._released.set()

    async def wait(self) -> None:
        self.reached.set()
        await self._released.wait()


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Mapping[str, Any] | str = field(default_factory=dict)  # a string: a Responses custom tool
    id: str | None = None  # None: a fresh one


@dataclass(frozen=True, kw_only=True)
class Step:
    headers: Mapping[str, str] = field(default_factory=dict)
    delay: float = 0  # before the headers
    hold: Hold | None = None


@dataclass(frozen=True)
class Reply(Step):
    """A 200 in the API that the request used."""

    text: str | None = None  # None: a greeting, unless there are tool calls
    tool_calls: Sequence[ToolCall] = ()
    thinking: str = ""
    signature: str = SIGNATURE
    usage: Usage | None = None  # None: from the provider's `usage_for`, else a token for four bytes
    events: int = 4  # how many pieces the text, the thinking and each call's arguments come in
    pace: float = 0  # between output events
    silence: float = 0  # between the preamble and the output
    ping_every: float | None = None  # during any wait, once the headers are out
    fault: Fault | None = None

    @property
    def said(self) -> str:
        if self.text is None:
            return "" if self.tool_calls else GREETING
        return self.text


@dataclass(frozen=True)
class Error(Step):
    """An HTTP error in the shape of the API that the request used."""

    problem: Problem = Problem.SERVER
    status: int | None = None  # None: the one that the API gives to this problem
    retry_after: float | None = None  # told in the API's own way
    message: str | None = None


@dataclass(frozen=True)
class Raw(Step):
    """These bytes, a write for each chunk, whatever was asked."""

    chunks: Sequence[bytes] = ()
    content_type: str = "text/event-stream"
    status: int = 200
    pace: float = 0
    then: Break = Break.END  # RESET and HANG leave the body unfinished


ERRORS_THAT_PASS: tuple[Step, ...] = (
    Error(Problem.SERVER),
    Error(Problem.OVERLOADED),
    Error(Problem.RATE_LIMIT),
    *(Error(status=status) for status in (408, 409, 502, 503, 504)),
)
FAULTS_BEFORE_OUTPUT: tuple[Step, ...] = (
    *ERRORS_THAT_PASS,
    *(Reply(fault=Fault(kind, Point.BEFORE_HEADERS)) for kind in (Break.RESET, Break.END)),
    *(Reply(fault=Fault(kind, Point.AFTER_PREAMBLE)) for kind in (Break.RESET, Break.END, Break.ERROR)),
)
FAULTS_MID_STREAM: tuple[Step, ...] = tuple(
    Reply(fault=Fault(kind, Point.MID_OUTPUT)) for kind in (Break.RESET, Break.END, Break.ERROR)
)
HANGS: tuple[Step, ...] = tuple(Reply(fault=Fault(Break.HANG, point)) for point in Point)
"""Kept apart from the other faults, because only a timeout ends them."""
