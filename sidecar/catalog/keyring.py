"""Finding a channel's key at the moment of the call, so that a rotated one applies at once."""

import hashlib
import logging
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from sidecar.catalog.target import Channel, Cloud, KeySource
from sidecar.config.credentials import PLACEHOLDER, Credential, CredentialStore, is_key
from sidecar.config.errors import ConfigError
from sidecar.config.files import read_file
from sidecar.config.home import home_folder

FRESH_FOR = 0.05  # files are read at most this often, however many calls there are
DEFAULT_KEY = "SIDECAR_API_KEY"

_SIGNS_OF_IDENTITY = {
    Cloud.AZURE: ("AZURE_CLIENT_ID",),
    Cloud.VERTEX: ("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT"),
    Cloud.BEDROCK: (
        "AWS_ACCESS_KEY_ID",
        "AWS_PROFILE",
        "AWS_WEB_IDENTITY_TOKEN_FILE",
        "AWS_CONTAINER_CREDENTIALS_FULL_URI",
        "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    ),
}

log = logging.getLogger(__name__)


def model_key_variable(config_id: str) -> str:
    return f"SIDECAR_MODEL_KEY_{hashlib.sha256(config_id.encode()).hexdigest()[:32].upper()}"


def is_set(variable: str, environ: Mapping[str, str]) -> bool:
    return bool(environ.get(variable) or environ.get(f"{variable}_FILE"))


class Keyring:
    def __init__(self, environ: Mapping[str, str], clock: Callable[[], float] = time.monotonic) -> None:
        self._environ = environ
        self._clock = clock
        self._store = CredentialStore(home_folder(environ))
        self._stale_at = 0.0
        self._fresh: dict[tuple[KeySource, ...], str | None] = {}
        self._stored: dict[str, Credential] = {}
        self._last_in_file: dict[str, str] = {}
        self._problems: dict[str, str] = {}  # by the source that has it; each is logged once

    def key_for(self, channel: Channel) -> str | None:
        if (now := self._clock()) >= self._stale_at:
            self._stale_at = now + FRESH_FOR
            self._fresh.clear()
        try:
            return self._fresh[channel.key_sources]
        except KeyError:
            key = self._fresh[channel.key_sources] = self._find(channel)[1]
            return key

    def origin(self, channel: Channel) -> str | None:
        """Name the place that a call's credential would come from."""
        return self._find(channel)[0] or ("cloud identity" if self._has_identity(channel) else None)

    def can_call(self, channel: Channel) -> bool:
        return not channel.key_required or self.key_for(channel) is not None or self._has_identity(channel)

    def _has_identity(self, channel: Channel) -> bool:
        signs = _SIGNS_OF_IDENTITY[channel.cloud] if channel.cloud and channel.cloud_identity else ()
        return any(map(self._environ.get, signs))

    def _find(self, channel: Channel) -> tuple[str, str] | tuple[None, None]:
        """Return the first place that has a key, and the key."""
        for name, stored in channel.key_sources:
            if stored:
                if key := self._from_store(name):
                    return self._store.path.name, key
            elif key := self._usable(name, self._environ.get(name)):
                return name, key
            elif key := self._from_file(f"{name}_FILE"):
                return f"{name}_FILE", key
        return None, None

    def _from_store(self, name: str) -> str | None:
        try:
            self._stored = self._store.read()
        except ConfigError as error:  # the last good keys stay in use
            self._complain(self._store.path.name, str(error))
        credential = self._stored.get(name)
        return self._usable(f"the stored key of {name}", credential.key if credential else None)

    def _from_file(self, variable: str) -> str | None:
        if not (path := self._environ.get(variable)):
            return None
        try:
            content = read_file(Path(path))
            text = None if content is None else content.decode("utf-8-sig")
        except (ConfigError, ValueError):
            text = None
        if text is None:  # the path stays unnamed: it could be the key, set in the wrong variable
            self._complain(variable, f"{variable} does not name a readable file of UTF-8 text")
            return None
        if text:  # a file is empty for a moment while it is rewritten in place
            self._last_in_file[variable] = text
        return self._usable(variable, self._last_in_file.get(variable))

    def _usable(self, place: str, text: str | None) -> str | None:
        """The agent's placeholder and token are no keys, though it may share our environment."""
        key = (text or "").strip()
        if key in ("", PLACEHOLDER, self._environ.get("SIDECAR_TOKEN")):
            return None
        if not is_key(key):
            self._complain(place, f"{place} is ignored: a key is one line of ASCII")
            return None
        return key

    def _complain(self, place: str, message: str) -> None:
        if self._problems.get(place) != message:
            self._problems[place] = message
            log.warning("%s", message)
