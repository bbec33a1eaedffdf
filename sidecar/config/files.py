"""Reading and replacing the user's files."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sidecar.config.errors import ConfigError

MAX_FILE_MB = 4
LOCK_WAIT = 60


@contextmanager
def explained(path: Path, verb: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ConfigError(f"{path}: cannot be {verb}: {error.strerror or error}") from error


def read_file(path: Path) -> bytes | None:
    """Return None if there is no such file."""
    with explained(path, "read"):
        try:
            with path.open("rb") as file:
                content = file.read(MAX_FILE_MB * 2**20 + 1)
        except (FileNotFoundError, NotADirectoryError):
            return None
    if len(content) > MAX_FILE_MB * 2**20:
        raise ConfigError(f"{path}: is larger than the limit of {MAX_FILE_MB} MB")
    return content


def stage(path: Path, content: bytes, mode: int) -> Path:
    """Write a durable copy beside `path`, ready to be renamed onto it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=".staged")
    staged = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        staged.chmod(mode)
    except BaseException:
        staged.unlink()
        raise
    return staged


def replace_file(path: Path, content: bytes, mode: int) -> None:
    """Readers see the old content or the new, and a symbolic link stays one."""
    real = path.resolve()
    with explained(path, "written"):
        staged = stage(real, content, mode)
        try:
            staged.replace(real)
        except OSError:
            staged.unlink()
            raise


@contextmanager
def locked(home: Path) -> Iterator[None]:
    """Make this process the only one that edits. The system frees the lock of one that is killed."""
    from filelock import FileLock, Timeout

    lock = FileLock(home / ".lock", timeout=LOCK_WAIT, mode=0o600)
    with explained(home, "written"):
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise ConfigError(f"{home}: another command has been editing it for {LOCK_WAIT} s") from None
    try:
        yield
    finally:
        lock.release()
