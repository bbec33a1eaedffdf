import json

import pytest

from sidecar.wire.translation.schemas import (
    as_raw,
    claude_strict,
    from_openapi,
    object_schema,
    suits_openai_strict,
)

TEXT = {"type": "string"}


def through(convert, schema):
    return json.loads(bytes(convert(as_raw(schema))))


@pytest.mark.parametrize(
    ("given", "properties"),
    [
        ({}, {}),
        (
            {"$schema": "x", "properties": {"list": {"type": "array"}}},
            {"list": {"type": "array", "items": {}}},
        ),
        ({"oneOf": [{"properties": {"a": TEXT}}, {"properties": {"b": TEXT}}]}, {"a": TEXT, "b": TEXT}),
    ],
)
def test_parameters_become_one_plain_object(given, properties):
    assert through(object_schema, given) == {"type": "object", "properties": properties}


def test_a_reference_at_the_root_is_followed():
    schema = {"$ref": "#/$defs/A", "$defs": {"A": {"properties": {"a": TEXT}, "required": ["a"]}}}
    assert through(object_schema, schema).items() >= {"properties": {"a": TEXT}, "required": ["a"]}.items()


def test_claude_is_told_of_bounds_in_words_and_a_property_named_like_one_stays():
    schema = {"type": "object", "properties": {"minimum": {"type": "integer", "minimum": 1}}}
    properties = {"minimum": {"type": "integer", "description": "(minimum: 1)"}}
    assert through(claude_strict, schema) == schema | {
        "properties": properties,
        "additionalProperties": False,
    }


def test_only_a_closed_and_wholly_required_schema_is_strict_for_openai():
    closed = {"type": "object", "properties": {"a": TEXT}, "additionalProperties": False}
    assert suits_openai_strict(as_raw(closed | {"required": ["a"]}))
    assert not suits_openai_strict(as_raw(closed))


def test_geminis_dialect_becomes_json_schema():
    tags = {"type": "ARRAY", "max_items": "3", "items": {"any_of": [{"type": "STRING"}], "nullable": True}}
    schema = {"type": "OBJECT", "property_ordering": ["my_tags"], "properties": {"my_tags": tags}}
    items = {"anyOf": [TEXT, {"type": "null"}]}
    expected = {"type": "object", "properties": {"my_tags": {"type": "array", "maxItems": 3, "items": items}}}
    assert json.loads(bytes(from_openapi(schema))) == expected
