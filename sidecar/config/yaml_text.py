"""YAML, read as data or as a document that keeps its comments."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from sidecar.config.errors import ConfigError, KeyPath
from sidecar.config.secrets import redact


class _TextConstructor(SafeConstructor):
    """Leaves scalars as typed, for the schema to convert: the model `4.10` is not the number 4.1."""


for _tag in ("bool", "int", "float", "timestamp"):
    _TextConstructor.add_constructor(f"tag:yaml.org,2002:{_tag}", SafeConstructor.construct_scalar)


def parse_data(content: bytes, path: Path) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _TextConstructor
    with explained_syntax(path):
        return yaml.load(content)


def line_numbers(content: bytes, paths: list[KeyPath]) -> list[int | None]:
    """For each path, the line of the deepest part that is in the file."""
    root = YAML(typ="safe", pure=True).compose(content)
    lines: list[int | None] = []
    for path in paths:
        node, line = root, None
        with suppress(LookupError, TypeError, ValueError, AttributeError):
            for part in path:
                if isinstance(part, int):
                    marked = node = node.value[part]
                else:
                    marked, node = {str(k.value).lower(): (k, v) for k, v in node.value}[part.lower()]
                line = marked.start_mark.line + 1
        lines.append(line)
    return lines


@contextmanager
def explained_syntax(path: Path) -> Iterator[None]:
    """The library's own messages quote the line, which could hold a key."""
    try:
        yield
    except MarkedYAMLError as error:
        problem = str(error.problem).replace("found character '\\t' that cannot start any token", "a tab")
        if isinstance(error, DuplicateKeyError):
            problem = problem.partition(" with value")[0]
        elif problem == "a tab":
            problem = "found a tab; indent with spaces"
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ConfigError(redact(f"{path}{line}: not valid YAML: {problem}")) from None
    except ReaderError as error:
        raise ConfigError(f"{path}: not UTF-8 text ({error.reason}, at byte {error.position})") from None
    except (YAMLError, RecursionError, TypeError, ValueError, AssertionError):
        raise ConfigError(f"{path}: not valid YAML: it is not a plain tree of settings") from None
