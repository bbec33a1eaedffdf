"""A real receiver of OTLP spans: Arize Phoenix."""

import os
from contextlib import contextmanager
from pathlib import Path

from tests.programs.process import free_port, serving


@contextmanager
def phoenix(folder: Path):
    """Give its URL, which is also its OTLP endpoint."""
    port = free_port()
    environ = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "PHOENIX_HOST": "127.0.0.1",
        "PHOENIX_PORT": str(port),
        "PHOENIX_GRPC_PORT": str(free_port()),
        "PHOENIX_TELEMETRY_ENABLED": "false",
        "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    }
    url = f"http://127.0.0.1:{port}"
    with serving(["phoenix", "serve"], f"{url}/readyz", folder / "phoenix.log", env=environ, patience=240):
        yield url
