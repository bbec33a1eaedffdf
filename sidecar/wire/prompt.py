"""A request as a provider's prompt cache sees it. Each API's package fills in a `PromptFormat`."""

from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from sidecar.catalog.target import Target
from sidecar.wire.arrays import Items
from sidecar.wire.members import Fields, Outline, split
from sidecar.wire.prompt_content import Content, Section
from sidecar.wire.values import UNREADABLE, decode, raw

Path = tuple[str | int, ...]

_split = msgspec.json.Decoder(list[Raw]).decode
_NULL = Raw(b"null")


class Run(Struct, gc=False):
    """Blocks that follow one another in a request: items of the list at `path`, or the one value there."""

    path: Path
    items: Items | list[Raw]  # the whole list
    span: range  # the items that belong to the run
    listed: bool = True

    def block(self, offset: int) -> Raw:
        return self.items[self.span[offset]]

    def blocks(self) -> list[Raw]:
        return [self.items[index] for index in self.span]

    def place(self, offset: int) -> str:
        path = (*self.path, self.span.start + offset) if self.listed else self.path
        return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)[1:]

    def take(self, count: int) -> "Run":
        """Remove the first blocks of a list, and return them."""
        start = self.span.start
        self.span = range(start + count, self.span.stop)
        return Run(self.path, self.items, range(start, start + count))


class SplitPrompt(Struct, gc=False):
    """The blocks of a request, in the order of the provider's prefix."""

    tools: list[Run]
    system: list[Run]
    messages: Run

    def __len__(self) -> int:
        return sum([len(run.span) for run in self.all_runs()])

    def all_runs(self) -> tuple[Run, ...]:
        return (*self.tools, *self.system, self.messages)

    def runs(self, section: Section) -> list[Run]:
        return (self.tools, self.system, [self.messages])[section]

    def blocks(self, section: Section) -> list[Raw]:
        return [block for run in self.runs(section) for block in run.blocks()]

    def block(self, section: Section, index: int) -> Raw:
        run, offset = self._find(section, index)
        return run.block(offset)

    def place(self, section: Section, index: int) -> str:
        """Return the path of a section's block or, past the last, of the gap that a block has left."""
        if not self.runs(section):
            return section.name.lower()
        run, offset = self._find(section, index)
        return run.place(offset)

    def _find(self, section: Section, index: int) -> tuple[Run, int]:
        *earlier, last = self.runs(section)
        for run in earlier:
            if index < len(run.span):
                return run, index
            index -= len(run.span)
        return last, index


class CacheRules(Struct, frozen=True, kw_only=True):
    """How one model on one channel caches."""

    minimum: float = 1024  # tokens
    lifetime: float = 300  # seconds, unless the request asks for another
    marks: Literal["unused", "needed", "maybe_needed"] = "unused"  # maybe: others serve this API too
    takes_marks: bool = False
    takes_key: bool = False


class CacheOptions(Struct, frozen=True, kw_only=True):
    """What the top level of a request says about caching."""

    lifetime: float | None = None
    explicit: bool = False  # only what the request names is cached
    marks_end: bool = False  # asks for a mark after its last block
    prunes: bool = False  # lets the provider drop parts of the history


NO_OPTIONS = CacheOptions()


class PromptFormat(ABC):
    """`rules` is asked of the provider's API; everything else of the client's. No method raises."""

    parameters: tuple[tuple[str, ...], ...] = ()  # those that are part of the cached prefix
    option_fields: tuple[str, ...] = ()  # those that `options` reads
    key_field: str | None = None  # names the cache that a call should reach
    stores_answers: bool = False  # so that a later request can follow one by its id

    @abstractmethod
    def split(self, fields: Fields) -> SplitPrompt: ...

    @abstractmethod
    def message(self, message: dict[str, Any]) -> Content: ...

    @abstractmethod
    def rules(self, target: Target) -> CacheRules: ...

    def options(self, fields: Fields) -> CacheOptions:
        return NO_OPTIONS

    def follows(self, fields: Fields) -> str | None:
        """Return the id of the stored answer that stands for the history, which is then not sent."""
        return None

    def marked(self, block: Any, section: Section) -> list[Any] | None:
        """Return what replaces a block so that a mark follows it; None if it cannot take one."""
        return None


def run_at(fields: Fields, name: str, parent: Path = ()) -> Run:
    """Return the blocks of a member of the object at `parent`."""
    path = (*parent, name)
    items = (isinstance(fields, Outline) and fields.arrays.get(name)) or items_of(fields.get(name))
    return lone_run(path, fields[name]) if items is None else Run(path, items, range(len(items)))


def runs_of(fields: Fields, name: str) -> list[Run]:
    return [run_at(fields, name)] if name in fields else []


def lone_run(path: Path, value: Raw) -> Run:
    return Run(path, [value], range(1), listed=False)


def items_of(value: Raw | None) -> list[Raw] | None:
    """Return None for a value that is no list."""
    if value is None:
        return []
    try:
        return _split(value)
    except msgspec.ValidationError:
        return [] if value == _NULL else None
    except UNREADABLE:  # providers accept more than msgspec does: see `values.decode`
        with suppress(RecursionError):
            if isinstance(items := decode(value), list):
                return [raw(item) for item in items]
        return None


def members(value: Raw | None) -> dict[str, Raw]:
    """Return the members of an object, and none for anything else."""
    return {} if value is None else split(bytes(value))


def raw_at(fields: Fields, path: tuple[str, ...]) -> Raw | None:
    for name in path[:-1]:
        fields = members(fields.get(name))
    return fields.get(path[-1])
