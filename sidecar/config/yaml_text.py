"""YAML, as data and as places in the text."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from yaml import CSafeLoader, MappingNode, MarkedYAMLError, Node, YAMLError
from yaml.composer import Composer
from yaml.reader import ReaderError

from sidecar.config.errors import ConfigError, KeyPath
from sidecar.config.secrets import redact

_NO_BREAK_SPACE = "\xa0".encode()  # what text copied from a web page has for a space


class _Loader(Composer, CSafeLoader):
    """libyaml parses, but Python builds the tree: libyaml's own recursion has no limit."""

    def __init__(self, content: bytes) -> None:
        CSafeLoader.__init__(self, content.replace(_NO_BREAK_SPACE, b" "))
        Composer.__init__(self)

    def compose_mapping_node(self, anchor: Any) -> MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                raise MarkedYAMLError(
                    problem=f'found duplicate key "{key.value}"', problem_mark=key.start_mark
                )
            seen.add(key.value)
        return node

    def flatten_mapping(self, node: MappingNode) -> None:
        super().flatten_mapping(node)
        last = {key.value: (key, value) for key, value in node.value}  # or nested merges would multiply
        node.value = list(last.values())


# Scalars stay as typed, for the schema to convert: the model `4.10` is not the number 4.1.
for _tag in ("bool", "int", "float", "timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def parse_data(content: bytes, path: Path) -> Any:
    with _explained(content, path):
        return _Loader(content).get_single_data()


def parse_nodes(content: bytes) -> Node | None:
    """For content that `parse_data` has accepted."""
    return _Loader(content).get_single_node()


def line_numbers(content: bytes, paths: list[KeyPath]) -> list[int | None]:
    """For each path, the line of the deepest part that is in the file."""
    root: Any = parse_nodes(content)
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
def _explained(content: bytes, path: Path) -> Iterator[None]:
    """The library's own messages quote the line, which could hold a key."""
    try:
        yield
    except MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        text = b"".join(content.splitlines()[line : line + 1])
        problem = ", ".join(filter(None, (error.context, error.problem)))
        if text.lstrip(b" ").startswith(b"\t"):
            problem = "found a tab; indent with spaces"
        raise ConfigError(redact(f"{path}:{line + 1}: not valid YAML: {problem}")) from None
    except ReaderError as error:
        raise ConfigError(f"{path}: not UTF-8 text ({error.reason}, at byte {error.position})") from None
    except (YAMLError, RecursionError, TypeError, ValueError):
        raise ConfigError(f"{path}: not valid YAML: it is not a plain tree of settings") from None
