"""Bounds the label values that clients choose."""

from collections.abc import Callable

MAX_PROVIDERS = 50
MAX_MODELS = 50
MAX_AGENTS = 20
MAX_LENGTH = 128
OTHER = "other"

ModelLabels = tuple[str, str]
"""Provider and model."""


def _tidy(name: str) -> str:
    return name[:MAX_LENGTH].encode(errors="replace").decode() or "unknown"


class Names:
    """The first `limit` names stand for themselves, and later ones are `other`."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.known: set[str] = set()

    def label(self, name: str) -> str:
        if name in self.known:
            return name
        name = _tidy(name)
        if len(self.known) < self._limit:
            self.known.add(name)
        return name if name in self.known else OTHER


class Models:
    """Like `Names`, where one name at two providers is two models. `on_new` hears of each once."""

    def __init__(self, on_new: Callable[[ModelLabels], None]) -> None:
        self.providers = Names(MAX_PROVIDERS)
        self._known: set[ModelLabels] = set()
        self._on_new = on_new

    def labels(self, provider: str, model: str) -> ModelLabels:
        labels = (provider, model)
        if labels in self._known:
            return labels
        labels = (self.providers.label(provider), _tidy(model))
        if labels not in self._known and len(self._known) >= MAX_MODELS:
            labels = (labels[0], OTHER)
        if labels not in self._known:
            self._known.add(labels)
            self._on_new(labels)
        return labels
