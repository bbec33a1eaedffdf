"""Merging a release of the models and the price lists into a catalog file."""

from collections.abc import Iterable, Mapping

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from sidecar.catalog.data import FORMAT_VERSION, Catalog, CatalogFile, Model, ProviderData, Reach
from sidecar.catalog.prices import PriceList, find_sheet
from sidecar.catalog.profiles import PROFILES
from sidecar.catalog.sources.models import PACKAGE, Release

_TIERS_OF_ANY_MODEL = {
    "anthropic": ("auto", "standard_only"),
    "aws": ("default", "flex", "priority"),
    "azure": ("auto", "default", "flex", "priority"),
    "google": ("standard", "flex", "priority"),
    "groq": ("auto", "on_demand", "flex", "performance"),
    "openai": ("auto", "default"),
    "openrouter": ("auto", "default", "flex", "priority"),
    "x-ai": ("default", "priority"),
}


def build_catalog(
    release: Release,
    reach: Mapping[str, Reach],
    earlier: Mapping[str, Iterable[Model]],
    prices: Mapping[str, PriceList],
    prices_source: str,
) -> bytes:
    """The source drops old models, which agents still call: those of `earlier` are kept."""
    providers = {}
    for name, profile in PROFILES.items():
        models = {model.id: model for model in (*earlier.get(name, ()), *release.models.get(name, ()))}
        price_list = prices.get(profile.price_list or "", PriceList())
        listed = [_with_tiers(name, models[model], price_list) for model in sorted(models)]
        providers[name] = ProviderData(reach[name], len(listed), _one_per_line(listed))
    lists = {
        name: Raw(msgspec.json.encode({"resells": entry.resells, "rules": _one_per_line(entry.rules)}))
        for name, entry in prices.items()
    }
    sources = {PACKAGE: release.version, "genai-prices": prices_source}
    content = msgspec.json.encode(CatalogFile(FORMAT_VERSION, release.generated, sources, providers, lists))
    Catalog(content)  # what cannot be read must not be written
    return content + b"\n"


def _with_tiers(provider: str, model: Model, price_list: PriceList) -> Model:
    """A model is also offered in the tiers for which it has a price."""
    usual = _TIERS_OF_ANY_MODEL.get(PROFILES[provider].price_list or "", ())
    sheet = find_sheet(model.id, [price_list]) or ()
    priced = {period.tier for period in sheet if period.tier and period.tier != "batch"}
    return replace(model, service_tiers=(*usual, *sorted(priced.difference(usual))))


def _one_per_line(items: Iterable[object]) -> Raw:
    """Makes the difference between two catalogs readable."""
    return Raw(b"[\n" + b",\n".join(map(msgspec.json.encode, items)) + b"\n]")
