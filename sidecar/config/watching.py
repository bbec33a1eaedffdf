"""Noticing that the config file has changed."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path

from sidecar.config.errors import ConfigError

POLL = 0.25


class WatchedFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._loaded = self._version()
        self._has_had_content = self._loaded is not None

    async def changes(self) -> AsyncIterator[None]:
        """Yield once a new version has stood still for one poll, so that a half-written file is not read."""
        seen = self._loaded
        while True:
            await asyncio.sleep(POLL)
            before, seen = seen, self._version()
            if seen == before != self._loaded:
                self._loaded = seen
                yield

    def check_still_there(self) -> None:
        """A file that is being regenerated must not take the budgets and addresses with it meanwhile."""
        if self._version() is not None:
            self._has_had_content = True
        elif self._has_had_content:
            raise ConfigError(f"{self._path} is missing or empty. For the defaults, write {{}} in it.")

    def _version(self) -> tuple[int, int, int] | None:
        """Follows links, which is how Kubernetes swaps a ConfigMap."""
        try:
            status = self._path.stat()
        except OSError:
            return None
        return (status.st_ino, status.st_size, status.st_mtime_ns) if status.st_size else None
