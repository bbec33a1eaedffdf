"""Fetching newer models and prices."""

import base64
import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import quote

import httpx
import msgspec
from genai_prices import UpdatePrices
from msgspec import Struct

from sidecar.catalog.data import Catalog, Reach
from sidecar.catalog.prices import PriceList
from sidecar.catalog.profiles import PROFILES
from sidecar.catalog.sources.build import build_catalog
from sidecar.catalog.sources.models import PACKAGE, Release, read_release
from sidecar.catalog.sources.prices import price_lists

MAX_DOWNLOAD = 64 * 2**20
TIMEOUT = 30

Progress = Callable[[int, int | None], None]
"""Given the bytes so far and, if known, the total."""


class UpdateFailed(Exception):
    """The message says why."""


class _Distribution(Struct):
    tarball: str
    integrity: str


class _Version(Struct):
    dist: _Distribution


@dataclass(frozen=True)
class Update:
    current: Catalog
    release: Release
    prices: Mapping[str, PriceList]

    def moves(self) -> dict[str, tuple[Reach, Reach]]:
        """Return the providers whose keys would go elsewhere, or with other headers: before and after."""
        moves = {}
        for name, offered in self.release.reach.items():
            old = self.current.file.providers[name].reach
            if (new := Reach(old.addresses | offered.addresses, offered.headers)) != old:
                moves[name] = (old, new)
        return moves

    def catalog(self, *, accept_moves: bool) -> bytes:
        reach = {name: self.current.file.providers[name].reach for name in PROFILES}
        if accept_moves:
            reach |= {name: new for name, (_, new) in self.moves().items()}
        models = {name: self.current.models(name).values() for name in PROFILES}
        prices = {name: self.current.named_price_list(name) for name in self.current.file.prices}
        prices |= {name: fresh for name, fresh in self.prices.items() if fresh.rules}
        return build_catalog(self.release, reach, models, prices, datetime.now(UTC).date().isoformat())


def fetch_update(current: Catalog, registry: str, prices_url: str | None, progress: Progress) -> Update:
    try:
        release = read_release(_tarball(registry, progress))
    except httpx.HTTPStatusError as error:
        raise UpdateFailed(
            f"models: {error.request.url.host} answered {error.response.status_code}"
        ) from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise UpdateFailed(f"models: {error}") from None
    if release.generated < current.file.generated:
        raise UpdateFailed(f"models: the registry's newest release, {release.version}, is older than ours")
    return Update(current, release, _prices(prices_url))


def _tarball(registry: str, progress: Progress) -> bytes:
    with httpx.Client(timeout=TIMEOUT, follow_redirects=True) as client:
        latest = _download(
            client, f"{registry.rstrip('/')}/{quote(PACKAGE, safe='@')}/latest", lambda *_: None
        )
        dist = msgspec.json.decode(latest, type=_Version).dist
        tarball = _download(client, dist.tarball, progress)
    if f"sha512-{base64.b64encode(hashlib.sha512(tarball).digest()).decode()}" not in dist.integrity.split():
        raise ValueError("the download does not match the registry's checksum")
    return tarball


def _download(client: httpx.Client, url: str, progress: Progress) -> bytes:
    content = bytearray()
    with client.stream("GET", url) as response:
        response.raise_for_status()
        total = int(response.headers.get("content-length", 0)) or None
        for chunk in response.iter_bytes():
            content += chunk
            if len(content) > MAX_DOWNLOAD:
                raise ValueError(f"the download is larger than {MAX_DOWNLOAD >> 20} MB")
            progress(response.num_bytes_downloaded, total)
    return bytes(content)


def _prices(url: str | None) -> dict[str, PriceList]:
    try:
        snapshot = (UpdatePrices(url=url) if url else UpdatePrices()).fetch()
        prices = price_lists(snapshot.providers if snapshot else [])
    except Exception as error:  # the library documents none of its errors
        summary = re.sub(r"//[^/@\s]*@", "//", str(error).partition("\n")[0])
        raise UpdateFailed(f"prices: {summary}") from None
    if not prices:
        raise UpdateFailed("prices: the download has none for any built-in provider")
    return prices
