"""Models and addresses, from the JSON inside the npm package `@earendil-works/pi-ai`."""

import io
import re
import tarfile
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from sidecar.catalog.data import EFFORTS, Model, Reach
from sidecar.catalog.prices import Period, Prices, Sheet
from sidecar.catalog.profiles import PROFILES
from sidecar.core.api import Api

PACKAGE = "@earendil-works/pi-ai"
MAX_UNPACKED = 256 * 2**20

_DATA = PurePosixPath("package/dist/providers/data")
_APIS = {
    "openai-completions": Api.OPENAI_CHAT,
    "mistral-conversations": Api.OPENAI_CHAT,
    "openai-responses": Api.OPENAI_RESPONSES,
    "openai-codex-responses": Api.OPENAI_RESPONSES,
    "azure-openai-responses": Api.OPENAI_RESPONSES,
    "anthropic-messages": Api.ANTHROPIC,
    "google-generative-ai": Api.GEMINI,
    "google-vertex": Api.GEMINI,
    "bedrock-converse-stream": Api.BEDROCK,
}
_TAKES_VERBOSITY = re.compile(r"(^|/)gpt-([5-9]|\d\d)(?!.*chat)")

Tokens = Annotated[int, Meta(ge=0)]


class _Cost(Struct, rename="camel"):
    input: float
    output: float
    cache_read: float = 0
    cache_write: float = 0
    input_tokens_above: Tokens = 0
    tiers: list["_Cost"] = []


class _Entry(Struct, rename="camel"):
    id: str
    name: str
    base_url: str
    cost: _Cost
    input: tuple[str, ...]
    type: str = "chat"
    context_window: Tokens = 0
    max_tokens: Tokens = 0
    reasoning: bool = False
    thinking_level_map: dict[str, str | None] = {}
    headers: dict[str, str] = {}
    compat: dict[str, Any] = {}


class _Package(Struct):
    version: str


class _Manifest(Struct, rename="camel"):
    generated_at: str


@dataclass(frozen=True)
class Release:
    version: str
    generated: str
    reach: dict[str, Reach]
    models: dict[str, list[Model]]
    unknown_providers: list[str]


def read_release(tarball: bytes) -> Release:
    """Raises ValueError if this is not the package as we know it."""
    try:
        files = _json_files(tarball)
        version = msgspec.json.decode(files.pop("package"), type=_Package).version
        generated = msgspec.json.decode(files.pop(".manifest"), type=_Manifest).generated_at
        entries = {name: _entries(text) for name, text in files.items() if name in PROFILES}
    except (tarfile.TarError, EOFError, OSError, KeyError, msgspec.DecodeError) as error:
        raise ValueError(f"not a release of {PACKAGE} that this sidecar can read: {error!r}") from None
    if not any(entries.values()):
        raise ValueError(f"this release of {PACKAGE} lists no models")
    return Release(
        version,
        generated,
        {name: _reach(name, listed) for name, listed in entries.items()},
        {name: [_model(api, entry) for api, entry in listed] for name, listed in entries.items()},
        sorted(files.keys() - PROFILES.keys()),
    )


def _json_files(tarball: bytes) -> dict[str, bytes]:
    files = {}
    with tarfile.open(fileobj=io.BytesIO(tarball), mode="r|gz") as archive:
        for member in archive:
            if member.offset_data + member.size > MAX_UNPACKED:
                raise tarfile.TarError(f"it unpacks to more than {MAX_UNPACKED >> 20} MB")
            path = PurePosixPath(member.name)
            wanted = member.name == "package/package.json" or (
                path.parent == _DATA and path.suffix == ".json"
            )
            if wanted and member.isfile() and (file := archive.extractfile(member)):
                files[path.stem] = file.read()
    return files


def _entries(text: bytes) -> list[tuple[Api, _Entry]]:
    groups = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    return [
        (_APIS[api], entry)
        for api, group in groups.items()
        if api in _APIS
        for entry in msgspec.json.decode(group, type=dict[str, _Entry]).values()
        if entry.type == "chat"
    ]


def _reach(provider: str, entries: list[tuple[Api, _Entry]]) -> Reach:
    addresses = {api: entry.base_url.rstrip("/") for api, entry in entries}
    headers = {name.lower(): value for _, entry in entries for name, value in entry.headers.items()}
    return Reach(addresses | dict(PROFILES[provider].addresses), headers)


def _model(api: Api, entry: _Entry) -> Model:
    return Model(
        id=entry.id,
        name=entry.name,
        api=api,
        input=entry.input,
        context_window=entry.context_window,
        max_output_tokens=entry.max_tokens,
        efforts=_efforts(entry) if entry.reasoning else {},
        verbose=api in (Api.OPENAI_CHAT, Api.OPENAI_RESPONSES) and bool(_TAKES_VERBOSITY.search(entry.id)),
        compat=entry.compat,
        sheet=_sheet(entry.cost),
    )


def _efforts(entry: _Entry) -> dict[str, str | None]:
    """The source marks with null what a model does not take, and names the two highest only if it does."""
    words = {"none" if level == "off" else level: word for level, word in entry.thinking_level_map.items()}
    return {
        effort: words.get(effort)
        for effort in EFFORTS
        if (words[effort] is not None if effort in words else effort not in EFFORTS[-2:])
    }


def _sheet(cost: _Cost) -> Sheet:
    """The source writes 0, or less, for a price that it does not know."""
    prices: Prices = {}
    for kind in ("input", "output", "cache_read", "cache_write"):
        if (base := getattr(cost, kind)) > 0:
            steps = tuple((tier.input_tokens_above, getattr(tier, kind) or base) for tier in cost.tiers)
            prices[kind] = ((0, base), *steps) if steps else base
    return (Period(prices),) if "input" in prices else ()
