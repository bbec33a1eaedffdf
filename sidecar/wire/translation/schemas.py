"""The dialects of JSON Schema. A schema that its target accepts as it is keeps its meaning and its order."""

from collections.abc import Callable, Iterator
from functools import lru_cache, wraps
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

from sidecar.wire.values import Json

T = TypeVar("T")

_MAX_REMEMBERED_BYTES = 16_384
_ALTERNATIVES = ("anyOf", "oneOf", "allOf")
_SCHEMA_MAPS = ("properties", "$defs", "definitions", "patternProperties")
_SCHEMA_LISTS = (*_ALTERNATIVES, "prefixItems", "items", "additionalProperties")
_NOT_IN_OPENAI_STRICT = frozenset({"oneOf", "allOf", "not", "if", "patternProperties", "uniqueItems"})
_NOT_IN_CLAUDE_STRICT = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties"),
    *("propertyNames", "patternProperties", "contains", "not"),
)
_CLAUDE_FORMATS = (
    None,
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "uri",
    "ipv4",
    "ipv6",
    "uuid",
)
_OPENAPI_COUNTS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")


def _remembered(convert: Callable[[Json], T]) -> Callable[[Raw], T]:
    """Agents send the same tools with every call."""

    @lru_cache(maxsize=256)
    def of_bytes(schema: bytes) -> T:
        return convert(msgspec.json.decode(schema))

    @wraps(convert)
    def of_raw(schema: Raw) -> T:
        return (of_bytes if len(schema) <= _MAX_REMEMBERED_BYTES else of_bytes.__wrapped__)(bytes(schema))

    return of_raw


def as_raw(value: object) -> Raw:
    return Raw(msgspec.json.encode(value))


def _nodes(schema: Any) -> Iterator[Json]:
    """Yield a schema and those inside it, each before its children are looked up."""
    waiting = [schema]
    while waiting:
        node = waiting.pop()
        if isinstance(node, list):
            waiting += node
        elif isinstance(node, dict):
            yield node
            waiting += (node[key] for key in _SCHEMA_LISTS if key in node)
            for key in _SCHEMA_MAPS:
                waiting += _mapping(node, key).values()


def _mapping(node: Json, key: str) -> Json:
    value = node.get(key)
    return value if isinstance(value, dict) else {}


def _listed(node: Json, key: str) -> list[Any]:
    value = node.get(key)
    return value if isinstance(value, list) else [] if value is None else [value]


def _is_object(node: Json) -> bool:
    return "properties" in node or "object" in _listed(node, "type")


@_remembered
def object_schema(schema: Json) -> Raw:
    """Return a tool's parameters as every API wants them: one plain object, and no array without items."""
    schema.pop("$schema", None)
    properties = _mapping(schema, "properties")
    for keyword in _ALTERNATIVES:
        for branch in _listed(schema, keyword):
            if isinstance(branch, dict):
                branch = _resolved(branch, schema)
                properties = _mapping(branch, "properties") | properties
                if keyword == "allOf":
                    required = _listed(schema, "required")
                    schema["required"] = required + [
                        n for n in _listed(branch, "required") if n not in required
                    ]
        schema.pop(keyword, None)
    if "$ref" in schema:
        schema |= _resolved(schema, schema)
        schema.pop("$ref")
        properties = _mapping(schema, "properties")
    schema |= {"type": "object", "properties": properties}
    for node in _nodes(schema):
        if "array" in _listed(node, "type"):
            node.setdefault("items", {})
    return as_raw(schema)


def _resolved(node: Json, root: Json) -> Json:
    """Follow a reference to one of the root's definitions."""
    match str(node.get("$ref")).split("/"):
        case ["#", section, name]:
            return _mapping(_mapping(root, section), name)
    return node


@_remembered
def suits_openai_strict(schema: Json) -> bool:
    """OpenAI's strict mode wants every object closed, and all of its properties required."""
    return _is_object(schema) and all(map(_is_strict_node, _nodes(schema)))


def _is_strict_node(node: Json) -> bool:
    if not node or not _NOT_IN_OPENAI_STRICT.isdisjoint(node):
        return False
    required = set(map(str, _listed(node, "required")))
    return not _is_object(node) or (
        node.get("additionalProperties") is False and required == _mapping(node, "properties").keys()
    )


@_remembered
def claude_strict(schema: Json) -> Raw:
    """Close every object, and move the bounds that Claude's grammar cannot enforce into descriptions."""
    for node in _nodes(schema):
        if _is_object(node):
            node["additionalProperties"] = False
        if "oneOf" in node:
            node["anyOf"] = node.pop("oneOf")
        unfit = (*_NOT_IN_CLAUDE_STRICT, *(() if node.get("format") in _CLAUDE_FORMATS else ("format",)))
        if bounds := ", ".join(f"{key}: {node.pop(key)}" for key in unfit if key in node):
            node["description"] = f"{node.get('description', '')} ({bounds})".lstrip()
    return as_raw(schema)


def from_openapi(schema: Json) -> Raw:
    """Convert Gemini's own dialect, in either of its spellings."""
    for node in _nodes(schema):
        for key in [key for key in node if "_" in key or key in ("ref", "defs")]:
            node["$" + key if key in ("ref", "defs") else camel_case(key)] = node.pop(key)
        node.pop("propertyOrdering", None)
        if isinstance(reference := node.get("$ref"), str):
            node["$ref"] = reference.replace("#/defs/", "#/$defs/")
        for key in _OPENAPI_COUNTS:
            if isinstance(count := node.get(key), str) and count.isdecimal():
                node[key] = int(count[:18])
        _convert_type(node)
    return as_raw(schema)


def _convert_type(node: Json) -> None:
    nullable = node.pop("nullable", False)
    if isinstance(kind := node.get("type"), str):
        node["type"] = [kind.lower(), "null"] if nullable else kind.lower()
        if kind.lower() == "type_unspecified":
            del node["type"]
    if node.get("format") == "enum":
        del node["format"]
    for key, null in (("enum", None), ("anyOf", {"type": "null"})):
        if nullable and key in node:
            node[key] = [*_listed(node, key), null]


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)
