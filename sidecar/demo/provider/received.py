"""A request as the fake provider got it, and what became of it."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import msgspec
from multidict import CIMultiDictProxy

from sidecar.core.api import Api, Operation
from sidecar.core.usage import Usage

ENDINGS = {
    "/chat/completions": (Api.OPENAI_CHAT, Operation.GENERATE),
    "/embeddings": (Api.OPENAI_CHAT, Operation.EMBED),
    "/responses": (Api.OPENAI_RESPONSES, Operation.GENERATE),
    "/responses/input_tokens": (Api.OPENAI_RESPONSES, Operation.COUNT_TOKENS),
    "/messages": (Api.ANTHROPIC, Operation.GENERATE),
    ":rawPredict": (Api.ANTHROPIC, Operation.GENERATE),
    ":streamRawPredict": (Api.ANTHROPIC, Operation.GENERATE),
    "/messages/count_tokens": (Api.ANTHROPIC, Operation.COUNT_TOKENS),
    ":generateContent": (Api.GEMINI, Operation.GENERATE),
    ":streamGenerateContent": (Api.GEMINI, Operation.GENERATE),
    ":embedContent": (Api.GEMINI, Operation.EMBED),
    ":batchEmbedContents": (Api.GEMINI, Operation.EMBED),
    ":countTokens": (Api.GEMINI, Operation.COUNT_TOKENS),
    "/converse": (Api.BEDROCK, Operation.GENERATE),
    "/converse-stream": (Api.BEDROCK, Operation.GENERATE),
    "/count-tokens": (Api.BEDROCK, Operation.COUNT_TOKENS),
}
STREAMING_ENDINGS = (":streamGenerateContent", ":streamRawPredict", "/converse-stream")
MODEL_IN_PATH = re.compile(r"/models/([^/]+):\w+$|/model/(.+)/[\w-]+$")
KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")


class StreamOptions(msgspec.Struct):
    include_usage: bool = False


class Asked(msgspec.Struct):
    """The few fields that shape an answer; reading these alone keeps big requests cheap."""

    model: str = ""
    stream: bool | None = None
    stream_options: StreamOptions | None = None


@dataclass(kw_only=True)
class Received:
    number: int  # from 1
    at: float  # on the monotonic clock
    method: str
    path: str  # percent-encoded, as it came
    query: str  # likewise, without the `?`
    headers: CIMultiDictProxy[str]
    body: bytes  # decompressed
    reported: Usage | None = None  # the usage that has been sent so far

    def __post_init__(self) -> None:
        known = (kind for ending, kind in ENDINGS.items() if self.path.endswith(ending))
        other = Api.OPENAI_CHAT, Operation.OTHER
        self.api, self.operation = next(known, other) if self.method == "POST" else other

    @cached_property
    def json(self) -> Any:
        return msgspec.json.decode(self.body)

    @cached_property
    def asked(self) -> Asked | None:
        """None if the body is not one that a provider would accept."""
        try:
            return msgspec.json.decode(self.body, type=Asked)
        except (ValueError, RecursionError):
            return None

    @property
    def model(self) -> str:
        if named := MODEL_IN_PATH.search(self.path):
            return unquote(named[1] or named[2])
        return self.asked.model if self.asked else ""

    @property
    def stream(self) -> bool:
        return self.path.endswith(STREAMING_ENDINGS) or bool(self.asked and self.asked.stream)

    @property
    def include_usage(self) -> bool:
        return bool(self.asked and self.asked.stream_options and self.asked.stream_options.include_usage)

    @property
    def key(self) -> str | None:
        keys = (self.headers[name] for name in KEY_HEADERS if name in self.headers)
        return next((key.removeprefix("Bearer ") for key in keys), None)
