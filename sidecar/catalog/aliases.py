"""The built-in short names. Each means the newest model of a family, so they follow the catalog."""

import re

from sidecar.catalog.data import Catalog

_VERSION = r"(\d+)(?:[.-](\d{1,2}))?"
FAMILIES = {
    "sonnet": ("anthropic", f"claude-sonnet-{_VERSION}"),
    "opus": ("anthropic", f"claude-opus-{_VERSION}"),
    "haiku": ("anthropic", f"claude-haiku-{_VERSION}"),
    "fable": ("anthropic", f"claude-fable-{_VERSION}"),
    "claude": ("anthropic", f"claude-sonnet-{_VERSION}"),
    "gpt": ("openai", f"gpt-{_VERSION}(?:-sol)?"),
    "gemini": ("google", f"gemini-{_VERSION}-pro(?:-preview)?"),
    "flash": ("google", f"gemini-{_VERSION}-flash"),
    "grok": ("xai", f"grok-{_VERSION}"),
    "deepseek": ("deepseek", f"deepseek-v{_VERSION}-pro"),
}


def built_in_alias(alias: str, catalog: Catalog) -> str | None:
    """Return `provider/model`."""
    if alias not in FAMILIES:
        return None
    provider, pattern = FAMILIES[alias]
    members = [found for model in catalog.models(provider) if (found := re.fullmatch(pattern, model))]
    newest = max(members, key=lambda found: (int(found[1]), int(found[2] or 0)), default=None)
    return f"{provider}/{newest[0]}" if newest else None
