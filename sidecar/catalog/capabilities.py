"""What a model can do, and on which API it is called. The catalog is the authority on both."""

import re

from sidecar.catalog.data import Catalog
from sidecar.catalog.providers import Provider
from sidecar.catalog.target import Capabilities, Cloud
from sidecar.core.api import Api

VERBOSITIES = ("low", "medium", "high")
_RESPONSES_ONLY = re.compile(r"^(gpt-|o\d).*-(codex|pro|deep-research)|^(codex|computer-use)")
_UNKNOWN = Capabilities()


def api_for(provider: Provider, model: str, catalog: Catalog, preferred: Api | None = None) -> Api:
    """Return `preferred` if the provider serves the model on it, so that nothing is translated needlessly."""
    if provider.profile.cloud is Cloud.VERTEX and model.startswith("claude"):
        return Api.ANTHROPIC
    listed = catalog.models(provider.id).get(model)
    served = provider.profile.common_apis if listed else (*provider.profile.common_apis, *provider.addresses)
    if preferred and preferred in served and not _RESPONSES_ONLY.match(model):
        return preferred
    return listed.api if listed else provider.profile.api


def capabilities_of(provider: str, model: str, api: Api | None, catalog: Catalog) -> Capabilities:
    listed = catalog.models(provider).get(model)
    source = listed or catalog.like(model)
    if source is None:
        return _UNKNOWN
    same_dialect = listed is not None or source.api is api
    return Capabilities(
        known=True,
        input=source.input,
        reasoning_efforts=tuple(source.efforts),
        service_tiers=source.service_tiers,
        verbosities=VERBOSITIES if source.verbose else (),
        context_window=source.context_window or _UNKNOWN.context_window,
        max_output_tokens=source.max_output_tokens or _UNKNOWN.max_output_tokens,
        effort_values={effort: word for effort, word in source.efforts.items() if word and same_dialect},
        compat=source.compat if same_dialect else {},
    )
