"""What the commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

import click

from sidecar.cli.terminal import printable
from sidecar.config.errors import ConfigError
from sidecar.config.secrets import redact

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

config_option = click.option(
    "--config",
    "config_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The config file. Default: config.yaml in $SIDECAR_HOME, or in the platform's config folder.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")


def options(*decorators: Decorator) -> Decorator:
    """Join several options, which are then listed in this order."""
    return lambda function: reduce(
        lambda decorated, option: option(decorated), reversed(decorators), function
    )


class BadInput(click.ClickException):
    exit_code = 2

    def format_message(self) -> str:
        return "\n".join(printable(line) for line in redact(self.message).split("\n"))


@contextmanager
def config_errors() -> Iterator[None]:
    """As `with` or as a decorator: a `ConfigError` becomes its message and exit status 2."""
    try:
        yield
    except ConfigError as error:
        raise BadInput(str(error)) from None
