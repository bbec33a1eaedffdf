"""Recognising a key, to keep it out of the config and out of messages."""

import re

_KEY = re.compile(
    r"(?<![A-Za-z0-9])(?:"
    r"(?:sk|xai|pplx|csk|nvapi)-(?=[\w-]{0,200}(?:[A-Z]|[a-z0-9]{20}))[\w-]{16,}"
    r"|(?:gsk|hf|fw|ghp|gho|ghu|github_pat)_[A-Za-z0-9_]{20,}"
    r"|AIza[\w-]{20,}|A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w.-]{16,})"
)
_SCHEME = re.compile(r"\s*(?:(?:bearer|basic)\s+\S|sk-)", re.IGNORECASE)
_CREDENTIAL_NAME = re.compile(
    r"(?:^|[-_])(?:authorization|authentication|auth|token|secret|password|cookie|credentials?|jwt"
    r"|(?:api|access|subscription|license|functions|virtual|private|master|app|client)[-_]?key)$"
    r"|^(?:x[-_])?key$",
    re.IGNORECASE,
)

KEY_REFUSAL = (
    "a key must not be written in the config: "
    "name its variable in `api_key_env`, or store it with `sidecar auth set`"
)


def holds_key(text: str) -> bool:
    return bool(_SCHEME.match(text) or _KEY.search(text))


def names_credential(name: str) -> bool:
    """Is this the name of a header or setting whose value is a credential?"""
    return bool(_CREDENTIAL_NAME.search(name))


def redact(text: str) -> str:
    """Hide what looks like a key, in a message that quotes a name which the user typed."""
    return _KEY.sub("[hidden]", text)
