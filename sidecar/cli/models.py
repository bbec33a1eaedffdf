"""`sidecar models`: search the catalog, and change the configured models."""

import os
from pathlib import Path

import click

from sidecar.catalog import listing
from sidecar.catalog.names import Choice
from sidecar.catalog.snapshot import Snapshot, load_snapshot
from sidecar.cli import model_edits
from sidecar.cli.completion import complete_provider
from sidecar.cli.listings import ListsByDefault, matches, note, show_json, show_table
from sidecar.cli.options import BadInput, config_errors, config_option, json_option
from sidecar.cli.views.figures import tokens
from sidecar.config.errors import did_you_mean

_HEADINGS = ("MODEL", "CONTEXT", "OUTPUT", "$/M IN", "$/M OUT", "FEATURES")


@click.group(cls=ListsByDefault, commands=[model_edits.add, model_edits.edit_, model_edits.remove])
def command() -> None:
    """List and search the models, or add, edit and remove your own."""


@command.command("list")
@click.argument("search", nargs=-1)
@click.option("--provider", shell_complete=complete_provider, help="Only this provider's.")
@click.option("--configured", is_flag=True, help="Only those in the config.")
@json_option
@config_option
@config_errors()
def list_(
    search: tuple[str, ...], provider: str | None, configured: bool, as_json: bool, config_path: Path | None
) -> None:
    """List the models whose names have all the words of SEARCH: the catalog's, then yours."""
    snapshot = load_snapshot(config_path, os.environ)
    if provider and not snapshot.has_provider(provider := provider.lower()):
        raise BadInput(
            f"There is no provider {provider!r}{did_you_mean(provider, snapshot.providers) or '.'}"
        )
    providers = [provider] if provider else list(snapshot.providers)
    known = [] if configured else _catalog_rows(snapshot, providers, search)
    own = _configured_rows(snapshot, providers, search)
    if as_json:
        show_json(known + own)
        return
    if known:
        show_table(_HEADINGS, map(_cells, known))
    if own:
        click.echo(nl=bool(known))
        show_table(("ID", *_HEADINGS), ((row["config_id"], *_cells(row)) for row in own))
    if not known and not own:
        note("No model matches.")


def _catalog_rows(snapshot: Snapshot, providers: list[str], search: tuple[str, ...]) -> list[listing.Row]:
    return [
        listing.model_row(snapshot, Choice(provider, model.id))
        for provider in providers
        for model in snapshot.catalog.models(provider).values()
        if matches(search, f"{provider}/{model.id}", model.name)
    ]


def _configured_rows(snapshot: Snapshot, providers: list[str], search: tuple[str, ...]) -> list[listing.Row]:
    return [
        listing.model_row(snapshot, Choice(model.provider, model.model, config_id)) | {"config_id": config_id}
        for config_id, model in snapshot.config.models.items()
        if model.provider in providers and matches(search, config_id, f"{model.provider}/{model.model}")
    ]


def _cells(row: listing.Row) -> tuple[str | None, ...]:
    price = row["price"]
    features = [kind for kind in row["input"] if kind != "text"] + ["reasoning"] * bool(
        row["reasoning_efforts"]
    )
    return (
        f"{row['provider']}/{row['id']}",
        tokens(row["context_window"]),
        tokens(row["max_output_tokens"]),
        *(f"{price[kind]:.4g}" if price else None for kind in ("input", "output")),
        ", ".join(features),
    )
