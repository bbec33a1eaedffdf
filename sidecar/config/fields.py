"""The kinds of value in a config. No message quotes a value: it could be a key in the wrong place."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

from sidecar.config.errors import MAX_NAME
from sidecar.config.secrets import KEY_REFUSAL, holds_key, names_credential

PROVIDER_ID = "^[a-z][a-z0-9._-]{0,63}$"
RESERVED_IDS = frozenset({"v1", "v1beta", "catalog", "calls", "events", "status", "ui", "admin"})
_MANAGED_HEADERS = re.compile(
    r"host|connection|upgrade|te|transfer-encoding|content-(length|encoding)|accept-encoding|x-sidecar-.*"
)


def _provider_id(name: str) -> str:
    if not re.fullmatch(PROVIDER_ID, name):
        raise ValueError(f"a provider's id must match {PROVIDER_ID}")
    if name in RESERVED_IDS:
        raise ValueError("this id is reserved for one of the sidecar's own routes")
    return name


def _name(name: str) -> str:
    if not name.isprintable():
        raise ValueError("must not hold control characters")
    return name


def checked_base_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna")
        valid = parts.scheme in ("http", "https") and host and parts.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r'[^!-~]|[{}<>"\\]', url):
        raise ValueError("must be a whole http:// or https:// URL, such as https://llm.example.com/v1")
    if "@" in parts.netloc or holds_key(parts.path):
        raise ValueError(KEY_REFUSAL)
    if "?" in url or "#" in url:
        raise ValueError("a base URL takes no query or fragment, and never a key")
    if parts.path.rstrip("/").endswith(("/chat/completions", "/v1/messages", "/v1/responses")):
        raise ValueError("give the base URL, without the path of the call that is added to it")
    return parts.geturl().rstrip("/")


def _variable(name: str) -> str:
    if holds_key(name) or not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,127}|[a-z_][a-z0-9_]{0,23}", name):
        raise ValueError(
            "must be the name of an environment variable, such as CORP_KEY, and not the key itself"
        )
    return name


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[!#$%&'*+.^`|~\w-]+", name, re.ASCII):
        raise ValueError("is not a valid header name")
    if names_credential(name):
        raise ValueError(f"this is a credential header, and {KEY_REFUSAL}")
    if _MANAGED_HEADERS.fullmatch(name.lower()):
        raise ValueError("the sidecar sets this header itself")
    return name.lower()


def _header_value(value: str) -> str:
    if holds_key(value):
        raise ValueError(KEY_REFUSAL)
    if not (value.isascii() and value.isprintable()):
        raise ValueError("a header's value must be one line of ASCII")
    return value


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | dict) else value


AnyCase = BeforeValidator(_lower)
OneOrMany = BeforeValidator(_listed)

Seconds = Annotated[float, Field(gt=0, le=1e9)]
SecondsOrZero = Annotated[float, Field(ge=0, le=1e9)]
Count = Annotated[int, Field(ge=1, le=10**9)]
CountOrZero = Annotated[int, Field(ge=0, le=10**9)]
Dollars = Annotated[float, Field(ge=0, le=1e9)]
Megabytes = Annotated[float, Field(gt=0, le=1e9)]

Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME), AfterValidator(_name)]
Word = Annotated[Name, AnyCase]
Effort = Annotated[Word, AfterValidator(lambda effort: "none" if effort == "off" else effort)]
ProviderId = Annotated[str, AfterValidator(_provider_id), Field(json_schema_extra={"pattern": PROVIDER_ID})]
BaseUrl = Annotated[str, Field(max_length=2048), AfterValidator(checked_base_url)]
Variable = Annotated[str, AfterValidator(_variable)]
Headers = Annotated[
    dict[Annotated[str, AfterValidator(_header_name)], Annotated[str, AfterValidator(_header_value)]],
    Field(max_length=64),
]
