"""Tool names and call ids that a target accepts. Each depends on its input alone, so caches keep hitting."""

import re
import secrets

from xxhash import xxh3_128_hexdigest

from sidecar.catalog.target import Target
from sidecar.wire.families import (
    is_mistral,
)

PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")  # suits every provider but Mistral
MISTRAL_ID = re.compile(r"[A-Za-z0-9]{9}")

_PORTABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_UNFIT_IN_NAME = re.compile(r"^[^A-Za-z_]|[^A-Za-z0-9_-]")
_DEFAULT_NAMESPACE = "functions"


def id_rule(target: Target) -> re.Pattern[str]:
    return MISTRAL_ID if is_mistral(target) else PORTABLE_ID


def fit_id(call_id: str, rule: re.Pattern[str]) -> str:
    if rule.fullmatch(call_id):
        return call_id
    digest = xxh3_128_hexdigest(call_id.encode(errors="replace"))
    return digest[:9] if rule is MISTRAL_ID else f"call_{digest[:24]}"


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


def fit_name(name: str, namespace: str | None) -> str:
    if namespace and namespace != _DEFAULT_NAMESPACE:
        name = f"{namespace}__{name}"
    if _PORTABLE_NAME.fullmatch(name):
        return name
    return f"{_UNFIT_IN_NAME.sub('_', name)[:55]}_{xxh3_128_hexdigest(name.encode())[:8]}"
