"""The data port spends the user's keys, so this decides who may use it."""

from contextlib import suppress
from functools import lru_cache
from hmac import compare_digest
from ipaddress import ip_address
from urllib.parse import unquote_plus, urlsplit

from aiohttp import web
from multidict import CIMultiDict

from sidecar.config.credentials import PLACEHOLDER
from sidecar.core.refusal import Reason, Refusal
from sidecar.wire.headers import CREDENTIAL_HEADERS, KEY_PARAMETER, drop_aws_signature, end_to_end, key_in

TOKEN_HEADER = "x-sidecar-token"


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower().removesuffix(".") == "localhost"


@lru_cache(maxsize=16)
def _names_loopback(host_header: str) -> bool:
    with suppress(ValueError):
        authority = urlsplit(f"//{host_header}")
        return (
            authority.netloc == host_header
            and "@" not in host_header
            and is_loopback(authority.hostname or "")
        )
    return False


class Guard:
    def __init__(self, token: str | None) -> None:
        self._token = token

    def check(self, request: web.BaseRequest) -> None:
        if self._token is None:
            _refuse_web_pages(request)
            return
        headers = request.headers
        presented = [
            key_in(value)
            for name in (TOKEN_HEADER, *CREDENTIAL_HEADERS)
            for value in headers.getall(name, ())
        ]
        if not any(map(self._is_token, presented)) and not self._is_token(
            request.query.get(KEY_PARAMETER, "")
        ):
            raise Refusal(
                Reason.NO_CREDENTIAL, f"Present SIDECAR_TOKEN as the API key, or in {TOKEN_HEADER}."
            )

    def forwarded(
        self, request: web.BaseRequest, *, keep_key: bool
    ) -> tuple[CIMultiDict[str], str, str | None]:
        """The headers and the query that may go on, and the client's own key if they hold one."""
        headers = end_to_end(request.headers)
        drop_aws_signature(headers)
        if self._token is not None:
            headers = CIMultiDict(item for item in headers.items() if not self._is_token(key_in(item[1])))
        own_key = None
        for name in CREDENTIAL_HEADERS:
            if (value := headers.get(name)) is not None:
                key = key_in(value)
                if keep_key and key not in ("", PLACEHOLDER):
                    own_key = own_key or key
                else:
                    del headers[name]
        query = request.rel_url.raw_query_string
        if query:
            query, query_key = self._forwarded_query(query, keep_key=keep_key)
            own_key = own_key or query_key
        return headers, query, own_key

    def _forwarded_query(self, query: str, *, keep_key: bool) -> tuple[str, str | None]:
        kept, own_key = [], None
        for pair in query.split("&"):
            name, _, value = map(unquote_plus, pair.partition("="))
            if self._is_token(value):
                continue
            if name == KEY_PARAMETER:
                if not keep_key or value in ("", PLACEHOLDER):
                    continue
                own_key = value
            kept.append(pair)
        return "&".join(kept), own_key

    def _is_token(self, text: str) -> bool:
        return self._token is not None and compare_digest(text.encode(errors="replace"), self._token.encode())


def _refuse_web_pages(request: web.BaseRequest) -> None:
    """A page can reach loopback by a name of its own (DNS rebinding), by a script or by an image."""
    headers = request.headers
    host = headers.get("host", "localhost")
    if not _names_loopback(host):
        raise Refusal(
            Reason.FORBIDDEN, "Without SIDECAR_TOKEN, the Host must be localhost or a loopback address."
        )
    own_origin = f"http://{host}"
    from_elsewhere = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    opens_our_page = (
        from_elsewhere and headers.get("sec-fetch-dest") == "document" and request.path in ("/ui", "/ui/")
    )
    if headers.get("origin", own_origin) != own_origin or (from_elsewhere and not opens_our_page):
        raise Refusal(Reason.FORBIDDEN, "No web page may use the sidecar.")
