"""The top level of a JSON object: splitting it, and changing some members while other bytes stay."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from sidecar.wire.arrays import Items, expect, value_size
from sidecar.wire.values import UNREADABLE, decode, decode_object, obj, raw

Fields = Mapping[str, Raw]
Changes = dict[str, Raw | None]  # None removes a member

MANY_VALUES = 1_000_000
MANY_MEMBERS = 64
LARGE_BODY = 64 * 1024  # bytes: a smaller one is parsed sooner than it is walked

HISTORIES = ("messages", "input", "contents")
UNSETTLED = 3  # cache marks move through a history's last items

_split = msgspec.json.Decoder(dict[str, Raw]).decode
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*+\{")
_NAME = re.compile(rb'\s*+("(?:[^"\\\0-\x1f]++|\\["\\/bfnrt]|\\u[\dA-Fa-f]{4})*+")\s*+:\s*+')
_OBJECTS = re.compile(rb"\[\s*+\{")
_END = re.compile(rb"\s*+\Z")
_DELIMITER = re.compile(rb"\s*+([,}])")


class _Member(NamedTuple):
    name: str
    start: int  # just past the `{` or `,` before it
    value_start: int
    value_end: int
    end: int  # at the `,` or `}` after it


class Outline(dict[str, Raw]):
    """The members of a large object, whose arrays of objects are split too."""

    __slots__ = ("arrays",)

    arrays: dict[str, Items]


def split(body: bytes) -> dict[str, Raw]:
    """Return the members as slices of `body`; none if it is no JSON object."""
    if _has_too_many_values(body):
        return {}
    if len(body) >= LARGE_BODY:
        with suppress(*UNREADABLE):
            return _outline(body)
    try:
        return _split(body)
    except UNREADABLE:
        pass
    try:  # providers accept more than msgspec does: see `values.decode`
        view = memoryview(body)
        members = _members(body, _stepping_over(body, {}))
        return {member.name: Raw(view[member.value_start : member.value_end]) for member in members}
    except UNREADABLE:
        return {}


def splice(body: bytes, fields: Fields, changes: Mapping[str, Raw | None]) -> bytes:
    """Apply `changes` to an object that `split` into `fields`, and has at least one. New members go last."""
    view = memoryview(body)
    parts: list[bytes | memoryview | Raw] = []
    start, stop = body.index(b"{") + 1, body.rindex(b"}")
    if fields.keys().isdisjoint(changes):
        parts += (b",", view[start:stop])
    else:
        for member in _members(body, _stepping_over(body, fields)):
            parts += _changed(view, member, changes)
    for name, value in changes.items():
        if value is not None and name not in fields:
            parts += (b",", raw(name), b":", value)
    return b"".join((view[:start], *parts[1:], view[stop:]))


def lookup(fields: Fields, *paths: tuple[str, ...]) -> Any:
    """Return the value at the first of these paths that has one."""
    for path in paths:
        if path[0] in fields:
            value = decode(fields[path[0]])
            for name in path[1:]:
                value = obj(value).get(name)
            if value is not None:
                return value
    return None


def settings(**values: object) -> Changes:
    """Return the changes that set these members, but for those given as None."""
    return {name: raw(value) for name, value in values.items() if value is not None}


def nested(fields: Fields, parent: str, /, **values: object) -> Changes:
    """The same as `settings`, for the members of the object `parent`."""
    given = {name: value for name, value in values.items() if value is not None}
    return {parent: raw(decode_object(fields.get(parent)) | given)} if given else {}


def _has_too_many_values(body: bytes) -> bool:
    """A value takes far more memory parsed than written, and no prompt is made of millions of tiny ones."""
    return len(body) > 2 * MANY_VALUES and body.count(b",") > MANY_VALUES + len(body) // 32


def _changed(
    view: memoryview, member: _Member, changes: Mapping[str, Raw | None]
) -> tuple[bytes | memoryview | Raw, ...]:
    name, start, value_start, value_end, end = member
    if name not in changes:
        return b",", view[start:end]
    value = changes[name]
    return () if value is None else (b",", view[start:value_start], value, view[value_end:end])


def _outline(body: bytes) -> Outline:
    """Raises for an unusual object too."""
    view, outline = memoryview(body), Outline()
    outline.arrays = {}

    def value_end(name: str, start: int) -> int:
        if not _OBJECTS.match(body, start):
            return start + value_size(view[start:])
        items = outline.arrays[name] = Items(view[start:], unsettled=UNSETTLED * (name in HISTORIES))
        return start + items.size

    for name, _, start, end, _ in _members(body, value_end):
        if name in outline or len(outline) == MANY_MEMBERS:
            raise ValueError("a repeated member, or too many")
        outline[name] = Raw(view[start:end])
    return outline


def _stepping_over(body: bytes, known: Fields) -> Callable[[str, int], int]:
    """Return a `value_end` that parses only the values that are not `known`."""
    text = ""

    def value_end(name: str, start: int) -> int:
        nonlocal text
        value = known.get(name, b"")
        if value and body.startswith(value, start) and _DELIMITER.match(body, start + len(value)):
            return start + len(value)
        text = text or body.decode("latin-1")  # one character a byte, so offsets agree
        return json.JSONDecoder().raw_decode(text, start)[1]

    return value_end


def _members(body: bytes, value_end: Callable[[str, int], int]) -> Iterator[_Member]:
    """Walk the object. `value_end` is given each member's name, and where its value starts."""
    delimiter = expect(_OPENING, body, 0)
    while not delimiter[0].endswith(b"}"):
        key = expect(_NAME, body, delimiter.end())
        name = decode(key[1])
        end = value_end(name, key.end())
        delimiter = expect(_DELIMITER, body, end)
        yield _Member(name, key.start(), key.end(), end, delimiter.start(1))
    expect(_END, body, delimiter.end())
