"""The data port: sends each request to the pipeline or to the control API."""

from collections.abc import Awaitable, Callable
from random import getrandbits

from aiohttp import web

from sidecar.core.api import METERED_OPERATIONS, Api, Operation
from sidecar.core.events import Observer
from sidecar.core.refusal import Refusal
from sidecar.pipeline.call import Call
from sidecar.pipeline.delivery import error_response
from sidecar.pipeline.downstream import Downstream
from sidecar.pipeline.live import LiveConfig
from sidecar.server.control import Control
from sidecar.server.guard import Guard
from sidecar.server.page import page_response
from sidecar.wire.endpoints import endpoint_for
from sidecar.wire.request import Endpoint, Request

BY_MODEL_NAME = ("v1", "v1beta")
NEVER_FORWARDED = ("TRACE", "CONNECT")  # an echo of the request would show the sidecar's key


class DataPort:
    def __init__(
        self,
        config: LiveConfig,
        guard: Guard,
        control: Control,
        pipeline: Callable[[Call], Awaitable[None]],
        observer: Observer,
    ) -> None:
        self._config = config
        self._guard = guard
        self._control = control
        self._pipeline = pipeline
        self._observer = observer

    async def __call__(self, http: web.BaseRequest) -> web.StreamResponse:
        path = http.rel_url.raw_path
        first, slash, rest = path[1:].partition("/")
        snapshot = self._config.snapshot
        provider = first if snapshot.has_provider(first) else None
        if provider is None:
            endpoint = endpoint_for(http.method, path, Api.OPENAI_CHAT)
        else:
            endpoint = endpoint_for(http.method, slash + rest, snapshot.provider_api(provider))
        try:
            if first == "ui" and rest and (asset := page_response(path)) is not None:
                return asset  # a browser cannot present the token for a script, and these hold no data
            self._guard.check(http)
            if http.headers.get("upgrade", "").lower() == "websocket":
                return web.Response(status=426, text="The sidecar speaks HTTP only.")
            routed_by_name = first in BY_MODEL_NAME and endpoint.operation is not Operation.OTHER
            if (provider is not None and http.method not in NEVER_FORWARDED) or routed_by_name:
                return await self._call(http, provider, endpoint)
            return await self._control(http)
        except Refusal as refusal:
            self._observer.refused(refusal.reason)
            status, headers, body = error_response(endpoint.api, refusal)
            return web.Response(status=status, headers=headers, body=body)

    async def _call(
        self, http: web.BaseRequest, provider: str | None, endpoint: Endpoint
    ) -> web.StreamResponse:
        headers, query, own_key = self._guard.forwarded(http, keep_key=provider is not None)
        unread = Request(
            endpoint=endpoint,
            query=query,
            body=b"",
            fields={},
            model=endpoint.model,
            stream=bool(endpoint.stream),
        )
        client = Downstream(http)
        await self._pipeline(
            Call(
                id=f"{getrandbits(128):032x}",
                client=client,
                snapshot=self._config.snapshot,
                request=unread,
                metered=endpoint.operation in METERED_OPERATIONS,
                provider=provider,
                headers=headers,
                own_key=own_key,
            )
        )
        assert client.response is not None
        return client.response
