"""Reading JSON that anyone may have written: a value of the wrong type counts as absent."""

import json
from typing import Any

import msgspec

Json = dict[str, Any]

UNREADABLE = (ValueError, RecursionError)
MAX_COUNT = 10**12

_decode = msgspec.json.Decoder().decode
_encode = json.JSONEncoder(separators=(",", ":")).encode


def decode(data: bytes | msgspec.Raw | None) -> Any:
    """Return the value of `data`, or None if it is no JSON."""
    if not data:
        return None
    try:
        return _decode(data)
    except UNREADABLE:
        pass
    try:  # JavaScript writes halves of surrogate pairs, and Python writes NaN; msgspec refuses both
        return json.loads(str(data, "utf-8-sig", "replace"))
    except UNREADABLE:
        return None


def decode_object(data: bytes | msgspec.Raw | None) -> Json:
    return obj(decode(data))


def is_torn(data: bytes) -> bool:
    """Tell whether `data` is only the beginning of a JSON object or array."""
    try:
        msgspec.json.decode(data, type=msgspec.Raw)
    except UNREADABLE as error:
        ends_early = "truncated" in str(error) or not data.rstrip().endswith((b"}", b"]"))
        return ends_early and decode(data) is None
    return False


def raw(value: object) -> msgspec.Raw:
    """Encode a value that may have come from `decode`."""
    return msgspec.Raw(_encode(value).encode())


def obj(value: object) -> Json:
    return value if type(value) is dict else {}


def objects(value: object) -> list[Json]:
    return [item for item in value if type(item) is dict] if type(value) is list else []


def text(value: object) -> str:
    return value if type(value) is str else ""


def label(value: object) -> str | None:
    """Return an id or a name that is fit for a record."""
    return value[:256] if type(value) is str and value and value.isprintable() else None


def number(value: object) -> float | None:
    """Return a plausible amount, also from a string."""
    if type(value) is str:
        try:
            value = float(value)
        except ValueError:
            return None
    if (type(value) is float or type(value) is int) and 0 <= value <= MAX_COUNT:
        return value
    return None


def count(value: object) -> int:
    if type(value) is int and 0 <= value <= MAX_COUNT:
        return value
    return 0 if value is None else int(number(value) or 0)
