"""Noticing that the config file has changed."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path

POLL = 0.25

Version = tuple[int, int, int] | None


def version_of(path: Path) -> Version:
    """Follows links, which is how Kubernetes swaps a ConfigMap."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


async def changes(path: Path, loaded: Version) -> AsyncIterator[None]:
    """Yield once a new version has stood still for one poll, so that a half-written file is not read."""
    seen = loaded
    while True:
        await asyncio.sleep(POLL)
        before, seen = seen, version_of(path)
        if seen == before != loaded:
            loaded = seen
            yield
