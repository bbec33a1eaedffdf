"""The URL of a request at its target."""

import re
from functools import lru_cache
from urllib.parse import unquote, urlsplit

from sidecar.catalog.target import Cloud, Target
from sidecar.core.api import Api, Operation
from sidecar.core.refusal import Reason, Refusal
from sidecar.wire.dialects import DIALECTS
from sidecar.wire.request import Endpoint, Request, Variant

_VERSION = r"/v\d+(?:(?:alpha|beta)\d*)?"
_LEADING_VERSION = re.compile(rf"(?:/upload)?{_VERSION}(?=/|$)")
_TRAILING_VERSION = re.compile(rf"{_VERSION}$")
_AZURE_ROOT = re.compile(r"(?:/openai(?:/v1)?)?$")
_CLIMBS = re.compile(r"[/\\]\.\.(?:[/\\;]|$)")
_PORTABLE_PARAMETERS = frozenset({"beta", "alt", "$alt"})


def url_for(target: Target, operation: Operation, *, stream: bool) -> str:
    """Return the URL for a request that the sidecar wrote."""
    query = DIALECTS[target.api].stream_query if stream else ""
    return _with_query(_standard_url(target, operation, None, stream), query)


def url_of(request: Request, target: Target) -> str:
    """Return the URL for a client's own request, at a target that speaks its API."""
    endpoint = request.endpoint
    if keeps_path(endpoint, target):
        return _with_query(_url_at(target, endpoint.path), request.query)
    pairs = request.query.split("&")
    query = "&".join(pair for pair in pairs if unquote(pair.partition("=")[0]) in _PORTABLE_PARAMETERS)
    return _with_query(_standard_url(target, endpoint.operation, endpoint.variant, request.stream), query)


def keeps_path(endpoint: Endpoint, target: Target) -> bool:
    """A direct call does, unless a client that knows nothing of Vertex has been pointed at it."""
    if endpoint.operation is Operation.OTHER:
        return True
    if target.channel.cloud is Cloud.VERTEX and endpoint.api in (Api.GEMINI, Api.ANTHROPIC):
        return target.direct and ("/publishers/" in endpoint.path or "/endpoints/" in endpoint.path)
    return target.direct


def _with_query(url: str, query: str) -> str:
    return f"{url}?{query}" if query else url


@lru_cache(maxsize=256)
def _standard_url(target: Target, operation: Operation, variant: Variant | None, stream: bool) -> str:
    return _url_at(target, DIALECTS[target.api].path(target, operation, variant, stream))


@lru_cache(maxsize=256)
def _url_at(target: Target, path: str) -> str:
    if _CLIMBS.search(unquote(path)):
        raise Refusal(
            Reason.BAD_REQUEST, "The path has a '..' segment, which would leave the provider's base URL."
        )
    base = urlsplit(target.channel.base_url)
    return f"{base.scheme}://{base.netloc}{_join(base.path, path, target)}"


def _join(base: str, path: str, target: Target) -> str:
    if path.startswith("/v1/") and _LEADING_VERSION.match(path, len("/v1")):
        path = path.removeprefix("/v1")
    if target.channel.cloud is Cloud.AZURE or path.startswith("/openai/deployments/"):
        return _join_azure(base, path, target)
    if base and path.startswith(f"{base}/"):  # an SDK that spells out the provider's whole path
        path = path.removeprefix(base)
    return _join_versions(base, path, target)


def _join_versions(base: str, path: str, target: Target) -> str:
    """Give the result one version at most, and exactly one where the API needs it."""
    needed = DIALECTS[target.api].version
    given = _LEADING_VERSION.match(path)
    if base_version := _TRAILING_VERSION.search(base):
        if given and (given[0] != "/v1" or target.api is Api.GEMINI):
            return base[: base_version.start()] + path
    elif needed:
        unversioned = given or path.startswith("/api/")  # Anthropic's account endpoints
        return base + path if unversioned else base + ("/v1" if target.channel.cloud else needed) + path
    elif not base and target.api is not Api.BEDROCK:
        return path  # a bare host: only the client can know whether it wants `/v1`
    return base + (path.removeprefix("/v1") if given and given[0] == "/v1" else path)


def _join_azure(base: str, path: str, target: Target) -> str:
    """A resource serves `/openai/v1`, and beside it the dated API, Claude and Foundry's other models."""
    root = _AZURE_ROOT.sub("", base, count=1)
    bare = path.removeprefix("/v1") if path.startswith("/v1/") else path
    if bare.startswith(("/openai/", "/anthropic/", "/models/chat/", "/models/embeddings")):
        return root + bare
    if bare.startswith("/deployments/"):
        return f"{root}/openai{bare}"
    if root and root == base:  # the user's own path, such as one deployment's
        return _join_versions(base, path, target)
    return f"{root}/{'anthropic' if target.api is Api.ANTHROPIC else 'openai'}/v1{bare}"
