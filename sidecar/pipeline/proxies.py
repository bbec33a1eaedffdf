"""`HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY`.

aiohttp's `trust_env` would ask on a thread for every request, and would also send what `.netrc` holds.
"""

import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network

from yarl import URL


class Proxies:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._settings = {
            name: value
            for name in ("http", "https", "all", "no")
            if (value := environ.get(f"{name}_proxy") or environ.get(f"{name.upper()}_PROXY"))
        }

    def for_origin(self, scheme: str, host: str | None, port: int | None) -> URL | None:
        proxy = self._settings.get(scheme) or self._settings.get("all")
        if proxy is None or host is None or self._is_exempt(host, port):
            return None
        return URL(proxy if "://" in proxy else f"http://{proxy}")

    def _is_exempt(self, host: str, port: int | None) -> bool:
        for entry in self._settings.get("no", "").split(","):
            with suppress(ValueError):  # clusters list their networks here, which urllib does not read
                if ip_address(host) in ip_network(entry.strip(), strict=False):
                    return True
        return bool(urllib.request.proxy_bypass_environment(f"{host}:{port}", self._settings))  # type: ignore[attr-defined]
