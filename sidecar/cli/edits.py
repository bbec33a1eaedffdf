"""What the commands that change the config and the stored keys share."""

import os
import re
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from sidecar.catalog.snapshot import build_snapshot
from sidecar.cli.options import BadInput, config_errors
from sidecar.config.credentials import MAX_KEY, Credential, is_key
from sidecar.config.errors import did_you_mean
from sidecar.config.home import config_file, home_folder
from sidecar.config.tree import Data, Edit

key_option = click.option(
    "--key-stdin", is_flag=True, help="Also store a key, from a hidden prompt or from standard input."
)
header_option = click.option(
    "--header", "headers", multiple=True, metavar="'NAME: VALUE'", help="Repeatable. No value removes it."
)
unset_option = click.option("--unset", multiple=True, metavar="SETTING", help="Remove a setting. Repeatable.")


@contextmanager
def transaction(config_path: Path | None) -> Iterator[Edit]:
    from sidecar.config.editing import editing  # listing does not need the YAML library

    path, home = config_file(config_path, os.environ), home_folder(os.environ)
    with config_errors(), editing(path, home, lambda config: build_snapshot(config, os.environ)) as edit:
        yield edit


def read_key(owner: str) -> Credential:
    """Keys are never arguments, which other users and the shell's history can see."""
    if sys.stdin.isatty():
        key = click.prompt(f"Key for {owner}", hide_input=True, err=True)
    else:
        key = sys.stdin.buffer.read(2 * MAX_KEY).decode("utf-8-sig", "replace")
    if not is_key(key := key.strip()):
        raise BadInput(f"Nothing was stored: a key is one line of ASCII, of 1 to {MAX_KEY} characters.")
    return Credential(key=key)


def existing(entries: Mapping[str, Any], name: str, kind: str) -> Data:
    if not isinstance(entry := entries.get(name), dict):
        raise BadInput(f"There is no {kind} {name!r}{did_you_mean(name, entries) or '.'}")
    return entry


def changes_from(
    options: Mapping[str, Any], unset: Collection[str] = (), known: Collection[str] = ()
) -> Data:
    """Turn the options that were given into settings, as `tree.apply` takes them."""
    changes: Data = dict.fromkeys(name.replace("-", "_") for name in unset)
    for name in changes.keys() - known:
        raise BadInput(f"There is no setting {name!r}{did_you_mean(name, known) or '.'}")
    for name, value in options.items():
        if name == "headers" and value:
            changes[name] = dict(map(_header, value))
        elif value not in (None, ()):
            changes[name] = list(value) if isinstance(value, tuple) else value
    return changes


def _header(text: str) -> tuple[str, str | None]:
    if not (found := re.fullmatch("([^:=]*)[:=](.*)", text, re.DOTALL)):
        raise BadInput("A header is given as 'NAME: VALUE'.")
    return found[1].strip(), found[2].strip() or None
