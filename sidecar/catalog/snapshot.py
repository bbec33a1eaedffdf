"""A config and the catalog, resolved. A reload builds a new snapshot; calls keep the one they began with."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from sidecar.catalog.checks import Checks
from sidecar.catalog.data import load_catalog
from sidecar.catalog.keyring import Keyring
from sidecar.catalog.names import Choice, Names
from sidecar.catalog.providers import Way, providers_of
from sidecar.catalog.routes import Routes
from sidecar.catalog.target import Channel, Route
from sidecar.config.errors import InvalidConfig
from sidecar.config.home import config_file
from sidecar.config.loading import MAX_PROBLEMS_SHOWN, located, parse_config, read_config
from sidecar.config.schema import Config
from sidecar.config.secrets import redact
from sidecar.core.api import Api
from sidecar.core.bounded import Recent
from sidecar.core.refusal import Reason, Refusal

MAX_REMEMBERED = 4096
MAX_MODEL_ID = 2048  # that of a Bedrock ARN


class Snapshot:
    def __init__(
        self,
        config: Config,
        environ: Mapping[str, str],
        path: Path | None = None,
        borrowed: Collection[str] = (),
    ) -> None:
        """`borrowed` names the providers whose `endpoints` entry the user did not write in a config."""
        self.config = config
        self.path = path
        self.catalog = load_catalog(environ)
        self.providers = providers_of(config, self.catalog, environ, borrowed)
        self.names = Names(config, self.catalog, self.providers)
        if problems := list(islice(Checks(config, self.catalog, self.names).problems(), MAX_PROBLEMS_SHOWN)):
            raise InvalidConfig(*problems)
        self.routes = Routes(config, self.catalog, self.providers, self.names, environ)
        self._direct: Recent[tuple[str, Api | None, str | None], Route] = Recent(MAX_REMEMBERED)
        self._named: Recent[tuple[str | None, Api | None], Route] = Recent(MAX_REMEMBERED)
        self._bare: Recent[tuple[str, Api | None], list[Route]] = Recent(MAX_REMEMBERED)
        self._allowed: Recent[Channel, bool] = Recent(MAX_REMEMBERED)
        self._hints: Recent[str, str] = Recent(64)

    def has_provider(self, provider: str) -> bool:
        return provider in self.providers

    def provider_api(self, provider: str) -> Api:
        return self.providers[provider].profile.api

    def direct(self, provider: str, api: Api | None, model: str | None) -> Route:
        """Route a call on `/{provider}/...`. Raises a `Refusal` if the provider's address is not known."""
        if route := self._direct.get((provider, api, model)):
            return route
        if model and len(model) > MAX_MODEL_ID:
            return self.direct(provider, api, None)
        route = self.routes.route(
            Choice(provider, model or ""), api or self.provider_api(provider), direct=True
        )
        self._direct.put((provider, api, model), route)
        return route

    def by_name(self, name: str | None, api: Api | None, keyring: Keyring) -> Route:
        """Route a call by its model's name; without one, to `default_model`. `api` is the client's."""
        if route := self._named.get((name, api)):
            return route
        wanted = name or self.config.default_model
        if not wanted:
            raise Refusal(
                Reason.UNKNOWN_MODEL, "The request names no model, and there is no `default_model`."
            )
        if len(wanted) > MAX_MODEL_ID:
            raise Refusal(Reason.UNKNOWN_MODEL, f"A model's name has at most {MAX_MODEL_ID} characters.")
        if (wanted, api) not in self._bare and (choice := self.names.exact(wanted)):
            route = self.routes.route(choice, api)
            self._named.put((name, api), route)
            return route
        return self._by_model_id(wanted, api, keyring)

    def allows(self, channel: Channel) -> bool:
        """Would this config still send that channel's key to that address?"""
        if (allowed := self._allowed.get(channel)) is None:
            allowed = any(
                ours.base_url == channel.base_url and set(ours.key_sources) >= set(channel.key_sources)
                for ours in self._channels(channel.provider)
            )
            self._allowed.put(channel, allowed)
        return allowed

    def own_channel(self, provider: str) -> Channel | None:
        """Return None if the provider has no address."""
        if self.providers[provider].no_address:
            return None
        return self.routes.channel(Way(provider), self.provider_api(provider))

    def usable_providers(self, keyring: Keyring) -> list[str]:
        """Return those that have an address and, if they need one, a credential."""
        return [
            name
            for name in self.providers
            if (channel := self.own_channel(name)) and keyring.can_call(channel)
        ]

    def _channels(self, provider: str) -> Iterator[Channel]:
        configured = (
            Way.of(name, model) for name, model in self.config.models.items() if model.provider == provider
        )
        for way in (Way(provider), *configured) if provider in self.providers else ():
            with suppress(Refusal):
                yield from (self.routes.channel(way, api) for api in Api)

    def _by_model_id(self, name: str, api: Api | None, keyring: Keyring) -> Route:
        """Keys come and go, so the choice among the providers that have the model is made for each call."""
        if (routes := self._bare.get((name, api))) is None:
            routes = []
            for choice in self.names.holders(name):
                with suppress(Refusal):
                    routes.append(self.routes.route(choice, api))
            self._bare.put((name, api), routes)
        usable = [route for route in routes if keyring.can_call(route[0].channel)]
        if len(usable) == 1:
            return usable[0]
        raise Refusal(Reason.UNKNOWN_MODEL, redact(self._why_unknown(name, routes, usable, keyring)))

    def _why_unknown(self, name: str, routes: list[Route], usable: list[Route], keyring: Keyring) -> str:
        spelled = ", ".join(f"{first.channel.provider}/{first.model}" for first, *_ in (usable or routes)[:6])
        if usable:
            return f"Several providers have the model {name!r}. Name one: {spelled}."
        if routes:
            return f"No provider with a credential has the model {name!r}. With one, it would be: {spelled}."
        if name not in self._hints:
            model_ids = (
                model for each in self.usable_providers(keyring) for model in self.catalog.models(each)
            )
            self._hints.put(name, self.names.hint(name, model_ids))
        return (
            f"Unknown model {name[:200]!r}{self._hints[name] or '. GET /v1/models lists the usable names.'}"
        )


def build_snapshot(config: Config, environ: Mapping[str, str]) -> Snapshot:
    return Snapshot(config, environ)


def load_snapshot(config_path: Path | None, environ: Mapping[str, str]) -> Snapshot:
    """Without a path, read the home folder's config, if there is one."""
    path = config_file(config_path, environ)
    content = read_config(path, required=config_path is not None)
    config = parse_config(content, path)
    with located(path, content):
        return Snapshot(config, environ, path)
