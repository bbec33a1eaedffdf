"""Stage: finds a call's route. A named session keeps the snapshot that it began with, so that a reload
neither moves a healthy agent nor cools its cache."""

from contextlib import suppress
from time import monotonic

from sidecar.catalog.keyring import Keyring
from sidecar.catalog.snapshot import Snapshot
from sidecar.catalog.target import Route
from sidecar.core.api import Operation
from sidecar.core.bounded import Recent
from sidecar.core.refusal import Reason, Refusal
from sidecar.pipeline.call import Call, CallStage
from sidecar.pipeline.credentials import AddressDropped
from sidecar.pipeline.live import LiveConfig
from sidecar.policy.recovery import Setback, suits_a_fallback

KEPT_WHILE_IDLE = 300.0
MAX_SESSIONS = 10_000


class Routing:
    def __init__(self, config: LiveConfig, keyring: Keyring, inner: CallStage) -> None:
        self._config = config
        self._keyring = keyring
        self._inner = inner
        self._kept = Recent[str, tuple[Snapshot, float]](MAX_SESSIONS)

    async def __call__(self, call: Call) -> Setback | None:
        session = call.caller.session
        call.route = (session and self._kept_route(call, session)) or self._route(call, call.snapshot)
        while True:
            self._keep(session, call.snapshot)
            try:
                setback = await self._inner(call)
                break
            except AddressDropped:
                call.snapshot = self._config.snapshot
                call.route = self._route(call, call.snapshot)
        if session is not None and setback is not None and suits_a_fallback(setback):
            self._kept.pop(session, None)
        else:
            self._keep(session, call.snapshot)
        return setback

    def _keep(self, session: str | None, snapshot: Snapshot) -> None:
        if session is None:
            return
        kept, now = self._kept, monotonic()
        kept.put(session, (snapshot, now))
        while now - next(iter(kept.values()))[1] >= KEPT_WHILE_IDLE:
            kept.popitem(last=False)

    def _kept_route(self, call: Call, session: str) -> Route | None:
        current = call.snapshot
        snapshot, last_used = self._kept.get(session, (current, 0.0))
        if snapshot is current or monotonic() - last_used >= KEPT_WHILE_IDLE:
            return None
        with suppress(Refusal):
            route = self._route(call, snapshot)
            if current.allows(route[0].channel):
                call.snapshot = snapshot
                return tuple(target for target in route if current.allows(target.channel))
        return None

    def _route(self, call: Call, snapshot: Snapshot) -> Route:
        request = call.request
        if call.provider is not None:
            if not snapshot.has_provider(call.provider):
                raise Refusal(Reason.UNKNOWN_ROUTE, f"There is no provider {call.provider}.")
            api = None if request.endpoint.operation is Operation.OTHER else request.endpoint.api
            return snapshot.direct(call.provider, api, request.model)
        if not request.fields:
            raise Refusal(
                Reason.BAD_REQUEST, "The body must be a JSON object, as this route goes by its model."
            )
        if request.model is None and "model" in request.fields:
            raise Refusal(Reason.BAD_REQUEST, "`model` must be a model's name.")
        return snapshot.by_name(request.model, request.endpoint.api, self._keyring)
