"""The canonical form of a request. Every request codec reads or writes this, and no other API."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Literal, final

from msgspec import Raw, Struct

from sidecar.wire.efforts import BUDGETS
from sidecar.wire.translation.seals import Seal
from sidecar.wire.values import Json

Role = Literal["system", "user", "assistant"]

MAX_CACHE_MARKS = 4
SAMPLING = ("temperature", "top_p", "top_k", "seed", "presence_penalty", "frequency_penalty")
NO_PARAMETERS = Raw(b'{"type":"object","properties":{}}')


class CacheMark(Struct, frozen=True):
    """The end of a prefix that the client wants cached."""

    ttl: str | None = None


class Cacheable(Struct, kw_only=True, gc=False):
    cache: CacheMark | None = None


@final
class Text(Cacheable):
    text: str


@final
class Media(Cacheable):
    """An image, a document, a sound or a film: either `data`, in base64, or a `url` that we never open."""

    where: str  # its place in the client's request, for refusals
    media_type: str
    data: str = ""
    url: str = ""
    filename: str = ""
    detail: str | None = None

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")

    @property
    def address(self) -> str:
        return self.url or f"data:{self.media_type};base64,{self.data}"


@final
class Call(Cacheable):
    id: str  # empty where the client's API has none
    name: str
    arguments: Raw  # a JSON object, on one line
    namespace: str | None = None


@final
class Result(Cacheable):
    call_id: str
    parts: list[Text | Media]
    verbatim: Raw | None = None  # in place of `parts`: a JSON string, as the client wrote it
    name: str = ""
    is_error: bool = False

    @property
    def text(self) -> str | Raw:
        """Results are most of an agent's prompt, and most of them are never decoded."""
        return self.verbatim or joined_text(self.parts)

    @property
    def media(self) -> list[Media]:
        return [part for part in self.parts if type(part) is Media]


Part = Text | Media | Call | Result | Seal
"""Thinking appears only as a `Seal`: its text is of no use to any model but the one that wrote it."""


class Message(Struct, gc=False):
    role: Role
    parts: list[Part]


class ToolKind(Enum):
    """How the client expects to be told of a call. Every kind reaches the target as a function."""

    FUNCTION = auto()
    FREEFORM = auto()  # its input is text, not JSON
    SEARCH = auto()  # the client's own search for further tools
    LEGACY = auto()  # one of Chat's `functions`


class Tool(Cacheable):
    name: str
    description: str = ""
    schema: Raw = NO_PARAMETERS
    strict: bool = False
    namespace: str | None = None
    kind: ToolKind = ToolKind.FUNCTION


class ToolChoice(Struct, frozen=True):
    mode: Literal["auto", "none", "required"] = "auto"
    name: str | None = None  # the one tool that is required
    namespace: str | None = None


class JsonOutput(Struct):
    schema: Raw | None = None  # None: any JSON object
    name: str = "response"
    strict: bool = True


class Reasoning(Struct):
    effort: str  # one of the catalog's `EFFORTS`
    budget: int | None = None  # tokens, where the client named a number
    shown: bool = True

    @property
    def is_on(self) -> bool:
        return self.effort != "none"

    @property
    def tokens(self) -> int:
        return self.budget or BUDGETS[self.effort]


class Prompt(Cacheable, kw_only=True):
    """Its own `cache` is a mark that follows the end of the conversation."""

    system: list[Text] = []
    messages: list[Message] = []
    tools: list[Tool] = []
    tool_choice: ToolChoice = ToolChoice()
    parallel_calls: bool = True
    output: JsonOutput | None = None
    reasoning: Reasoning | None = None  # None: the model's default
    max_tokens: int | None = None
    stop: list[str] = []
    sampling: dict[str, float] = {}  # by the names in `SAMPLING`
    verbosity: str | None = None
    caches_unasked: bool = True  # the client's API needs no marks, so the client counts on caching
    cache_key: str | None = None
    stream: bool = False
    wants_usage: bool = True
    dropped: set[str] = set()

    def add(self, role: Role, parts: Sequence[Part]) -> None:
        """Append to the conversation. Leading system messages are the system prompt."""
        if role == "system" and not self.messages and all(type(part) is Text for part in parts):
            self.system += (part for part in parts if type(part) is Text)
        else:
            append_turn(self.messages, role, parts)

    def cacheables(self) -> list[Cacheable]:
        """Return all that can bear a cache mark, in the order of the cached prefix."""
        said = [part for message in self.messages for part in message.parts if type(part) is not Seal]
        return [*self.tools, *self.system, *said]

    def take_sampling(self, names: dict[str, str]) -> Json:
        """Return the settings that `names` has the target's word for. The others count as dropped."""
        self.dropped.update(self.sampling.keys() - names.keys())
        return {names[name]: value for name, value in self.sampling.items() if name in names}

    def relax_tools(self, is_enforceable: Callable[[Tool], object]) -> None:
        """Leave strict only the tools whose schemas the target can enforce."""
        for tool in self.tools:
            if tool.strict and not is_enforceable(tool):
                tool.strict = False
                self.dropped.add("tools.strict")


def append_turn(messages: list[Message], role: Role, parts: Sequence[Part]) -> None:
    """Append `parts`, to the last message if it has the same role."""
    if messages and messages[-1].role == role:
        messages[-1].parts += parts
    else:
        messages.append(Message(role, [*parts]))


def joined_text(parts: Sequence[Part]) -> str:
    return "\n\n".join([part.text for part in parts if type(part) is Text])


def present(**fields: object) -> Json:
    """Return the fields that have a value."""
    return {name: value for name, value in fields.items() if value is not None}
