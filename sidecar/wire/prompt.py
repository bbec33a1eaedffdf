"""A request as a provider's prompt cache sees it. Each API's package fills in a `PromptFormat`."""

from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from sidecar.catalog.target import Target
from sidecar.wire.members import Fields, split
from sidecar.wire.prompt_content import Content, Section
from sidecar.wire.values import UNREADABLE, decode, raw

Path = tuple[str | int, ...]

_split = msgspec.json.Decoder(list[Raw]).decode


class Run(Struct, gc=False):
    """Blocks that follow one another in a request: items of the list at `path`, or the one value there."""

    path: Path
    blocks: list[Raw]
    start: int | None = 0  # the index of the first; None where there is no list

    def place(self, offset: int) -> str:
        path = self.path if self.start is None else (*self.path, self.start + offset)
        return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)[1:]

    def take(self, count: int) -> "Run":
        """Remove the first blocks of a list, and return them."""
        taken = Run(self.path, self.blocks[:count], self.start)
        del self.blocks[:count]
        self.start = (self.start or 0) + count
        return taken


class SplitPrompt(Struct, gc=False):
    """The blocks of a request, in the order of the provider's prefix."""

    tools: list[Run]
    system: list[Run]
    messages: Run

    def runs(self, section: Section) -> list[Run]:
        return (self.tools, self.system, [self.messages])[section]

    def blocks(self, section: Section) -> list[Raw]:
        runs = self.runs(section)
        return runs[0].blocks if len(runs) == 1 else [block for run in runs for block in run.blocks]

    def place(self, section: Section, index: int) -> str:
        """Return the path of a section's block or, past the last, of the gap that a block has left."""
        *earlier, last = self.runs(section) or [Run((section.name.lower(),), [], None)]
        for run in earlier:
            if index < len(run.blocks):
                return run.place(index)
            index -= len(run.blocks)
        return last.place(index)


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


def run_at(path: Path, value: Raw | None) -> Run:
    if value is None:
        return Run(path, [])
    try:
        return Run(path, _split(value))
    except msgspec.ValidationError:
        return Run(path, []) if bytes(value) == b"null" else Run(path, [value], None)
    except UNREADABLE:
        return _unusual_run(path, value)


def _unusual_run(path: Path, value: Raw) -> Run:
    """Providers accept more than msgspec does: see `values.decode`."""
    with suppress(RecursionError):
        if isinstance(items := decode(value), list):
            return Run(path, [raw(item) for item in items])
    return Run(path, [value], None)


def runs_of(fields: Fields, name: str) -> list[Run]:
    return [run_at((name,), fields[name])] if name in fields else []


def members(value: Raw | None) -> dict[str, Raw]:
    """Return the members of an object, and none for anything else."""
    return {} if value is None else split(bytes(value))


def raw_at(fields: Fields, path: tuple[str, ...]) -> Raw | None:
    for name in path[:-1]:
        fields = members(fields.get(name))
    return fields.get(path[-1])
