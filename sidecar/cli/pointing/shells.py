"""Variables in the syntax of a shell. A value stays text, whatever it holds."""

import json
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Reference:
    """The value of another variable, which must not be printed."""

    name: str


@dataclass(frozen=True)
class Shell:
    assignment: str
    reference: str
    quote: Callable[[str], str]


def _quote_for_fish(text: str) -> str:
    return "'" + re.sub(r"[\\']", r"\\\g<0>", text) + "'"


def _quote_for_powershell(text: str) -> str:
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", text) + "'"  # typographic quotes end a string too


POSIX = Shell("export {}={}", '"${}"', shlex.quote)
FISH = Shell("set -gx {} {}", '"${}"', _quote_for_fish)
POWERSHELL = Shell("$env:{} = {}", "$env:{}", _quote_for_powershell)
SHELLS = {"sh": POSIX, "bash": POSIX, "zsh": POSIX, "fish": FISH, "powershell": POWERSHELL}


def as_script(variables: Mapping[str, str | Reference], shell: Shell) -> str:
    def word(value: str | Reference) -> str:
        return shell.reference.format(value.name) if isinstance(value, Reference) else shell.quote(value)

    return "\n".join(shell.assignment.format(name, word(value)) for name, value in variables.items())


def as_json(variables: Mapping[str, str | Reference]) -> str:
    return json.dumps(variables, indent=2, default=lambda reference: f"${{{reference.name}}}")
