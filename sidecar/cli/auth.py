"""`sidecar auth`: the keys in `auth.json`."""

import os
import re
from pathlib import Path

import click

from sidecar.catalog.keyring import is_set
from sidecar.catalog.profiles import GENERIC_PROFILES, PROFILES
from sidecar.cli.completion import complete_provider
from sidecar.cli.edits import read_key
from sidecar.cli.listings import ListsByDefault, note, say, show_json, show_table
from sidecar.cli.options import BadInput, config_errors, config_option, json_option
from sidecar.config.credentials import CredentialStore, model_entry
from sidecar.config.errors import did_you_mean
from sidecar.config.fields import PROVIDER_ID
from sidecar.config.home import config_file, home_folder
from sidecar.config.loading import load_config
from sidecar.config.schema import Config
from sidecar.config.secrets import holds_key


@click.group(cls=ListsByDefault)
def command() -> None:
    """Store, list and remove keys."""


@command.command("set", context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
@click.argument("provider", shell_complete=complete_provider)
@config_option
@click.pass_context
@config_errors()
def set_(ctx: click.Context, provider: str, config_path: Path | None) -> None:
    """Store PROVIDER's key, from a hidden prompt or from standard input.

    For a model with its own base_url, give the model's id.
    """
    if ctx.args or holds_key(provider):
        raise BadInput("Give only the provider's id. The key is asked for, or read from standard input.")
    entry = _entry(provider, config_path)
    _store().update({entry: read_key(entry)})
    say(f"Stored the key of {entry} in {_store().path}.")
    for variable in PROFILES[entry].key_variables.split() if entry in PROFILES else ():
        if is_set(variable, os.environ):
            note(f"Note: {variable} is set here, and comes first.")


@command.command("list")
@json_option
@config_errors()
def list_(as_json: bool) -> None:
    """List the ids and types of the stored keys."""
    rows = [{"id": name, "type": credential.type} for name, credential in sorted(_store().read().items())]
    if as_json:
        show_json(rows)
    elif rows:
        show_table(("ID", "TYPE"), ((row["id"], row["type"]) for row in rows))
    else:
        note("No keys are stored. `sidecar auth set PROVIDER` stores one.")


@command.command()
@click.argument("provider", shell_complete=complete_provider)
@config_option
@config_errors()
def remove(provider: str, config_path: Path | None) -> None:
    """Remove a stored key."""
    stored = _store().read()
    entry = (
        provider if provider in stored else _model_entry(provider, _config(config_path)) or provider.lower()
    )
    if entry not in _store().update({entry: None}):
        raise BadInput(f"No key is stored for {provider!r}{did_you_mean(provider, stored) or '.'}")
    say(f"Removed the key of {entry}.")


def _store() -> CredentialStore:
    return CredentialStore(home_folder(os.environ))


def _config(config_path: Path | None) -> Config:
    return load_config(config_file(config_path, os.environ), required=config_path is not None)


def _model_entry(name: str, config: Config) -> str | None:
    model = config.models.get(name)
    return model_entry(name, model.base_url) if model and model.base_url else None


def _entry(name: str, config_path: Path | None) -> str:
    """All workspaces share the store, so a provider that this config lacks may be another's."""
    provider = name.lower()
    if provider in PROFILES:
        return provider
    if provider in GENERIC_PROFILES:
        raise BadInput(f"{provider!r} has no address, and so no key: give the id of one of its models.")
    config = _config(config_path)
    if provider in config.providers:
        return provider
    if entry := _model_entry(name, config):
        return entry
    if name in config.models:
        raise BadInput(f"The model {name!r} uses the key of its provider, {config.models[name].provider!r}.")
    if not re.fullmatch(PROVIDER_ID, provider):
        raise BadInput(f"A provider's id must match {PROVIDER_ID}.")
    hint = did_you_mean(provider, [*PROFILES, *config.providers]) or "."
    note(f"Note: this config has no provider {provider!r}{hint}")
    return provider
