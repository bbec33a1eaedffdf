"""The settings that point one program at a sidecar, as they are gathered."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct
from pydantic import TypeAdapter, ValidationError

from sidecar.config.fields import BaseUrl


class Provider(Struct):
    """What pointing needs from a row of `/catalog/providers`."""

    id: str
    base_url: str | None = None
    configured: bool = False


@dataclass(kw_only=True)
class Plan:
    url: str  # the sidecar's
    environ: Mapping[str, str]  # the user's
    providers: Iterable[Provider]
    can_redirect: bool  # the sidecar is ours to configure
    folder: Path = field(default_factory=Path)  # where the program will run

    variables: dict[str, str] = field(default_factory=dict)
    arguments: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _upstreams: dict[str, str | None] = field(default_factory=dict)  # None: where the config says

    @property
    def home(self) -> Path:
        return Path(self.environ.get("HOME") or Path.home())

    @property
    def endpoints(self) -> dict[str, str]:
        """The addresses that the sidecar must give to built-in providers."""
        return {provider: upstream for provider, upstream in self._upstreams.items() if upstream}

    def has(self, *variables: str) -> bool:
        return any(self.environ.get(name) for name in variables)

    def holds_key(self, provider: str) -> bool:
        """Whether the sidecar has a key of its own for the place where this provider's calls will go."""
        return provider not in self.endpoints and any(
            p.configured for p in self.providers if p.id == provider
        )

    def route(self, provider: str, upstream: str | None, source: str) -> str | None:
        """Return the id of a provider that leads to `upstream`, the base URL that `source` gives, if any.

        None means that no provider can, and so the program's setting must be left as it is.
        """
        try:
            upstream = TypeAdapter(BaseUrl).validate_python(upstream.strip()) if upstream else None
        except ValidationError:
            self.leave(f"{source} is not a plain http:// or https:// base URL")
            return None
        if known := [p.id for p in self.providers if upstream and _root(p.base_url or "") == _root(upstream)]:
            provider, upstream = provider if provider in known else known[0], None
        if upstream and not self.can_redirect:
            self.leave(f"{source} is an address that the sidecar does not know; add it under `endpoints`")
            return None
        if self._upstreams.setdefault(provider, upstream) != upstream:
            return None  # the agent's own, other address came first
        return provider

    def base_url(self, provider: str, version: str = "") -> str:
        """A program whose base URL was a bare host sent no version, and must not begin to."""
        was_bare = provider in self.endpoints and not urlsplit(self.endpoints[provider]).path.strip("/")
        return f"{self.url}/{provider}{'' if was_bare else version}"

    def leave(self, reason: str) -> None:
        self.notes.append(f"{reason}. Those calls will not pass through the sidecar.")


def _root(base_url: str) -> str:
    """Clients differ on whether a base URL ends in the API's version."""
    return base_url.rstrip("/").removesuffix("/v1").removesuffix("/v1beta")
