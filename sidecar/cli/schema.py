"""`sidecar schema`: the config's JSON Schema."""

import json
from typing import Any

import click
from pydantic.json_schema import GenerateJsonSchema

from sidecar.config.schema import Config


class _ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


@click.command()
def command() -> None:
    """Print the JSON Schema of config.yaml, for editors."""
    schema = Config.model_json_schema(schema_generator=_ForEditors)
    click.echo(json.dumps({"$schema": _ForEditors.schema_dialect, **schema}, indent=2))
