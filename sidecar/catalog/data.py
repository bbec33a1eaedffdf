"""The catalog file: shipped with the package, or refreshed into the home folder.

Only the providers' addresses are decoded at the start. Models and prices wait until they are asked for.
"""

import logging
import re
from collections.abc import Mapping
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct

from sidecar.catalog.prices import Bands, PriceList, Sheet, bands_of, find_sheet
from sidecar.catalog.profiles import LENDERS, PROFILES
from sidecar.catalog.tiers import tier_rule
from sidecar.config.home import home_folder
from sidecar.core.api import Api

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("catalog.json")
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")

log = logging.getLogger(__name__)


class Model(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    name: str
    api: Api
    input: tuple[str, ...] = ("text",)
    context_window: int
    max_output_tokens: int
    efforts: dict[str, str | None] = {}  # each reasoning effort that it takes, and the vendor's word, if any
    service_tiers: tuple[str, ...] = ()
    verbose: bool = False  # takes a verbosity
    compat: dict[str, Any] = {}
    sheet: Sheet = ()


class _Named(Struct):
    id: str


class Reach(Struct, frozen=True, omit_defaults=True):
    """Where a provider's key is sent, and with what."""

    addresses: dict[Api, str]
    headers: dict[str, str] = {}


class ProviderData(Struct, frozen=True):
    reach: Reach
    model_count: int
    models: Raw  # list[Model]


class CatalogFile(Struct, frozen=True):
    version: int
    generated: str  # when the newest models were published, in RFC 3339
    sources: dict[str, str]
    providers: dict[str, ProviderData]
    prices: dict[str, Raw]  # PriceList


class Catalog:
    def __init__(self, content: bytes) -> None:
        self.file = msgspec.json.decode(content, type=CatalogFile)
        if self.file.version != FORMAT_VERSION or not PROFILES.keys() <= self.file.providers.keys():
            raise msgspec.ValidationError("it was written by another version of the sidecar")
        self._models: dict[str, dict[str, Model]] = {}
        self._prices: dict[str | None, PriceList] = {}

    def models(self, provider: str) -> Mapping[str, Model]:
        if provider not in self.file.providers:
            return {}
        if provider not in self._models:
            listed = msgspec.json.decode(self.file.providers[provider].models, type=list[Model])
            self._models[provider] = {model.id: model for model in listed}
        return self._models[provider]

    def like(self, model: str) -> Model | None:
        """Return the model whose capabilities a channel borrows for an id that it does not list."""
        undated = re.sub(r"[-@]20\d\d-?\d\d-?\d\d$", "", model)
        for name in dict.fromkeys((model, undated)):
            if holders := self.holders(name):
                return self.models(holders[0])[name]
        return None

    def holders(self, model: str) -> list[str]:
        """Return the providers that list a model, makers first."""
        return self._holders.get(model, [])

    @cached_property
    def _holders(self) -> dict[str, list[str]]:
        holders: dict[str, list[str]] = {}
        for provider in LENDERS:
            for model in msgspec.json.decode(self.file.providers[provider].models, type=list[_Named]):
                holders.setdefault(model.id, []).append(provider)
        return holders

    def price_list(self, provider: str) -> PriceList:
        return self.named_price_list(PROFILES[provider].price_list)

    def bands(self, provider: str, model: str, now: datetime, tier: str | None = None) -> Bands:
        """Return genai-prices' rates, else the catalog's. Only built-in providers have any."""
        if provider not in PROFILES:
            return ()
        own = self.price_list(provider)
        listed = self.models(provider).get(model)
        sheet = find_sheet(model, (own, *map(self.named_price_list, own.resells)))
        rule = tier_rule(PROFILES[provider].price_list, tier) if tier else None
        return bands_of(sheet or (listed.sheet if listed else ()), now, tier, rule)

    def named_price_list(self, name: str | None) -> PriceList:
        if name not in self._prices:
            raw = self.file.prices.get(name or "")
            self._prices[name] = msgspec.json.decode(raw, type=PriceList) if raw else PriceList()
        return self._prices[name]


def updated_file(environ: Mapping[str, str]) -> Path:
    return home_folder(environ) / "catalog.json"


def load_catalog(environ: Mapping[str, str]) -> Catalog:
    """Return the refreshed catalog, unless it is unusable or older than the shipped one."""
    path = updated_file(environ)
    try:
        status = path.stat()
    except OSError:
        return _shipped()
    return _refreshed(path, status.st_ino, status.st_mtime_ns)


@lru_cache(maxsize=1)
def _shipped() -> Catalog:
    return Catalog(SHIPPED.read_bytes())


@lru_cache(maxsize=1)
def _refreshed(path: Path, *_identity: int) -> Catalog:
    try:
        catalog = Catalog(path.read_bytes())
    except (OSError, msgspec.DecodeError) as error:
        log.warning("%s is ignored (%s); run `sidecar catalog update` to replace it", path, error)
        return _shipped()
    return catalog if catalog.file.generated >= _shipped().file.generated else _shipped()
