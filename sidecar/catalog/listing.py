"""The catalog as people and clients see it. No row holds a key, or a header of the user's."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from sidecar.catalog.capabilities import api_for, capabilities_of
from sidecar.catalog.keyring import Keyring
from sidecar.catalog.names import Choice
from sidecar.catalog.prices import user_rates
from sidecar.catalog.providers import Provider
from sidecar.catalog.snapshot import Snapshot
from sidecar.catalog.target import Target
from sidecar.config.errors import did_you_mean
from sidecar.core.refusal import Reason, Refusal

Row = dict[str, Any]


def providers(snapshot: Snapshot, keyring: Keyring) -> list[Row]:
    return [_provider_row(snapshot, provider, keyring) for provider in snapshot.providers.values()]


def models(snapshot: Snapshot, provider: str | None) -> list[Row]:
    if provider and not snapshot.has_provider(provider := provider.lower()):
        hint = did_you_mean(provider, snapshot.providers) or "."
        raise Refusal(Reason.UNKNOWN_ROUTE, f"Unknown provider {provider[:64]!r}{hint}")
    return [
        model_row(snapshot, Choice(name, model))
        for name in ([provider] if provider else snapshot.providers)
        for model in _model_ids(snapshot, name)
    ]


def usable_models(snapshot: Snapshot, keyring: Keyring) -> list[tuple[str, Target]]:
    """Return the names that a call could use now: the user's own, then each `provider/model`."""
    return list(dict(_usable(snapshot, keyring)).items())


def model_row(snapshot: Snapshot, choice: Choice) -> Row:
    api = api_for(snapshot.providers[choice.provider], choice.model, snapshot.catalog)
    listed = snapshot.catalog.models(choice.provider).get(choice.model)
    able = capabilities_of(choice.provider, choice.model, api, snapshot.catalog)
    return {
        "id": choice.model,
        "provider": choice.provider,
        "name": listed.name if listed else choice.model,
        "api": api.value,
        "input": list(able.input),
        "reasoning_efforts": list(able.reasoning_efforts),
        "service_tiers": list(able.service_tiers),
        "verbosities": list(able.verbosities),
        "context_window": able.context_window,
        "max_output_tokens": able.max_output_tokens,
        "price": _price(snapshot, choice),
    }


def _price(snapshot: Snapshot, choice: Choice) -> Row | None:
    """Today's standard rates for a short prompt, in USD per million tokens."""
    config_id = choice.config_id or snapshot.names.sole(choice.provider, choice.model)
    if config_id and (price := snapshot.config.models[config_id].price):
        rates = user_rates(price)
    else:
        bands = snapshot.catalog.bands(choice.provider, choice.model, datetime.now(UTC))
        if not bands:
            return None
        _, rates = bands[-1]
    return {kind: getattr(rates, kind) for kind in ("input", "output", "cache_read", "cache_write")}


def _provider_row(snapshot: Snapshot, provider: Provider, keyring: Keyring) -> Row:
    channel = snapshot.own_channel(provider.id)
    api = provider.profile.api
    return {
        "id": provider.id,
        "name": provider.profile.name,
        "api": api.value,
        "base_url": channel.base_url if channel else None,
        "custom": provider.custom,
        "configured": channel is not None and keyring.can_call(channel),
        "api_key_env": next(iter(provider.key_variables), None),
        "model_count": len(_model_ids(snapshot, provider.id)),
        "apis": list(
            dict.fromkeys(each.value for each in (api, *provider.addresses, *provider.profile.common_apis))
        ),
        "key_header": provider.auth(api).value,
        "key_from": keyring.origin(channel) if channel else None,
        "cloud_identity": provider.profile.cloud is not None,
        "subscription": provider.profile.subscription,
        "default_headers": dict(provider.default_headers),
    }


def _model_ids(snapshot: Snapshot, provider: str) -> list[str]:
    configured = (model.model for model in snapshot.config.models.values() if model.provider == provider)
    return list(dict.fromkeys((*snapshot.catalog.models(provider), *configured)))


def _usable(snapshot: Snapshot, keyring: Keyring) -> Iterator[tuple[str, Target]]:
    for name in (*snapshot.config.models, *snapshot.config.aliases):
        with suppress(Refusal):
            route = snapshot.by_name(name, None, keyring)
            if keyring.can_call(route[0].channel):
                yield name, route[0]
    for provider in snapshot.usable_providers(keyring):
        for model in _model_ids(snapshot, provider):
            name = f"{provider}/{model}"
            yield name, snapshot.by_name(name, None, keyring)[0]
