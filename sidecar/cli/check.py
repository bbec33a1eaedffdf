"""`sidecar check`: validate the config, and show what it resolves to."""

import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import click

from sidecar.catalog.keyring import Keyring, model_key_variable
from sidecar.catalog.listing import model_row
from sidecar.catalog.names import Choice
from sidecar.catalog.snapshot import Snapshot, load_snapshot
from sidecar.catalog.target import Target
from sidecar.cli.listings import say
from sidecar.cli.options import config_errors, config_option
from sidecar.config.credentials import CredentialStore
from sidecar.config.errors import did_you_mean
from sidecar.config.home import home_folder
from sidecar.core.refusal import Refusal


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--probe", is_flag=True, help="Try each channel with one tiny request, which may be billed.")
@config_option
@click.pass_context
@config_errors()
def command(ctx: click.Context, file: Path | None, probe: bool, config_path: Path | None) -> None:
    """Check the config, and show where each model goes and where its key comes from.

    FILE is the same as --config FILE. Exits with 2 if the config is bad, and with 1 if a probe fails.
    """
    snapshot, keyring = load_snapshot(file or config_path, os.environ), Keyring(os.environ)
    CredentialStore(home_folder(os.environ)).read()
    exists = snapshot.path and snapshot.path.exists()
    say(f"{snapshot.path} is valid." if exists else f"There is no {snapshot.path}, so the defaults apply.")
    for line in _report(snapshot, keyring):
        say(line)
    if probe:
        from sidecar.cli.probe import probe_channels

        ctx.exit(0 if probe_channels(snapshot, keyring) else 1)


def _report(snapshot: Snapshot, keyring: Keyring) -> Iterator[str]:
    config = snapshot.config
    for config_id, model in config.models.items():
        yield ""
        mark = " (default)" if config_id == config.default_model else ""
        yield f"{config_id}: {model.provider}/{model.model}{mark}"
        for label, text in _details(snapshot, keyring, config_id):
            yield f"  {label:<10}{text}"
    if config.aliases:
        yield ""
        yield "Aliases:"
        yield from (f"  {alias} -> {snapshot.names.unaliased(alias)}" for alias in config.aliases)
    yield ""
    yield from _providers(snapshot, keyring)


def _details(snapshot: Snapshot, keyring: Keyring, config_id: str) -> Iterator[tuple[str, str]]:
    try:
        primary, *fallbacks = snapshot.by_name(config_id, None, keyring)
    except Refusal as refusal:
        yield "warning", refusal.message
        return
    provider = primary.channel.provider
    yield "address", f"{primary.channel.base_url} ({primary.api})"
    yield "key", _key(primary, keyring)
    price = model_row(snapshot, Choice(provider, primary.model, config_id))["price"]
    yield "price", f"${price['input']:g} in, ${price['output']:g} out, per million" if price else "unknown"
    if overrides := [
        f"{name}={value}" for name, value in asdict(primary.overrides).items() if value is not None
    ]:
        yield "sets", ", ".join(overrides)
    for fallback in fallbacks:
        channel = fallback.channel
        yield (
            "fallback",
            f"{channel.provider}/{fallback.model} at {channel.base_url}; key: {_key(fallback, keyring)}",
        )
    if len(fallbacks) < len(snapshot.config.models[config_id].fallbacks):
        yield "warning", "a fallback is skipped, as its provider has no address (see `sidecar providers`)"
    if not primary.capabilities.known and (listed := snapshot.catalog.models(provider)) and not price:
        yield "warning", f"the catalog does not have this model{did_you_mean(primary.model, listed)}"


def _key(target: Target, keyring: Keyring) -> str:
    channel = target.channel
    if origin := keyring.origin(channel):
        return origin
    variables = [source.name for source in channel.key_sources if not source.stored]
    variables += [model_key_variable(target.config_id)] if target.config_id and not variables else []
    ways = " or ".join([*variables[:1], "`sidecar auth set`"])
    return f"MISSING; use {ways}" if channel.key_required else f"none; if it needs one, use {ways}"


def _providers(snapshot: Snapshot, keyring: Keyring) -> Iterator[str]:
    shown = []
    for name, provider in snapshot.providers.items():
        channel = snapshot.own_channel(name)
        if channel and (provider.custom or name in snapshot.config.endpoints or keyring.can_call(channel)):
            key = keyring.origin(channel) or ("the client's own" if channel.key_required else "none")
            shown.append(f"  {name} at {channel.base_url}; key: {key}")
    yield (
        "Providers:" if shown else "No provider has a key here. Clients' own keys pass through on /PROVIDER/."
    )
    yield from shown
