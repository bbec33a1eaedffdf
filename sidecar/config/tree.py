"""A config as plain data, while it is being edited."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sidecar.config.credentials import Changes, Credential
from sidecar.config.errors import ConfigError

Data = dict[str, Any]


@dataclass
class Edit:
    """The data need not be valid until the end. `keys` are changed with it, or not at all."""

    data: Data
    stored: Mapping[str, Credential]
    keys: Changes = field(default_factory=dict)

    def section(self, name: str) -> Data:
        return _child(self.data, name)


def get(mapping: object, name: str) -> Any:
    return mapping.get(_spelling(mapping, name)) if isinstance(mapping, dict) else None


def apply(mapping: Data, changes: Mapping[str, Any]) -> None:
    """None removes a setting, and a mapping is applied to the one that is there."""
    for name, value in changes.items():
        if value is None:
            mapping.pop(_spelling(mapping, name), None)
        elif isinstance(value, dict):
            apply(_child(mapping, name), value)
        else:
            mapping[_spelling(mapping, name)] = value


def _spelling(mapping: Data, name: str) -> str:
    """Return a setting's name in the letter case that the file has it in."""
    return next((key for key in mapping if key.lower() == name.lower()), name)


def _child(mapping: Data, name: str) -> Data:
    """Return the mapping under a key, after adding it if need be."""
    key = _spelling(mapping, name)
    if mapping.get(key) is None:
        mapping[key] = {}
    found = mapping[key]
    if not isinstance(found, dict):
        raise ConfigError(f"{name}: must be a mapping")
    return found
