"""Readable ids for configured models."""

import re
from collections.abc import Container
from itertools import chain, count


def readable_id(provider: str, model: str, taken: Container[str]) -> str:
    """Return the model's name; if that is taken, with its provider's before it, and then a number after."""
    plain = _slug(model)
    prefixed = f"{_slug(provider)}-{plain}"
    candidates = chain((plain, prefixed), (f"{prefixed}-{number}" for number in count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9._-]+", "-", name.lower())[:80].strip("._-") or "model"
