"""Results: as Markdown for people, as JSON for programs, and in their place in the manual."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tests.bench.machine import MEGABYTE

MANUAL = Path(__file__).parents[2] / "docs/benchmarks.md"


class Figure(NamedTuple):
    value: float  # in seconds, bytes or as a plain number
    text: str


def _digits(number):
    return f"{number:,.{0 if abs(number) >= 100 else 1 if abs(number) >= 10 else 2}f}"


def seconds(value):
    if value is None:
        return None
    scale, unit = (1, "s") if abs(value) >= 1 else (1e3, "ms") if abs(value) >= 1e-3 else (1e6, "µs")
    return Figure(value, f"{_digits(value * scale)} {unit}")


def size(value):
    scale, unit = (MEGABYTE, "MB") if value >= MEGABYTE else (1024, "KB")
    return Figure(value, f"{value / scale:,.0f} {unit}")


def ratio(value):
    return Figure(value, f"{value:.2f}")


def whole(value):
    return Figure(value, f"{value:,.0f}")


def percent(value):
    return Figure(value, f"{value:.1%}")


@dataclass
class Table:
    name: str
    columns: list[str]
    rows: list[list] = field(default_factory=list)  # a cell is a Figure, a string or None

    def add(self, *cells):
        self.rows.append(list(cells))

    def markdown(self):
        rule = ["---", *["--:"] * (len(self.columns) - 1)]
        rows = [[cell.text if isinstance(cell, Figure) else cell or "" for cell in row] for row in self.rows]
        return "\n".join(f"| {' | '.join(cells)} |" for cells in [self.columns, rule, *rows])

    def plain(self):
        return [
            {column: getattr(cell, "value", cell) for column, cell in zip(self.columns, row, strict=True)}
            for row in self.rows
        ]


def write_into(page, tables):
    """Replace what stands between `<!-- NAME -->` and `<!-- /NAME -->`."""
    text = page.read_text(encoding="utf-8")
    for table in tables:
        place = re.search(rf"<!-- {table.name} -->\n(.*?)<!-- /{table.name} -->", text, re.DOTALL)
        assert place, f"{page} has no place for the table {table.name}"
        text = f"{text[: place.start(1)]}{table.markdown()}\n{text[place.end(1) :]}"
    page.write_text(text, encoding="utf-8")
