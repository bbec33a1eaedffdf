"""`sidecar catalog`: the data about models and prices."""

import os
import sys
from typing import TYPE_CHECKING

import click

from sidecar.cli.listings import note, say
from sidecar.cli.options import config_errors
from sidecar.cli.terminal import printable

if TYPE_CHECKING:
    from sidecar.catalog.sources.update import Update

NPM_REGISTRY = "https://registry.npmjs.org"


@click.group()
def command() -> None:
    """Refresh the catalog of models and prices."""


@command.command()
@click.option(
    "--registry",
    default=NPM_REGISTRY,
    envvar=["npm_config_registry", "NPM_CONFIG_REGISTRY"],
    metavar="URL",
    help="The npm registry from which the models come.",
)
@click.option("--prices-url", metavar="URL", help="A mirror of genai-prices' data.")
@click.option("--accept-addresses", is_flag=True, help="Send keys to providers' new addresses, unasked.")
@config_errors()
def update(registry: str, prices_url: str | None, accept_addresses: bool) -> None:
    """Download the newest models and prices into the home folder. On any failure, the old ones stay."""
    from sidecar.catalog.data import load_catalog, updated_file
    from sidecar.config.files import locked, replace_file

    fetched = _fetch(registry, prices_url)
    content = fetched.catalog(accept_moves=_may_move(fetched, accept_addresses))
    path = updated_file(os.environ)
    with locked(path.parent):
        replace_file(path, content, 0o644)
    before, after = (
        sum(provider.model_count for provider in catalog.file.providers.values())
        for catalog in (fetched.current, load_catalog(os.environ))
    )
    say(
        f"The catalog has {after:,} models, {after - before:,} of them new (pi-ai {fetched.release.version})."
    )
    if unknown := fetched.release.unknown_providers:
        note(f"These providers need a newer sidecar, or an entry in `providers`: {', '.join(unknown)}")


def _fetch(registry: str, prices_url: str | None) -> "Update":
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress, SpinnerColumn

    from sidecar.catalog.data import load_catalog
    from sidecar.catalog.sources.update import UpdateFailed, fetch_update

    columns = (SpinnerColumn(), *Progress.get_default_columns()[:2], DownloadColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("Models and prices", total=None)

        def advance(done: int, total: int | None) -> None:
            progress.update(task, completed=done, total=total)

        try:
            return fetch_update(load_catalog(os.environ), registry, prices_url, advance)
        except UpdateFailed as error:
            raise click.ClickException(printable(f"The catalog is unchanged. {error}")) from None


def _may_move(fetched: "Update", accepted: bool) -> bool:
    if not (moves := fetched.moves()):
        return False
    for provider, (old, new) in moves.items():
        for api, address in new.addresses.items():
            if address != old.addresses.get(api):
                note(f"{provider} ({api}) moves from {old.addresses.get(api, 'no address')} to {address}")
        if new.headers != old.headers:
            note(f"{provider} has new headers: {new.headers}")
    if accepted or (sys.stdin.isatty() and click.confirm("Send these providers' keys that way?", err=True)):
        return True
    note("They stay as they were. To follow, run this again with --accept-addresses.")
    return False
