"""`sidecar completion`, and the completion of providers' and models' names."""

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from sidecar.config.errors import ConfigError

if TYPE_CHECKING:
    from sidecar.catalog.snapshot import Snapshot

_SHELLS = {shell.name: shell for shell in (BashComplete, ZshComplete, FishComplete)}


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print the completion script for a shell.

    \b
    bash, zsh:  eval "$(sidecar completion bash)"
    fish:       sidecar completion fish | source
    """
    click.echo(_SHELLS[shell](ctx.find_root().command, {}, "sidecar", "_SIDECAR_COMPLETE").source())


def _completer(
    names: Callable[["Snapshot"], Iterable[str]],
) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(ctx: click.Context, _: click.Parameter, typed: str) -> list[str]:
        from sidecar.catalog.snapshot import load_snapshot

        try:
            snapshot = load_snapshot(ctx.params.get("config_path"), os.environ)
        except ConfigError:
            return []
        return [name for name in names(snapshot) if name.startswith(typed) and _is_one_word(name)]

    return complete


def _is_one_word(name: str) -> bool:
    """A completion is pasted into the command line unquoted."""
    return all(character.isalnum() or character in "-_./:@" for character in name)


complete_provider = _completer(lambda snapshot: snapshot.providers)
complete_configured_model = _completer(lambda snapshot: snapshot.config.models)
complete_model = _completer(
    lambda snapshot: (
        f"{name}/{model}" for name in snapshot.providers for model in snapshot.catalog.models(name)
    )
)
