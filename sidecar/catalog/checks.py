"""Checking what a config refers to: providers, models and what they can do."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from sidecar.catalog.capabilities import VERBOSITIES, capabilities_of
from sidecar.catalog.data import EFFORTS, Catalog
from sidecar.catalog.names import Names
from sidecar.catalog.profiles import GENERIC_PROFILES, PROFILES
from sidecar.config.errors import KeyPath, Problem, did_you_mean
from sidecar.config.schema import Config, Fallback, ModelConfig, ProviderConfig


class Checks:
    def __init__(self, config: Config, catalog: Catalog, names: Names) -> None:
        self._config = config
        self._catalog = catalog
        self._names = names
        self._providers = [*PROFILES, *GENERIC_PROFILES, *config.providers]

    def problems(self) -> Iterator[Problem]:
        yield from self._endpoints()
        for name, provider in self._config.providers.items():
            yield from self._provider(name, provider)
        for name, model in self._config.models.items():
            yield from self._model(name, model)
        yield from self._aliases()
        if (default := self._config.default_model) and not self._is_name(default):
            yield self._unknown_name(("default_model",), default)

    def _endpoints(self) -> Iterator[Problem]:
        for name in self._config.endpoints.keys() - PROFILES.keys():
            if name in self._providers:
                yield Problem(
                    ("endpoints", name), "has no address of its own to replace: set `base_url` instead"
                )
            else:
                yield Problem(("endpoints", name), f"not a built-in provider{did_you_mean(name, PROFILES)}")

    def _provider(self, name: str, provider: ProviderConfig) -> Iterator[Problem]:
        if name in PROFILES or name in GENERIC_PROFILES:
            message = "is a built-in provider's id: choose another, or move the built-in one with `endpoints`"
            yield Problem(("providers", name), message)
        owners = [
            key for key, profile in PROFILES.items() if provider.api_key_env in profile.key_variables.split()
        ]
        host = urlsplit(provider.base_url)[:2]
        if owners and not any(
            host == urlsplit(url)[:2] for owner in owners for url in self._addresses(owner)
        ):
            yield Problem(
                ("providers", name, "api_key_env"),
                f"holds the key of {owners[0]!r}, which goes only to that provider: "
                f"use another variable, or move {owners[0]!r} with `endpoints`",
            )

    def _addresses(self, built_in: str) -> list[str]:
        own = self._catalog.file.providers[built_in].reach.addresses
        return [*own.values(), self._config.endpoints.get(built_in, "")]

    def _model(self, name: str, model: ModelConfig) -> Iterator[Problem]:
        path = ("models", name)
        if model.provider not in self._providers:
            yield self._unknown_provider(path, model.provider)
            return
        if model.provider in GENERIC_PROFILES and not model.base_url:
            yield Problem(
                (*path, "base_url"), f"is required, as {model.provider!r} has no address of its own"
            )
        yield from self._overrides(path, model)
        for index, fallback in enumerate(model.fallbacks):
            if problem := self._fallback((*path, "fallbacks", index), fallback):
                yield problem

    def _overrides(self, path: KeyPath, model: ModelConfig) -> Iterator[Problem]:
        """A model that the catalog does not know is given the benefit of the doubt."""
        able = capabilities_of(model.provider, model.model, None, self._catalog)
        settings = {
            "reasoning_effort": able.reasoning_efforts if able.known else EFFORTS,
            "verbosity": able.verbosities if able.known else VERBOSITIES,
            "service_tier": able.service_tiers if able.known else (model.service_tier or "",),
        }
        for setting, allowed in settings.items():
            if (value := getattr(model, setting)) and value not in allowed:
                takes = f"takes {', '.join(allowed)}" if allowed else f"has no {setting.replace('_', ' ')}"
                yield Problem((*path, setting), f"{model.model!r} {takes}{did_you_mean(value, allowed)}")

    def _fallback(self, path: KeyPath, fallback: str | Fallback) -> Problem | None:
        choice = self._names.fallback(fallback)
        if choice is None:
            return self._unknown_name(path, str(fallback))
        if choice.provider not in self._providers:
            return self._unknown_provider(path, choice.provider) if isinstance(fallback, Fallback) else None
        ids = self._names.configured(choice.provider, choice.model)
        named = f"{choice.provider}/{choice.model}"
        if choice.config_id is None and ids:
            return Problem(path, f"several models are {named}: name one of {', '.join(ids[:10])} in `id`")
        if choice.config_id is None and choice.provider in GENERIC_PROFILES:
            shares_address = self._config.models[str(path[1])].provider == choice.provider
            return (
                None
                if shares_address
                else Problem(path, f"{named} needs a configured model, for its `base_url`")
            )
        if choice.config_id and choice.config_id not in ids:
            if other := self._config.models.get(choice.config_id):
                return Problem(
                    (*path, "id"), f"{choice.config_id!r} is {other.provider}/{other.model}, not {named}"
                )
            return self._unknown_name((*path, "id"), choice.config_id)
        return Problem(path, "a model cannot be its own fallback") if choice.config_id == path[1] else None

    def _aliases(self) -> Iterator[Problem]:
        seen: dict[str, str] = {}
        for alias, name in self._config.aliases.items():
            if (first := seen.setdefault(alias.casefold(), alias)) != alias:
                yield Problem(
                    ("aliases", alias), f"is the same as {first!r}: aliases match in any letter case"
                )
            elif name in self._config.aliases and name != alias and name not in self._config.models:
                yield Problem(("aliases", alias), f"{name!r} is an alias too: name the model itself")
            elif not self._is_name(alias):
                yield self._unknown_name(("aliases", alias), name)

    def _is_name(self, name: str) -> bool:
        return bool(self._names.exact(name) or self._names.holders(name))

    def _unknown_provider(self, path: KeyPath, name: str) -> Problem:
        hint = did_you_mean(name, self._providers) or "; `sidecar providers` lists them"
        return Problem((*path, "provider"), f"unknown provider {name!r}{hint}")

    def _unknown_name(self, path: KeyPath, name: str) -> Problem:
        if holders := self._names.holders(name):
            provider, model, _ = holders[0]
            return Problem(path, f"needs its provider; did you mean '{provider}/{model}'?")
        hint = self._names.hint(name) or "; give a configured model's id, an alias, or provider/model"
        return Problem(path, f"unknown model {name!r}{hint}")
