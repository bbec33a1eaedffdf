"""The snapshot that is in force."""

from sidecar.catalog.snapshot import Snapshot


class LiveConfig:
    """A call keeps the snapshot that it began with. Limits and keys are read from here, so apply at once."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.replace(snapshot)

    def replace(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.current = snapshot.config
