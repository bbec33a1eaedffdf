"""The providers of one config, built in or custom, and the channels that lead to them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from sidecar.catalog import addresses
from sidecar.catalog.data import Catalog, Reach
from sidecar.catalog.keyring import DEFAULT_KEY, is_set, model_key_variable
from sidecar.catalog.profiles import GENERIC_PROFILES, PROFILES, Profile
from sidecar.catalog.target import Auth, Channel, Cloud, KeySource
from sidecar.config.credentials import model_entry
from sidecar.config.schema import Config, ModelConfig, ProviderConfig
from sidecar.core.api import Api
from sidecar.core.refusal import Reason, Refusal

_USUAL_AUTH = {Api.ANTHROPIC: Auth.X_API_KEY, Api.GEMINI: Auth.X_GOOG_API_KEY}


@dataclass(frozen=True, slots=True, kw_only=True)
class Provider:
    id: str
    profile: Profile
    addresses: Mapping[Api, str]
    no_address: str | None = None  # what to set, where the address is not known
    custom: bool = False
    borrowed: bool = False  # its address came from the environment: no stored key goes there
    headers: tuple[tuple[str, str], ...] = ()
    default_headers: tuple[tuple[str, str], ...] = ()

    @property
    def key_variables(self) -> list[str]:
        return self.profile.key_variables.split()

    @property
    def key_sources(self) -> list[KeySource]:
        stored = [] if self.borrowed else [KeySource(self.id, stored=True)]
        return [*map(KeySource, self.key_variables), *stored]

    @property
    def needs_key(self) -> bool:
        return bool(self.key_variables) if self.custom else not self.borrowed

    def auth(self, api: Api) -> Auth:
        return self.profile.auth or _USUAL_AUTH.get(api, Auth.BEARER)

    def address(self, api: Api, base_url: str | None = None) -> str:
        main = self.profile.api
        if base_url:
            known = addresses.moved(self.addresses, main, base_url, self.profile.cloud)
        elif self.no_address:
            raise Refusal(
                Reason.UNKNOWN_ROUTE, f"The provider {self.id!r} has no address: {self.no_address}."
            )
        else:
            known = dict(self.addresses)
        return known.get(api) or addresses.for_other_api(known[main], main, api)


def providers_of(
    config: Config, catalog: Catalog, environ: Mapping[str, str], borrowed: Collection[str]
) -> dict[str, Provider]:
    providers = {
        name: _built_in(name, catalog.file.providers[name].reach, config.endpoints.get(name), environ)
        for name in PROFILES
    }
    for name in borrowed:
        providers[name] = replace(providers[name], borrowed=True)
    for name, profile in GENERIC_PROFILES.items():
        hint = "it takes the `base_url` of a configured model, which is called by its name"
        providers[name] = Provider(id=name, profile=profile, addresses={}, no_address=hint)
    return providers | {name: _custom(name, custom) for name, custom in config.providers.items()}


def _built_in(name: str, reach: Reach, endpoint: str | None, environ: Mapping[str, str]) -> Provider:
    profile = PROFILES[name]
    provider = Provider(
        id=name, profile=profile, addresses=reach.addresses, default_headers=tuple(reach.headers.items())
    )
    if endpoint:
        return replace(
            provider, addresses=addresses.moved(reach.addresses, profile.api, endpoint, profile.cloud)
        )
    try:
        known = {api: addresses.filled(url, environ) for api, url in reach.addresses.items()}
    except addresses.UnknownAddress as error:
        return replace(provider, no_address=f"{error}, or give it an `endpoints` entry")
    return replace(provider, addresses=known)


def _custom(name: str, custom: ProviderConfig) -> Provider:
    profile = Profile(
        custom.name or name,
        custom.api_key_env or "",
        api=custom.api,
        auth=Auth(custom.key_header) if custom.key_header else None,
        cloud=Cloud.BEDROCK if addresses.bedrock_region(custom.base_url) else None,
    )
    address = addresses.normalised(custom.base_url, custom.api)
    headers = tuple(custom.headers.items())
    return Provider(id=name, profile=profile, addresses={custom.api: address}, custom=True, headers=headers)


@dataclass(frozen=True, slots=True)
class Way:
    """A channel before its API is chosen: a provider, and what a configured model changes about it."""

    provider: str
    config_id: str | None = None  # whose key comes first
    base_url: str | None = None
    headers: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, config_id: str, model: ModelConfig) -> "Way":
        return cls(model.provider, config_id, model.base_url, tuple(model.headers.items()))


def channel_for(
    provider: Provider, way: Way, api: Api, default: Way | None, environ: Mapping[str, str]
) -> Channel:
    """`default` is the way of `default_model`."""
    url = provider.address(api, way.base_url)
    cloud = provider.profile.cloud
    trusted = (
        provider.custom or not way.base_url or (not provider.no_address and url == provider.address(api))
    )
    sources = _own_keys(way, environ) + (provider.key_sources if trusted else [])
    is_default = default and (default.provider, default.base_url) == (way.provider, way.base_url)
    if is_default and is_set(DEFAULT_KEY, environ):
        sources.append(KeySource(DEFAULT_KEY))
    identity = cloud is not None and (trusted or bool(addresses.bedrock_region(url)))
    return Channel(
        provider=provider.id,
        base_url=url,
        auth=provider.auth(api),
        key_sources=tuple(sources),
        key_required=identity or (trusted and provider.needs_key),
        headers=tuple(dict(provider.headers + way.headers).items()),
        default_headers=provider.default_headers,
        cloud=cloud,
        cloud_identity=identity,
        region=addresses.region_of(cloud, url, environ),
        project=environ.get("GOOGLE_CLOUD_PROJECT") if cloud is Cloud.VERTEX else None,
        subscription=provider.profile.subscription,
    )


def _own_keys(way: Way, environ: Mapping[str, str]) -> list[KeySource]:
    """A variable that is not set is left out, so that models with no key of their own share a channel."""
    if way.config_id is None:
        return []
    variable = model_key_variable(way.config_id)
    sources = [KeySource(variable)] if is_set(variable, environ) else []
    if way.base_url:
        sources.append(KeySource(model_entry(way.config_id, way.base_url), stored=True))
    return sources
