"""`sidecar report`: spend and waste from call logs, and a gate for CI."""

import gzip
import json
import math
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

import click
from rich.progress import BarColumn, Progress, TextColumn

from sidecar.cli.options import BadInput, json_option
from sidecar.cli.terminal import printable
from sidecar.cli.views import summary
from sidecar.cli.views.figures import exact_usd, plural
from sidecar.cli.views.ledger import MAX_ROWS, Ledger
from sidecar.cli.views.pieces import open_console
from sidecar.core.status import Spend
from sidecar.telemetry.log import read_records

STDIN = Path("-")
TABLE_ROWS = 10
BIG_LOG_BYTES = 20_000_000
READ_BYTES = 1 << 20
RECORDS_PER_UPDATE = 10_000


def dollars(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (amount := float(text.strip().removeprefix("$"))) < math.inf:
            return amount
    raise ValueError(f"{text!r} is not an amount in dollars, such as 2.50.")


@click.command("report")
@click.argument("logs", metavar="LOG...", nargs=-1, type=click.Path(allow_dash=True, path_type=Path))
@json_option
@click.option(
    "--limit", type=click.IntRange(min=1), help=f"Rows for each breakdown. [default: {TABLE_ROWS}; JSON: all]"
)
@click.option("--fail-on-cache-break", is_flag=True, help="Exit 1 if the prompt cache broke.")
@click.option(
    "--max-cost",
    type=dollars,
    metavar="USD",
    help="Exit 1 if the calls cost more, or if their cost is unknown.",
)
def command(
    logs: tuple[Path, ...],
    as_json: bool,
    limit: int | None,
    fail_on_cache_break: bool,
    max_cost: float | None,
) -> None:
    """Sum call logs by agent, model, session and cause of cache break.

    A LOG is a file that --log wrote, plain or .gz, or - for standard input, which is the default. Lines that
    are no call records, as in the output of `kubectl logs`, are skipped.
    """
    if not logs and sys.stdin.isatty():
        raise click.UsageError("Name a log, or pipe one in. `serve` and `run` write one with --log FILE.")
    ledger = Ledger()
    for log in dict.fromkeys(logs or [STDIN]):
        _read(log, ledger)

    total = ledger.total()
    if not total.calls and (fail_on_cache_break or max_cost is not None):
        raise BadInput("There is no call to check.")
    if as_json:
        click.echo(json.dumps(summary.as_json(ledger, limit or MAX_ROWS), indent=2))
    elif total.calls:
        open_console().print(summary.as_tables(ledger, limit or TABLE_ROWS))

    if failures := list(_failed_gates(total, fail_on_cache_break, max_cost)):
        click.echo("\n".join(f"Failed {failure}" for failure in failures), err=True)
        sys.exit(1)


def _failed_gates(total: Spend, fail_on_cache_break: bool, max_cost: float | None) -> Iterator[str]:
    if fail_on_cache_break and total.cache_breaks:
        yield f"--fail-on-cache-break: the cache broke in {plural(total.cache_breaks, 'call')}."
    if max_cost is None:
        return
    if (cost := round(total.cost_usd, summary.USD_DIGITS)) > max_cost:
        yield f"--max-cost: the calls cost {exact_usd(cost)}, more than {exact_usd(max_cost)}."
    elif total.unpriced_calls:
        unpriced = plural(total.unpriced_calls, "call")
        yield f"--max-cost: the cost is unknown, as {unpriced} had no price. Set the model's `price`."


def _name(log: Path) -> str:
    return "Standard input" if log == STDIN else printable(str(log))


def _read(log: Path, ledger: Ledger) -> None:
    found = damaged = 0

    def count_damage() -> None:
        nonlocal damaged
        damaged += 1

    with _opened(log) as (lines, show_progress):
        for found, record in enumerate(read_records(lines, damaged=count_damage), start=1):
            ledger.add(record)
            if not found % RECORDS_PER_UPDATE:
                show_progress(found)
    if damaged:
        click.echo(f"{_name(log)}: skipped {plural(damaged, 'torn or damaged record')}.", err=True)
    if not found:
        click.echo(f"{_name(log)} holds no call records (JSON lines in UTF-8, as --log writes).", err=True)


@contextmanager
def _opened(log: Path) -> Iterator[tuple[BinaryIO, Callable[[int], None]]]:
    try:
        with ExitStack() as stack:
            stored = sys.stdin.buffer if log == STDIN else stack.enter_context(log.open("rb", READ_BYTES))
            lines = cast(BinaryIO, stack.enter_context(gzip.open(stored))) if log.suffix == ".gz" else stored
            size = log.stat().st_size if log != STDIN and log.is_file() else None
            progress = stack.enter_context(_progress(size))
            task = progress.add_task(_name(log), total=size, records=0)

            def show_progress(records: int) -> None:
                progress.update(task, completed=stored.tell() if size else 0, records=records, refresh=True)

            yield lines, show_progress
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"Cannot read {log}: {getattr(error, 'strerror', None) or error}.") from None


def _progress(size: int | None) -> Progress:
    console = open_console(stderr=True)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[records]:,} records"),
        console=console,
        auto_refresh=False,
        transient=True,
        disable=not console.is_terminal or (size is not None and size < BIG_LOG_BYTES),
    )
