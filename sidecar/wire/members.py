"""The top level of a JSON object: splitting it, and changing some members while other bytes stay."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from sidecar.wire.values import UNREADABLE, decode, decode_object, obj, raw

Fields = Mapping[str, Raw]
Changes = dict[str, Raw | None]  # None removes a member

MANY_VALUES = 1_000_000

_split = msgspec.json.Decoder(dict[str, Raw]).decode
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*+\{")
_NAME = re.compile(rb'\s*+("(?:[^"\\\0-\x1f]++|\\["\\/bfnrt]|\\u[\dA-Fa-f]{4})*+")\s*+:\s*+')
_END = re.compile(rb"\s*+\Z")
_DELIMITER = re.compile(rb"\s*+([,}])")


class _Member(NamedTuple):
    name: str
    start: int  # just past the `{` or `,` before it
    value_start: int
    value_end: int
    end: int  # at the `,` or `}` after it


def split(body: bytes) -> dict[str, Raw]:
    """Return the members as slices of `body`; none if it is no JSON object."""
    if _has_too_many_values(body):
        return {}
    try:
        return _split(body)
    except UNREADABLE:
        pass
    try:  # providers accept more than msgspec does: see `values.decode`
        view = memoryview(body)
        return {
            member.name: Raw(view[member.value_start : member.value_end]) for member in _members(body, {})
        }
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
        for member in _members(body, fields):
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


def _members(body: bytes, known: Fields) -> Iterator[_Member]:
    """Walk the object, stepping over the values that are `known` and parsing the others."""
    text = ""
    delimiter = _expect(_OPENING, body, 0)
    while not delimiter[0].endswith(b"}"):
        key = _expect(_NAME, body, delimiter.end())
        name = decode(key[1])
        value = known.get(name, b"")
        end = key.end() + len(value)
        if not (value and body.startswith(value, key.end()) and _DELIMITER.match(body, end)):
            text = text or body.decode("latin-1")  # one character a byte, so offsets agree
            end = json.JSONDecoder().raw_decode(text, key.end())[1]
        delimiter = _expect(_DELIMITER, body, end)
        yield _Member(name, key.start(), key.end(), end, delimiter.start(1))
    _expect(_END, body, delimiter.end())


def _expect(pattern: re.Pattern[bytes], body: bytes, at: int) -> re.Match[bytes]:
    found = pattern.match(body, at)
    if not found:
        raise ValueError(f"malformed JSON at byte {at}")
    return found
