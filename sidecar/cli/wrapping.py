"""Gives a command a sidecar of its own for as long as it runs, and then prints the bill."""

import logging
import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

import click
import msgspec

from sidecar.app import Options, Sidecar
from sidecar.catalog import listing
from sidecar.catalog.keyring import Keyring
from sidecar.catalog.snapshot import Snapshot, load_snapshot
from sidecar.cli.child import exit_like, run_child
from sidecar.cli.pointing.commands import point
from sidecar.cli.pointing.plan import Plan, Provider
from sidecar.cli.running import run_async
from sidecar.cli.terminal import printable
from sidecar.cli.views.ledger import Ledger

LONGEST_DRAIN = 2  # seconds for calls that outlive the command
MAX_WARNINGS = 20


def wrap(words: Sequence[str], options: Options) -> NoReturn:
    ledger = Ledger()
    with _warnings_held():
        status = run_async(_run(words, options, ledger))
    with suppress(OSError):  # the terminal may be gone, and the exit status still counts
        _print_bill(ledger)
    exit_like(status)


async def _run(words: Sequence[str], options: Options, ledger: Ledger) -> int:
    # The command presents its own key, so a token that is meant for another sidecar does not apply here.
    environ = {name: value for name, value in os.environ.items() if not name.startswith("SIDECAR_TOKEN")}
    configured = load_snapshot(options.config, environ)
    providers = msgspec.convert(listing.providers(configured, Keyring(environ)), list[Provider])

    def plan_for(url: str) -> tuple[Plan, list[str]]:
        plan = Plan(url=url, environ=os.environ, providers=providers, can_redirect=True)
        return plan, point(plan, words)

    endpoints = plan_for("")[0].endpoints  # needed before the sidecar has a port
    load = partial(_snapshot, options.config, environ, endpoints)
    async with Sidecar(options, environ, load) as sidecar:
        sidecar.telemetry.listeners.append(ledger.add)
        sidecar.telemetry.export_excerpts = configured.config.cache.excerpts
        plan, pointed = plan_for(sidecar.url)
        for line in (*plan.notes, f"watch at {sidecar.url}/ui"):
            _say(line)
        status = await run_child(pointed, {**os.environ, **plan.variables})
        await sidecar.drain()
    return status


def _snapshot(config_path: Path | None, environ: Mapping[str, str], endpoints: dict[str, str]) -> Snapshot:
    """The user's config, with the base URLs that they had set, and with excerpts for the bill."""
    configured = load_snapshot(config_path, environ)
    config = configured.config
    changes = {
        "endpoints": config.endpoints | endpoints,
        "cache": config.cache.model_copy(update={"excerpts": True}),
        "drain": min(config.drain, LONGEST_DRAIN),
        "linger": 0,
    }
    return Snapshot(config.model_copy(update=changes), environ, configured.path, borrowed=endpoints)


class _Held(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: deque[str] = deque(maxlen=MAX_WARNINGS)

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextmanager
def _warnings_held() -> Iterator[None]:
    """The screen is the command's: our warnings wait until it has ended."""
    held = _Held()
    logging.getLogger().addHandler(held)
    logging.captureWarnings(True)
    try:
        yield
    finally:
        for message in dict.fromkeys(held.messages):
            _say(message)


def _say(message: str) -> None:
    with suppress(OSError):
        click.echo(f"sidecar: {printable(message)}", err=True)


def _print_bill(ledger: Ledger) -> None:
    if not ledger.total().calls:
        _say("no model call passed through, so there is no bill.")
        return
    from sidecar.cli.views.bill import bill
    from sidecar.cli.views.pieces import open_console

    open_console(stderr=True).print("", bill(ledger), sep="\n")
