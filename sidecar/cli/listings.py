"""What the commands that list things share. Their tables can be long, so they are plain text."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import click

from sidecar.cli.terminal import printable
from sidecar.config.secrets import redact

MAX_PADDING = 44  # one long name does not push every row's other columns aside
SYNONYMS = {"ls": "list", "search": "list", "rm": "remove", "delete": "remove", "update": "edit"}


class ListsByDefault(click.Group):
    """`sidecar models gpt` is `sidecar models list gpt`. No likely verb is taken for a search word."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args[:1] == ["--config"]:
            args = [*args[2:], *args[:2]]
        first = SYNONYMS.get(args[0], args[0]) if args else ""
        if first in self.commands:
            args = [first, *args[1:]]
        elif first not in ctx.help_option_names and not ctx.resilient_parsing:
            args = ["list", *args]
        return super().parse_args(ctx, args)


def matches(words: Iterable[str], *fields: str) -> bool:
    text = " ".join(fields).casefold()
    return all(word.casefold() in text for word in words)


def show_json(rows: Sequence[dict[str, Any]]) -> None:
    """The shape of `/catalog/*`, with one row to a line."""
    click.echo('{"data": [\n' + ",\n".join(map(json.dumps, rows)) + "\n]}")


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [headings, *([printable("-" if cell is None else str(cell)) for cell in row] for row in rows)]
    widths = [min(max(map(len, column)), MAX_PADDING) for column in zip(*cells, strict=True)]
    heading, *lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
    click.echo("\n".join([click.style(heading, bold=True), *lines]))


def say(message: str) -> None:
    click.echo(printable(redact(message)))


def note(message: str) -> None:
    click.echo(printable(redact(message)), err=True)
