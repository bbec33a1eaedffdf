"""Looking into other programs' settings. An unreadable file says nothing: complaining is their job."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
    except OSError:
        return ""


def parse(text: str, loads: Callable[[str], Any] = json.loads) -> dict[str, Any]:
    try:
        return section(loads(text))
    except (ValueError, RecursionError):
        return {}


def section(data: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        data = section(data).get(key)
    return data if isinstance(data, dict) else {}


def string(data: Any, *keys: str) -> str | None:
    value = section(data, *keys[:-1]).get(keys[-1])
    return value if isinstance(value, str) else None


def upwards(folder: Path, *names: str) -> list[Path]:
    """Those names in the folder and in each folder above it."""
    folder = folder.absolute()
    return [parent / name for parent in (folder, *folder.parents) for name in names]
