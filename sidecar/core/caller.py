"""Who is calling."""

from enum import StrEnum

from msgspec import Struct


class Priority(StrEnum):
    """Most urgent first."""

    FOREGROUND = "foreground"
    BACKGROUND = "background"
    INTERNAL = "internal"


class Caller(Struct, frozen=True, kw_only=True, gc=False):
    """What a request's headers say. `session` and `owner` are None where they must be inferred."""

    agent: str = "unknown"
    priority: Priority = Priority.FOREGROUND
    session: str | None = None
    owner: str | None = None
    patience: float | None = None  # seconds that the client waits for response headers
    tolerates_processing: bool = False  # `102 Processing` does it no harm
    kept_alive_by_processing: bool = False  # and restarts its timer
