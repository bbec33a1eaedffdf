"""`auth.json`, the store of keys that all of a user's sidecars share."""

import json
import re
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from sidecar.config.errors import ConfigError
from sidecar.config.files import explained, locked, read_file, replace_file

FORMAT_VERSION = 1
MAX_KEY = 16_384
PLACEHOLDER = "sidecar"


class Credential(Struct, frozen=True, kw_only=True):
    type: Literal["api_key"] = "api_key"
    key: str

    def __repr__(self) -> str:
        return f"Credential(type={self.type!r})"


Changes = dict[str, Credential | None]


class Pending(Struct, frozen=True):
    """Changes that go with a new config. They count once its staged copy has been renamed into place."""

    staged_config: str
    changes: Changes


class _Content(Struct, omit_defaults=True, forbid_unknown_fields=True):
    version: int
    credentials: dict[str, Credential]
    pending: Pending | None = None


def model_entry(config_id: str, base_url: str) -> str:
    """The entry of a model with its own address. Another workspace may use the same id for another one."""
    return f"{config_id}@{base_url}"


def is_key(text: str) -> bool:
    """Can this be sent in a header?"""
    return len(text) <= MAX_KEY and text != PLACEHOLDER and bool(re.fullmatch("[!-~]+( [!-~]+)*", text))


def changed(credentials: Mapping[str, Credential], changes: Changes) -> dict[str, Credential]:
    return {name: value for name, value in {**credentials, **changes}.items() if value is not None}


class CredentialStore:
    def __init__(self, home: Path) -> None:
        self.path = home / "auth.json"

    def read(self) -> dict[str, Credential]:
        content = self._parse(read_file(self.path) or b"")
        if content.pending and not Path(content.pending.staged_config).exists():
            return changed(content.credentials, content.pending.changes)
        return content.credentials

    def write(self, credentials: dict[str, Credential], pending: Pending | None = None) -> None:
        """The caller holds the home folder's lock."""
        with explained(self.path.parent, "made private"):
            if not self.path.parent.stat().st_mode & stat.S_ISVTX:  # a shared folder, such as /tmp, stays so
                self.path.parent.chmod(0o700)
            for leftover in self.path.parent.glob(f".{self.path.name}.*.staged"):
                leftover.unlink()  # of a killed command; it may hold a key that has since been removed
        encoded = msgspec.json.encode(_Content(FORMAT_VERSION, credentials, pending))
        replace_file(self.path, msgspec.json.format(encoded) + b"\n", 0o600)

    def withdraw(self, staged_config: Path) -> None:
        """Forget the changes that wait for a config which will not be renamed into place."""
        content = self._parse(read_file(self.path) or b"")
        if content.pending and content.pending.staged_config == str(staged_config):
            self.write(content.credentials)

    def update(self, changes: Changes) -> dict[str, Credential]:
        """Return what was stored before."""
        with locked(self.path.parent):
            before = self.read()
            if (after := changed(before, changes)) != before:
                self.write(after)
        return before

    def _parse(self, text: bytes) -> _Content:
        if not text.strip():
            return _Content(FORMAT_VERSION, {})
        try:
            data = json.loads(text)
        except json.JSONDecodeError as error:
            raise ConfigError(f"{self.path}:{error.lineno}: not valid JSON: {error.msg}") from None
        except (ValueError, RecursionError):
            raise ConfigError(f"{self.path}: not JSON in UTF-8") from None
        if data == {}:
            return _Content(FORMAT_VERSION, {})
        if not isinstance(data, dict) or data.get("version") != FORMAT_VERSION:
            raise ConfigError(
                f'{self.path}: this sidecar reads only the format with "version": {FORMAT_VERSION}'
            )
        try:
            return msgspec.convert(data, _Content, strict=False)
        except msgspec.ValidationError:
            shape = '{"version": 1, "credentials": {"PROVIDER": {"type": "api_key", "key": "..."}}}'
            raise ConfigError(f"{self.path}: must have the shape {shape}") from None
