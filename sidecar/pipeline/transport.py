"""The HTTP client towards providers, set up for a proxy: it adds nothing, follows nothing, keeps nothing."""

import logging
import ssl
from collections.abc import Awaitable, Mapping
from functools import cached_property, lru_cache
from typing import Any

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from sidecar.core.failure import Failure, FailureKind
from sidecar.pipeline.proxies import Proxies
from sidecar.pipeline.tap import Connection, TappedConnector, without_hidden_retries

MAX_HEADER_BYTES = 64 * 1024
MAX_HEADERS = 256
IDLE_CONNECTION_LIFE = 60  # longer than most of an agent's tool calls
CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
DECODED_ENCODINGS = frozenset({"gzip", "deflate", "br", "zstd"})
TRANSPORT_ERRORS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)

log = logging.getLogger(__name__)


class Transport:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._proxies = Proxies(environ)
        self._pooled = _session(keepalive_timeout=IDLE_CONNECTION_LIFE)
        self._unpooled = _session(force_close=True)
        self._plan = lru_cache(maxsize=256)(self._make_plan)

    def send(
        self, method: str, url: str, headers: CIMultiDict[str], body: bytes, connect: float, *, fresh: bool
    ) -> Awaitable[aiohttp.ClientResponse]:
        parsed, options = self._plan(url, connect)
        session = self._unpooled if fresh else self._pooled
        return session.request(method, parsed, headers=headers, data=body or None, **options)

    async def close(self) -> None:
        await self._pooled.close()
        await self._unpooled.close()

    def _make_plan(self, url: str, connect: float) -> tuple[URL, dict[str, Any]]:
        parsed = URL(url, encoded=True)
        return parsed, {
            "allow_redirects": False,
            "timeout": aiohttp.ClientTimeout(total=None, connect=connect, ceil_threshold=connect + 1),
            "proxy": self._proxies.for_origin(parsed.scheme, parsed.host, parsed.port),
            "ssl": self._tls if parsed.scheme == "https" else True,
        }

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return tls_context(self._environ)


def tls_context(environ: Mapping[str, str]) -> ssl.SSLContext:
    context = ssl.create_default_context()
    for path in {environ[name] for name in CA_VARIABLES if environ.get(name)}:
        try:
            context.load_verify_locations(path)
        except OSError as error:
            log.warning("The certificates in %s cannot be used: %s", path, error)
    return context


def failure_of(error: BaseException, server: str | None, connection: Connection | None) -> Failure:
    """The messages leave out the error's own text, which can hold a URL with a key in it."""
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        reason = getattr(error.certificate_error, "verify_message", "it is not trusted")
        return Failure(FailureKind.BAD_CERTIFICATE, f"The certificate of {server} was refused: {reason}.")
    if isinstance(error, aiohttp.ClientSSLError):
        return Failure(FailureKind.BAD_CERTIFICATE, f"The TLS handshake with {server} failed.")
    if isinstance(error, aiohttp.ClientHttpProxyError):
        cause = f"the proxy answered {error.status}"
    elif isinstance(error, aiohttp.ConnectionTimeoutError):
        cause = "connecting timed out"
    elif connection is not None and not isinstance(error, aiohttp.ClientConnectorError):
        message = f"The connection to {server} broke before the answer ended."
        kind = FailureKind.STALE_CONNECTION if connection.was_stale else FailureKind.BROKEN
        return Failure(kind, message, lost=True)
    else:
        cause = getattr(error, "strerror", None) or type(error).__name__
    return Failure(FailureKind.UNREACHABLE, f"{server} cannot be reached: {cause}.")


def _session(**pooling: Any) -> aiohttp.ClientSession:
    session = aiohttp.ClientSession(
        connector=TappedConnector(limit=0, **pooling),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        max_line_size=MAX_HEADER_BYTES,
        max_field_size=MAX_HEADER_BYTES,
        max_headers=MAX_HEADERS,
    )
    return without_hidden_retries(session)


@lru_cache(maxsize=256)
def server_of(base_url: str) -> str:
    url = URL(base_url)
    return f"{url.host}:{url.port}"
