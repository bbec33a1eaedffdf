"""Changing a YAML file by rewriting only the lines of what changed, so that comments and layout survive."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from yaml import MappingNode, Node, SafeDumper, dump

from sidecar.config.errors import ConfigError
from sidecar.config.tree import Data
from sidecar.config.yaml_text import parse_data, parse_nodes

_BOM = "\ufeff"
_COMMENT = re.compile(r"""(?<!\w)"(?:\\.|[^"\\])*"|(?<!\w)'[^']*'|(?<!\S)(#.*)""")


class _Dumper(SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow)  # a list is indented under its key


class _Splice(NamedTuple):
    start: int
    end: int
    lines: list[str]


def rewritten(content: bytes, data: Data, path: Path) -> bytes:
    """Return `content`, changed so that it holds `data`."""
    try:
        text = content.decode()
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: only a file in UTF-8 can be edited") from None
    lines = text.removeprefix(_BOM).replace("\r\n", "\n").split("\n")
    if not lines[-1]:
        lines.pop()
    root = parse_nodes(content)
    for start, end, replacement in reversed(
        list(_document_splices(lines, root, parse_data(content, path), data))
    ):
        lines[start:end] = replacement
    newline = "\r\n" if "\r\n" in text else "\n"
    result = (_BOM * text.startswith(_BOM) + "".join(line + newline for line in lines)).encode()
    with suppress(ConfigError):
        if is_same(parse_data(result, path), data):
            return result
    raise ConfigError(f"{path}: this change would affect others, through an anchor perhaps: make it by hand")


def is_same(first: Any, second: Any) -> bool:
    """Would they be read back as the same settings?"""
    return bool(_pruned(_typed(first)) == _pruned(_typed(second)))


def _document_splices(lines: list[str], root: Node | None, old: Any, new: Data) -> Iterator[_Splice]:
    if root is not None and _is_block(root):
        yield from _splices(lines, root, old, new)
    elif root is None or (not root.value and old is None):
        yield _Splice(len(lines), len(lines), _block(new, 0))
    elif old != new:
        start, end = root.start_mark.line, root.end_mark.line + 1
        yield _Splice(start, end, _with_comments(_block(new, 0), lines[start:end], 0))


def _splices(lines: list[str], mapping: Node, old: Data, new: Data) -> Iterator[_Splice]:
    indent = mapping.value[0][0].start_mark.column
    end = 0
    for key, value in mapping.value:
        name, start = key.value, key.start_mark.line
        end = _end_of_entry(lines, start, indent)
        if name not in old or (name in new and new[name] == old[name]):
            continue
        if name not in new:
            yield _Splice(start, end, [])
        elif _is_block(value) and value.start_mark.line >= start and isinstance(new[name], dict):
            yield from _splices(lines, value, old[name], new[name])
        else:
            yield _Splice(
                start, end, _with_comments(_block({name: new[name]}, indent), lines[start:end], indent)
            )
    written = {key.value for key, _ in mapping.value}
    added = {name: value for name, value in new.items() if name not in written and value != old.get(name)}
    yield _Splice(end, end, _block(added, indent))


def _is_block(node: Node) -> bool:
    return isinstance(node, MappingNode) and not node.flow_style


def _end_of_entry(lines: list[str], start: int, indent: int) -> int:
    """Comments and blank lines after an entry's last setting belong to what follows."""
    end = start + 1
    for number in range(start + 1, len(lines)):
        content = lines[number].lstrip()
        if not content or content.startswith("#"):
            continue
        depth = len(lines[number]) - len(content)
        if depth < indent or (depth == indent and not content.startswith(("- ", "]", "}"))):
            break
        end = number + 1
    return end


def _block(data: Data, indent: int) -> list[str]:
    text = dump(_typed(data), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=4096)
    return textwrap.indent(text, " " * indent).splitlines() if data else []


def _with_comments(new: list[str], old: list[str], indent: int) -> list[str]:
    """The first line keeps its comment; those of the other lines move above it."""
    first, *others = ([found for found in _COMMENT.findall(line) if found] for line in old)
    above = [" " * indent + comment for comments in others for comment in comments]
    return [*above, "  ".join([*new[:1], *first]), *new[1:]]


def _typed(value: Any) -> Any:
    """Scalars are read as text. Those that were numbers or booleans are written without quotes again."""
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if isinstance(value, str):
        for kind in (int, float):
            with suppress(ValueError):
                if str(kind(value)) == value and value[-1].isdigit():
                    return kind(value)
        return {"true": True, "false": False}.get(value, value)
    return value


def _pruned(value: Any) -> Any:
    """An empty section is the same as none."""
    if not isinstance(value, dict):
        return value
    return {key: kept for key, item in value.items() if (kept := _pruned(item)) is not None} or None
