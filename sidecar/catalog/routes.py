"""From a chosen model to its targets: the primary, then its fallbacks."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from sidecar.catalog.capabilities import api_for, capabilities_of
from sidecar.catalog.data import Catalog
from sidecar.catalog.names import Choice, Names
from sidecar.catalog.providers import Provider, Way, channel_for
from sidecar.catalog.target import NO_OVERRIDES, Channel, Overrides, Route, Target
from sidecar.config.schema import Config, ModelConfig, Timeouts
from sidecar.core.api import Api
from sidecar.core.refusal import Refusal


class Routes:
    def __init__(
        self,
        config: Config,
        catalog: Catalog,
        providers: Mapping[str, Provider],
        names: Names,
        environ: Mapping[str, str],
    ) -> None:
        self._config = config
        self._catalog = catalog
        self._providers = providers
        self._names = names
        self._environ = environ
        default = names.exact(config.default_model) if config.default_model else None
        self._default_way = self.way_to(default) if default else None

    def way_to(self, choice: Choice) -> Way:
        """Without the configured model's name, a call takes at most its key, and only to the same address."""
        if choice.config_id:
            return Way.of(choice.config_id, self._config.models[choice.config_id])
        sole = self._names.sole(choice.provider, choice.model)
        return Way(choice.provider, sole if sole and not self._config.models[sole].base_url else None)

    def channel(self, way: Way, api: Api) -> Channel:
        return channel_for(self._providers[way.provider], way, api, self._default_way, self._environ)

    def route(self, choice: Choice, client_api: Api | None, *, direct: bool = False) -> Route:
        way = self.way_to(choice)
        primary = self.target(choice, way, client_api, direct=direct)
        targets = [primary]
        for fallback in self._config.models[primary.config_id].fallbacks if primary.config_id else ():
            if then := self._names.fallback(fallback):
                with suppress(Refusal):  # it has no address, which `sidecar check` reports
                    targets.append(self._fallback(then, primary, way, client_api))
        return tuple(targets)

    def target(self, choice: Choice, way: Way, client_api: Api | None, *, direct: bool = False) -> Target:
        provider = self._providers[choice.provider]
        api = (
            client_api
            if direct and client_api
            else api_for(provider, choice.model, self._catalog, client_api)
        )
        config_id = choice.config_id or self._names.sole(choice.provider, choice.model)
        model = self._config.models[config_id] if config_id else None
        return Target(
            channel=self.channel(way, api),
            api=api,
            model=choice.model,
            timeouts=self._timeouts(model),
            capabilities=capabilities_of(choice.provider, choice.model, api, self._catalog),
            overrides=_overrides(model) if model and choice.config_id else NO_OVERRIDES,
            price=model.price if model else None,
            config_id=config_id,
            direct=direct,
        )

    def _fallback(self, choice: Choice, primary: Target, primary_way: Way, client_api: Api | None) -> Target:
        shares_way = choice.provider == primary_way.provider and choice.config_id is None
        target = self.target(choice, primary_way if shares_way else self.way_to(choice), client_api)
        if not shares_way and target.channel != primary.channel:
            return target
        own, inherited, able = target.overrides, primary.overrides, target.capabilities
        tier = (
            inherited.service_tier if not able.known or inherited.service_tier in able.service_tiers else None
        )
        verbosity = inherited.verbosity if not able.known or able.verbosities else None
        overrides = replace(own, service_tier=own.service_tier or tier, verbosity=own.verbosity or verbosity)
        return target if overrides == own else replace(target, overrides=overrides)

    def _timeouts(self, model: ModelConfig | None) -> Timeouts:
        if model is None or model.timeouts is None:
            return self._config.timeouts
        return self._config.timeouts.model_copy(update=model.timeouts.model_dump(exclude_unset=True))


def _overrides(model: ModelConfig) -> Overrides:
    overrides = Overrides(
        temperature=model.temperature,
        max_output_tokens=model.max_output_tokens,
        reasoning_effort=model.reasoning_effort,
        service_tier=model.service_tier,
        verbosity=model.verbosity,
    )
    return NO_OVERRIDES if overrides == NO_OVERRIDES else overrides
