"""What a model's name tells, where the catalog has no flag. It holds wherever the model is hosted."""

import re

from sidecar.catalog.target import Target

_OPENAI = re.compile(r"gpt-\d|o\d")
_MISTRAL = re.compile(r"(?:mi[sx]|code?s|devs|magis|minis|pix)tral", re.IGNORECASE)
_CLAUDE_SINCE_4_6 = re.compile(r"claude-[a-z]+-(?:4[-.][6-9]|[5-9])(?!\d)")
_CLAUDE_SINCE_4_7 = re.compile(r"claude-[a-z]+-(?:4[-.][7-9]|[5-9])(?!\d)")
_GEMINI_SINCE_3_5_LITE = re.compile(r"gemini-(?:3\.5-flash-lite|3\.[6-9]|[4-9])")


def is_claude(target: Target) -> bool:
    return "claude" in target.model


def is_mistral(target: Target) -> bool:
    return target.channel.provider == "mistral" or _MISTRAL.search(target.model) is not None


def is_openai_model(target: Target) -> bool:
    return target.channel.provider == "openai" or _OPENAI.match(target.model) is not None


def thinks_adaptively(target: Target) -> bool:
    """Tell whether a Claude takes an effort instead of a budget."""
    flag = target.capabilities.compat.get("forceAdaptiveThinking")
    return bool(flag or _CLAUDE_SINCE_4_6.search(target.model))


def has_fixed_sampling(target: Target) -> bool:
    flag = target.capabilities.compat.get("supportsTemperature")
    return _CLAUDE_SINCE_4_7.search(target.model) is not None if flag is None else not flag


def takes_prefill(target: Target) -> bool:
    """Tell whether a conversation may end with the model's own words."""
    newer = _CLAUDE_SINCE_4_6.search(target.model) or _GEMINI_SINCE_3_5_LITE.search(target.model)
    return not (newer or is_mistral(target))
