"""Changing the config and the stored keys as one transaction."""

import json
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from sidecar.config.credentials import CredentialStore, Pending, changed
from sidecar.config.errors import ConfigError, InvalidConfig
from sidecar.config.files import explained, locked, read_file, stage
from sidecar.config.loading import validate_config
from sidecar.config.rewriting import rewritten
from sidecar.config.schema import Config
from sidecar.config.tree import Data, Edit
from sidecar.config.yaml_text import parse_data

MAX_JSON_TOKENS = 2_000_000  # aliases can make a small file stand for an enormous tree


@contextmanager
def editing(path: Path, home: Path, check: Callable[[Config], object]) -> Iterator[Edit]:
    """Commit at the end of the block, if `check` accepts the new config."""
    store = CredentialStore(home)
    with locked(home):
        content = read_file(path) or b""
        old = parse_data(content, path) or {}
        edit = Edit(_unshared(old, path), store.read())
        yield edit
        data = _without_new_blanks(edit.data, old)
        try:
            check(validate_config(data))
        except InvalidConfig as error:
            raise ConfigError(f"{path} is unchanged, because it would not be valid:\n{error}") from None
        _commit(path, rewritten(content, data, path), store, edit)


def _unshared(data: Any, path: Path) -> Data:
    """Return a copy in which no two places are one object, as they are after a YAML alias."""
    if not isinstance(data, dict):
        raise ConfigError(f"{path}: must be a mapping of settings")
    with suppress(TypeError, ValueError, RecursionError):
        copy: Data = json.loads("".join(islice(json.JSONEncoder().iterencode(data), MAX_JSON_TOKENS)))
        return copy
    raise ConfigError(f"{path}: it is not a plain tree of settings")


def _without_new_blanks(data: Data, old: Data) -> Data:
    """Looking into a section that is missing or empty is no change."""
    kept = {name: value for name, value in data.items() if value != {} or name in old}
    return {name: value if value or old.get(name) else old.get(name, value) for name, value in kept.items()}


def _commit(path: Path, content: bytes, store: CredentialStore, edit: Edit) -> None:
    """Renaming the config is the one step that decides. Whoever reads the keys sees whether it was taken."""
    real = path.resolve()
    before = dict(edit.stored)
    after = changed(before, edit.keys)
    with explained(path, "written"):
        staged = stage(real, content, stat.S_IMODE(real.stat().st_mode) if real.exists() else 0o644)
        try:
            if after != before:
                store.write(before, Pending(str(staged), edit.keys))
            staged.replace(real)
        except BaseException:
            if staged.exists():
                store.withdraw(staged)
                staged.unlink()
            raise
    if after != before:
        with suppress(ConfigError):  # committed already: this only tidies up
            store.write(after)
