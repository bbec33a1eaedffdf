"""What a model's name refers to, in a request or in the config."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from sidecar.catalog.aliases import FAMILIES, built_in_alias
from sidecar.catalog.data import Catalog
from sidecar.catalog.profiles import GENERIC_PROFILES, PROFILES
from sidecar.config.errors import did_you_mean, nearest
from sidecar.config.schema import Config, Fallback


class Choice(NamedTuple):
    """A provider's model and, where it was named by one, the configured model with its overrides."""

    provider: str
    model: str
    config_id: str | None = None


class Names:
    def __init__(self, config: Config, catalog: Catalog, providers: Collection[str]) -> None:
        self._config = config
        self._catalog = catalog
        self._providers = providers
        self._aliases = {alias.casefold(): name for alias, name in config.aliases.items()}
        self._configured: dict[tuple[str, str], list[str]] = defaultdict(list)
        for config_id, model in config.models.items():
            self._configured[model.provider, model.model].append(config_id)

    def configured(self, provider: str, model: str) -> list[str]:
        """Return the ids of the configured models that name this one."""
        return self._configured.get((provider, model), [])

    def sole(self, provider: str, model: str) -> str | None:
        ids = self.configured(provider, model)
        return ids[0] if len(ids) == 1 else None

    def hint(self, name: str, model_ids: Iterable[str] = ()) -> str:
        """Return a clause with the nearest names to one that is unknown, or nothing."""
        provider, _, model = name.partition("/")
        respelled = [f"{near}/{model}" for near in nearest(provider, self._providers)] if model else []
        bare = (each for each in model_ids if each.partition("/")[0] not in self._providers)
        known = [*self._config.models, *self._config.aliases, *FAMILIES, *respelled, *bare]
        return did_you_mean(name, (other for other in known if other != name), 3)

    def unaliased(self, name: str) -> str:
        """A user's alias may stand for a built-in one. Any other name passes unchanged."""
        if name not in self._config.models:
            name = self._aliases.get(name.casefold(), name)
        if name not in self._config.models:
            name = built_in_alias(name.casefold(), self._catalog) or name
        return name

    def exact(self, name: str) -> Choice | None:
        """Resolve a configured id, an alias or `provider/model`: the names that mean one thing."""
        name = self.unaliased(name)
        if configured := self._config.models.get(name):
            return Choice(configured.provider, configured.model, name)
        provider, _, model = name.partition("/")
        return (
            self._choice(provider.lower(), model) if model and provider.lower() in self._providers else None
        )

    def holders(self, name: str) -> list[Choice]:
        """Return the providers that have a model id. Embedding models are only in the price lists."""
        model = self.unaliased(name)
        own = [provider for provider in self._providers if self.configured(provider, model)]
        found = [*self._catalog.holders(model), *own]
        found = found or [other for other in PROFILES if model in self._catalog.price_list(other).exact]
        return [self._choice(provider, model) for provider in dict.fromkeys(found)]

    def fallback(self, fallback: str | Fallback) -> Choice | None:
        """A fallback takes a configured model's channel only if it means exactly one."""
        if isinstance(fallback, str):
            choice = self.exact(fallback)
        else:
            choice = Choice(fallback.provider, fallback.model, fallback.id)
        if choice is None or choice.config_id:
            return choice
        return choice._replace(config_id=self.sole(choice.provider, choice.model))

    def _choice(self, provider: str, model: str) -> Choice:
        return Choice(provider, model, self.sole(provider, model) if provider in GENERIC_PROFILES else None)
