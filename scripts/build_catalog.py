"""Rebuild the catalog that ships with the package, from the installed genai-prices and releases of pi-ai.

    npm pack @earendil-works/pi-ai@1.3.0 @earendil-works/pi-ai@1.11.0
    uv run scripts/build_catalog.py earendil-works-pi-ai-1.3.0.tgz earendil-works-pi-ai-1.11.0.tgz

Give the releases oldest first: an older one adds the models that later ones have dropped.
"""

import sys
from collections import defaultdict
from pathlib import Path

import genai_prices
from genai_prices.data import providers

from sidecar.catalog.data import SHIPPED
from sidecar.catalog.sources.build import build_catalog
from sidecar.catalog.sources.models import read_release
from sidecar.catalog.sources.prices import price_lists


def main(tarballs: list[str]) -> None:
    *older, newest = (read_release(Path(name).read_bytes()) for name in tarballs)
    earlier = defaultdict(list)
    for release in older:
        for provider, models in release.models.items():
            earlier[provider] += models
    prices = price_lists(providers)
    SHIPPED.write_bytes(build_catalog(newest, newest.reach, earlier, prices, genai_prices.__version__))
    for provider in newest.unknown_providers:
        print(f"left out: {provider}, which has no entry in sidecar/catalog/profiles.py")


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
