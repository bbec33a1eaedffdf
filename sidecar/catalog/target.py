"""Where a call can go: what a name or a path resolves to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from sidecar.config.schema import Timeouts, UserPrice
from sidecar.core.api import Api


class Auth(StrEnum):
    """The header that carries a channel's key."""

    BEARER = "authorization"
    X_API_KEY = "x-api-key"
    X_GOOG_API_KEY = "x-goog-api-key"
    API_KEY = "api-key"
    CLOUDFLARE = "cf-aig-authorization"

    def header_value(self, key: str) -> str:
        return f"Bearer {key}" if self.endswith("authorization") else key


class Cloud(StrEnum):
    """A platform that serves the makers' APIs at its own paths, and accepts its own identities."""

    AZURE = "azure"
    VERTEX = "vertex"
    BEDROCK = "bedrock"


class KeySource(NamedTuple):
    """An environment variable (or its `_FILE` twin), or an entry of `auth.json`."""

    name: str
    stored: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Channel:
    """A provider, an address and the places to look for a key. It never holds the key."""

    provider: str
    base_url: str
    auth: Auth = Auth.BEARER
    key_sources: tuple[KeySource, ...] = ()
    key_required: bool = True
    headers: tuple[tuple[str, str], ...] = ()  # the user's, which replace the client's
    default_headers: tuple[tuple[str, str], ...] = ()  # the provider's, sent where the client set none
    cloud: Cloud | None = None
    cloud_identity: bool = False  # without a key, the process's own cloud identity may be sent here
    region: str | None = None
    project: str | None = None
    subscription: bool = False  # every call here is covered by a plan


@dataclass(frozen=True, slots=True, kw_only=True)
class Capabilities:
    """The defaults are what is assumed of a model that the catalog does not know."""

    known: bool = False
    input: tuple[str, ...] = ("text",)
    reasoning_efforts: tuple[str, ...] = ()
    service_tiers: tuple[str, ...] = ()
    verbosities: tuple[str, ...] = ()
    context_window: int = 128_000
    max_output_tokens: int = 32_000
    effort_values: Mapping[str, str | None] = field(default_factory=dict)  # an effort in the vendor's words
    compat: Mapping[str, Any] = field(default_factory=dict)  # how the vendor departs from its API


@dataclass(frozen=True, slots=True, kw_only=True)
class Overrides:
    temperature: float | None = None
    max_output_tokens: int | None = None
    reasoning_effort: str | None = None
    service_tier: str | None = None
    verbosity: str | None = None


NO_OVERRIDES = Overrides()


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Target:
    """One model on one channel. Targets compare by identity, so they are cheap keys for caches."""

    channel: Channel
    api: Api
    model: str  # empty for a request that names none
    timeouts: Timeouts
    capabilities: Capabilities = Capabilities()
    overrides: Overrides = NO_OVERRIDES
    price: UserPrice | None = None
    config_id: str | None = None
    direct: bool = False  # named by the client's own path, which is then passed on as it came


Route = tuple[Target, ...]
"""The primary, then its fallbacks."""
