"""The ops port: metrics and probes, and nothing that spends a key."""

from collections.abc import Callable

from aiohttp import web

from sidecar.telemetry.hub import Telemetry


class OpsPort:
    def __init__(self, telemetry: Telemetry, is_draining: Callable[[], bool]) -> None:
        self._telemetry = telemetry
        self._is_draining = is_draining

    async def __call__(self, http: web.BaseRequest) -> web.Response:
        match http.path if http.method in ("GET", "HEAD") else None:
            case "/metrics":
                accept, user_agent = http.headers.get("accept", ""), http.headers.get("user-agent", "")
                body, content_type = await self._telemetry.metrics.render(accept, user_agent)
                return web.Response(body=body, headers={"content-type": content_type})
            case "/readyz" if self._is_draining():
                return web.Response(status=503, text="draining\n")
            case "/healthz" | "/readyz":
                return web.Response(text="ok\n")
        return web.Response(status=404, text="This port serves /metrics, /healthz and /readyz.\n")
