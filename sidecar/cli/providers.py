"""`sidecar providers`: list the providers, and change the custom ones."""

import os
from pathlib import Path
from typing import Any

import click

from sidecar.catalog import listing
from sidecar.catalog.keyring import Keyring
from sidecar.catalog.profiles import PROFILES
from sidecar.catalog.snapshot import load_snapshot
from sidecar.cli import edits
from sidecar.cli.completion import complete_provider
from sidecar.cli.listings import ListsByDefault, matches, note, say, show_json, show_table
from sidecar.cli.options import BadInput, config_errors, config_option, json_option, options
from sidecar.config.schema import ProviderConfig
from sidecar.config.tree import apply
from sidecar.core.api import Api

_settings = options(
    click.option("--api", type=click.Choice([api.value for api in Api]), help="The API that it speaks."),
    click.option("--base-url", metavar="URL", help="Its address, as that API's SDK takes it."),
    click.option("--name", help="Shown in listings."),
    click.option("--api-key-env", metavar="VARIABLE", help="The variable that holds its key."),
    click.option("--key-header", metavar="NAME", help="The key's header, if not the API's usual one."),
    edits.header_option,
    edits.key_option,
    config_option,
)


@click.group(cls=ListsByDefault)
def command() -> None:
    """List and search the providers, or add, edit and remove your own."""


@command.command("list")
@click.argument("search", nargs=-1)
@click.option("--configured", is_flag=True, help="Only those that can be called now.")
@json_option
@config_option
@config_errors()
def list_(search: tuple[str, ...], configured: bool, as_json: bool, config_path: Path | None) -> None:
    """List the providers whose id or name has all the words of SEARCH."""
    rows = [
        row
        for row in listing.providers(load_snapshot(config_path, os.environ), Keyring(os.environ))
        if matches(search, row["id"], row["name"]) and (row["configured"] or not configured)
    ]
    if as_json:
        show_json(rows)
    elif rows:
        cells = ((row["id"], row["api"], row["model_count"], _key(row), row["base_url"]) for row in rows)
        show_table(("PROVIDER", "API", "MODELS", "KEY", "ADDRESS"), cells)
    else:
        note("No provider matches.")


def _key(row: listing.Row) -> str | None:
    if row["configured"]:
        return f"yes: {row['key_from'] or 'none needed'}"
    return f"no: {row['api_key_env']}" if row["api_key_env"] else None


@command.command()
@click.argument("provider")
@_settings
def add(provider: str, key_stdin: bool, config_path: Path | None, **settings: Any) -> None:
    """Add a custom provider."""
    key = edits.read_key(provider) if key_stdin else None
    with edits.transaction(config_path) as edit:
        if provider in edit.section("providers"):
            raise BadInput(
                f"The provider {provider!r} exists already: change it with `sidecar providers edit`."
            )
        entry = edit.section("providers")[provider] = {"api": Api.OPENAI_CHAT.value}
        apply(entry, edits.changes_from(settings))
        if key:
            edit.keys[provider] = key
    say(f"Added the provider {provider}. Call its models as {provider}/MODEL, or on /{provider}/.")


@command.command("edit")
@click.argument("provider", shell_complete=complete_provider)
@edits.unset_option
@_settings
def edit_(
    provider: str, unset: tuple[str, ...], key_stdin: bool, config_path: Path | None, **settings: Any
) -> None:
    """Change a custom provider, or the address or key of a built-in one."""
    changes = edits.changes_from(settings, unset, ProviderConfig.model_fields)
    if not changes and not key_stdin:
        raise BadInput("Nothing to change: see `sidecar providers edit --help`.")
    if provider in PROFILES and changes.keys() - {"base_url"}:
        raise BadInput(f"{provider!r} is built in: only its base URL and its key can be changed.")
    key = edits.read_key(provider) if key_stdin else None
    with edits.transaction(config_path) as edit:
        if provider not in PROFILES:
            apply(edits.existing(edit.section("providers"), provider, "custom provider"), changes)
        elif changes:
            apply(edit.section("endpoints"), {provider: changes["base_url"]})
        if key:
            edit.keys[provider] = key
    say(f"Changed the provider {provider}.")


@command.command()
@click.argument("provider", shell_complete=complete_provider)
@click.option("--keep-key", is_flag=True, help="Leave its stored key, for another workspace's config.")
@config_option
def remove(provider: str, keep_key: bool, config_path: Path | None) -> None:
    """Remove a custom provider that no model uses, and its stored key."""
    with edits.transaction(config_path) as edit:
        if provider in PROFILES and provider not in edit.section("providers"):
            raise BadInput(f"{provider!r} is built in. `sidecar auth remove {provider}` removes its key.")
        edits.existing(edit.section("providers"), provider, "custom provider")
        del edit.section("providers")[provider]
        if not keep_key:
            edit.keys[provider] = None
    say(f"Removed the provider {provider}.")
