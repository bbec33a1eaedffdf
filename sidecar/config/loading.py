"""From a file to a `Config`, or to a message that says what to change."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sidecar.config.errors import ConfigError, InvalidConfig
from sidecar.config.files import read_file
from sidecar.config.problems import problems_in
from sidecar.config.schema import Config
from sidecar.config.secrets import redact

MAX_PROBLEMS_SHOWN = 20


def load_config(path: Path, *, required: bool) -> Config:
    return parse_config(read_config(path, required=required), path)


def read_config(path: Path, *, required: bool) -> bytes:
    content = read_file(path)
    if content is None and required:
        raise ConfigError(f"{path}: no such file")
    return content or b""


def parse_config(content: bytes, path: Path) -> Config:
    if not content:
        return Config.defaults()
    from sidecar.config.yaml_text import parse_data

    with located(path, content):
        return validate_config(parse_data(content, path))


def validate_config(data: Any) -> Config:
    try:
        return Config.model_validate({} if data is None else data)
    except ValidationError as error:
        raise InvalidConfig(*problems_in(error)) from None


@contextmanager
def located(path: Path, content: bytes) -> Iterator[None]:
    """Give problems their file and line."""
    try:
        yield
    except InvalidConfig as error:
        from sidecar.config.yaml_text import line_numbers

        shown = error.problems[:MAX_PROBLEMS_SHOWN]
        lines = line_numbers(content, [problem.path for problem in shown])
        messages = [
            f"{path}{f':{n}' if n else ''}: {problem}" for problem, n in zip(shown, lines, strict=True)
        ]
        if hidden := len(error.problems) - len(shown):
            messages.append(f"and {hidden} more")
        raise ConfigError(redact("\n".join(messages))) from None
