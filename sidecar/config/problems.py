"""pydantic's errors, in the words of someone who edits the file."""

import re
from collections.abc import Iterator
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from sidecar.config.errors import KeyPath, Problem, did_you_mean
from sidecar.config.schema import Config, Section
from sidecar.config.secrets import KEY_REFUSAL, names_credential

_MARKERS = ("[key]", "[name]", "[mapping]")
_CAPABILITY = re.compile(
    r"supports.*|capabilities|context(window|length)|max(context|input)tokens|input|(input)?modalities|vision"
    r"|reasoning|thinking|reasoningefforts|servicetiers|verbosities"
)
_EXPECTED = {
    "model_type": "must be a mapping of settings",
    "dict_type": "must be a mapping",
    "tuple_type": "must be a list",
    "string_type": "must be text",
    "string_too_short": "must not be empty",
    "float_parsing": "must be a plain number, without a unit: times are seconds, sizes MB and money USD",
    "int_parsing": "must be a whole number",
    "bool_parsing": "must be true or false",
    "missing": "is required",
}


def problems_in(error: ValidationError) -> list[Problem]:
    details = error.errors(include_url=False)
    details.sort(key=lambda detail: detail["type"] == "missing")  # often only the result of a misspelling
    return [Problem(path := _path(detail), _message(path, detail)) for detail in details]


def _path(detail: ErrorDetails) -> KeyPath:
    return tuple(part for part in detail["loc"] if part not in _MARKERS)


def _message(path: KeyPath, detail: ErrorDetails) -> str:
    kind = detail["type"]
    if kind == "extra_forbidden":
        return _unknown_key(path)
    if kind in ("enum", "literal_error"):
        expected = detail["ctx"]["expected"]
        given = detail["input"] if isinstance(detail["input"], str) else ""
        return f"must be {expected}" + did_you_mean(given, re.findall("'(.*?)'", expected))
    text = detail["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return _EXPECTED.get(kind, text)


def _unknown_key(path: KeyPath) -> str:
    key = str(path[-1])
    if names_credential(key):
        return KEY_REFUSAL
    if path[0] in ("models", "providers") and len(path) == 3 and _CAPABILITY.fullmatch(_letters(key)):
        return "the catalog is the authority on a model's capabilities, so the config cannot restate them"
    valid = list(_section_at(path[:-1]).model_fields)
    return f"unknown key{did_you_mean(key, valid) or _home_of(key) or '; expected ' + ', '.join(valid)}"


def _letters(key: str) -> str:
    return re.sub("[-_]", "", key.lower())


def _home_of(key: str) -> str:
    """Name the section of a key that was only indented wrongly."""
    for name, field in Config.model_fields.items():
        if any(key in section.model_fields for section in _sections_in(field.annotation)):
            return f" here; it belongs under {name!r}"
    return ""


def _section_at(path: KeyPath) -> type[Section]:
    section: type[Section] = Config
    parts = iter(path)
    for part in parts:
        annotation = section.model_fields[str(part)].annotation
        section = next(_sections_in(annotation))
        if getattr(annotation, "__origin__", None) in (dict, tuple):
            next(parts)  # an id or an index
    return section


def _sections_in(annotation: Any) -> Iterator[type[Section]]:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections_in(argument)
