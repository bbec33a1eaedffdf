"""Follows each call's conversation, and says how the call used the prompt cache."""

import asyncio
from collections.abc import Callable
from typing import Protocol

from xxhash import xxh3_64_hexdigest

from sidecar.catalog.target import Target
from sidecar.config.schema import CacheSettings
from sidecar.core.caller import Caller
from sidecar.core.record import CacheBreak, CacheReport
from sidecar.core.usage import Metering
from sidecar.wire.request import Request

FAN_OUT_WAIT = 10.0


class Prices(Protocol):
    def cost(self, target: Target, metering: Metering) -> float | None: ...


class Turn:
    """One call, from its arrival to its end."""

    def __init__(self, request: Request, session: str) -> None:
        self._request = request
        self.session = session

    def request_for(self, target: Target) -> Request:
        return self._request

    def leader(self, target: Target) -> asyncio.Future[None] | None:
        return None

    def answering(self) -> None:
        pass

    def finish(
        self, target: Target | None, metering: Metering | None
    ) -> tuple[CacheBreak | None, CacheReport | None]:
        return None, None


class PromptCache:
    def __init__(self, pricer: Prices, clock: Callable[[], float]) -> None:
        self._pricer = pricer
        self._clock = clock

    def begin(self, request: Request, caller: Caller, settings: CacheSettings) -> Turn | None:
        if not request.fields:
            return None
        return Turn(request, caller.session or xxh3_64_hexdigest(request.body[:256]))
