"""Where the sidecar's files live."""

from collections.abc import Mapping
from pathlib import Path

from platformdirs import user_config_path


def home_folder(environ: Mapping[str, str]) -> Path:
    if home := environ.get("SIDECAR_HOME"):
        return Path(home).expanduser()
    return user_config_path("sidecar", appauthor=False)


def config_file(given: Path | None, environ: Mapping[str, str]) -> Path:
    return given or home_folder(environ) / "config.yaml"
