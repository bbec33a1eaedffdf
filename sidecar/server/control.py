"""The routes of the data port that the sidecar answers itself."""

import asyncio
from contextlib import suppress

import msgspec
from aiohttp import web

from sidecar.catalog import listing
from sidecar.catalog.keyring import Keyring
from sidecar.core.names import bounded_name
from sidecar.core.refusal import Reason, Refusal
from sidecar.pipeline.live import LiveConfig
from sidecar.server.page import page_response
from sidecar.telemetry.hub import Telemetry
from sidecar.wire.model_list import model_list, one_model

DEFAULT_CALLS = 1000
STUCK_AFTER = 10.0  # seconds in which a subscriber takes nothing
_UNCACHED = {"cache-control": "no-store", "x-content-type-options": "nosniff"}


class Control:
    def __init__(self, config: LiveConfig, keyring: Keyring, telemetry: Telemetry) -> None:
        self._config = config
        self._keyring = keyring
        self._telemetry = telemetry

    async def __call__(self, http: web.BaseRequest) -> web.StreamResponse:
        snapshot = self._config.snapshot
        match http.path.strip("/").split("/") if http.method in ("GET", "HEAD") else None:
            case ["v1" | "v1beta", "models"]:
                return _json(
                    model_list(http.headers, http.path, listing.usable_models(snapshot, self._keyring))
                )
            case ["v1" | "v1beta", "models", *parts]:
                name = "/".join(parts)
                target = snapshot.by_name(name, None, self._keyring)[0]
                return _json(one_model(http.headers, http.path, name, target))
            case ["catalog", "providers"]:
                return _json({"data": listing.providers(snapshot, self._keyring)})
            case ["catalog", "models"]:
                models = await asyncio.to_thread(listing.models, snapshot, http.query.get("provider") or None)
                return _json({"data": models})
            case ["calls"]:
                return _json({"data": self._telemetry.calls.newest(_limit(http))})
            case ["calls", call_id]:
                if record := self._telemetry.calls.get(call_id):
                    return _json(record)
                raise Refusal(Reason.UNKNOWN_ROUTE, "No recent call has that id.")
            case ["events"]:
                return await self._stream_events(http)
            case ["status"]:
                return _json(self._telemetry.status())
            case ["ui"] if (page := page_response("/ui")) is not None:
                return page
        raise Refusal(
            Reason.UNKNOWN_ROUTE,
            f"There is no route {http.method} {bounded_name(http.rel_url.raw_path)}. A base URL is /v1, or "
            "starts with a provider's id, as /openai/v1, /anthropic and /google do. See /catalog/providers.",
        )

    async def _stream_events(self, http: web.BaseRequest) -> web.StreamResponse:
        response = web.StreamResponse(headers={"content-type": "text/event-stream", **_UNCACHED})
        with self._telemetry.events.subscribe() as events, suppress(ConnectionError):
            await response.prepare(http)
            try:
                async for framed in events:
                    async with asyncio.timeout(STUCK_AFTER):
                        await response.write(framed)
            except TimeoutError:
                if http.transport is not None:
                    http.transport.abort()
        return response


def _limit(http: web.BaseRequest) -> int:
    limit = http.query.get("limit", str(DEFAULT_CALLS))
    if not (limit.isascii() and limit.isdigit() and len(limit) < 10):
        raise Refusal(Reason.BAD_REQUEST, "`limit` must be a whole number.")
    return int(limit)


def _json(value: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), content_type="application/json", headers=_UNCACHED)
