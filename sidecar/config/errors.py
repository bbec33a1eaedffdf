"""The one error that a user's files can cause, and what its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple

MAX_NAME = 256  # longer than any real name, and short enough to compare quickly

KeyPath = tuple[str | int, ...]


class ConfigError(Exception):
    """`str()` is the whole message. It never holds a key."""


class Problem(NamedTuple):
    """What is wrong at one place in a config."""

    path: KeyPath
    message: str

    def __str__(self) -> str:
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.path)
        return f"{place[1:]}: {self.message}" if place else self.message


class InvalidConfig(ConfigError):
    """Problems whose file is not known yet."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


def nearest(name: str, known: Iterable[str], count: int = 1) -> list[str]:
    """Return up to `count` names that are very near, else one that is fairly near, if there is one."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    word = name[:MAX_NAME].casefold()
    found = get_close_matches(word, by_folded, count, cutoff=0.75) or get_close_matches(word, by_folded, 1)
    return [by_folded[match] for match in found]


def did_you_mean(name: str, known: Iterable[str], count: int = 1) -> str:
    """Return a clause that names the nearest of `known`, or nothing if none is near."""
    names = " or ".join(map(repr, nearest(name, known, count)))
    return f"; did you mean {names}?" if names else ""
