"""Stages: the circuit, asked once before the queue and claimed after it."""

from __future__ import annotations

from collections.abc import Awaitable
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING

from sidecar.config.schema import CircuitSettings
from sidecar.core.events import CircuitChanged, Observer
from sidecar.core.failure import Failure
from sidecar.core.refusal import Reason, Refusal
from sidecar.pipeline.call import Attempt, AttemptStage, Call
from sidecar.pipeline.live import LiveConfig
from sidecar.pipeline.waiting import Bell
from sidecar.policy.domains import Domain
from sidecar.policy.recovery import counts_against_circuit

if TYPE_CHECKING:
    from sidecar.fleet.fleet import Fleet

PROBE_WAIT = 1.0  # what to tell a call that finds the probe under way


def _circuit_open(domain: Domain, now: float) -> Refusal:
    wait = domain.circuit.blocked_for(now) if domain.circuit.state(now) == "open" else PROBE_WAIT
    message = f"{domain.provider}/{domain.model} keeps failing, so calls to it are paused."
    return Refusal(Reason.CIRCUIT_OPEN, message, wait)


class Preflight:
    """Keeps a call out of a queue that leads only to an open circuit."""

    def __init__(self, config: LiveConfig, inner: AttemptStage) -> None:
        self._config = config
        self._inner = inner

    def __call__(self, call: Call, attempt: Attempt) -> Awaitable[Failure | None]:
        circuit = attempt.domain.circuit
        if circuit.open_until is not None and call.metered and self._config.current.circuit.enabled:
            now = monotonic()
            if circuit.blocked_for(now):
                raise _circuit_open(attempt.domain, now)
        return self._inner(call, attempt)


class Breaker:
    def __init__(
        self,
        config: LiveConfig,
        circuit_news: Bell,
        fleet: Fleet | None,
        observer: Observer,
        inner: AttemptStage,
    ) -> None:
        self._config = config
        self._circuit_news = circuit_news
        self._fleet = fleet
        self._observer = observer
        self._inner = inner

    async def __call__(self, call: Call, attempt: Attempt) -> Failure | None:
        settings = self._config.current.circuit
        if not settings.enabled or not call.metered:
            return await self._inner(call, attempt)
        domain, now = attempt.domain, monotonic()
        permit = domain.circuit.claim(now)
        if permit is None:
            raise _circuit_open(domain, now)
        is_probe = domain.circuit.open_until is not None
        try:
            if is_probe:
                if self._fleet is not None and not await self._fleet.signals.claim_probe(domain, call.id):
                    raise _circuit_open(domain, now)
                self._announce(call.id, domain, now)
                # A stream can last minutes; its first output is proof enough for those who wait.
                attempt.on_output = partial(self._judge, call.id, domain, permit, settings, None)
            failure = await self._inner(call, attempt)
            if failure is None or counts_against_circuit(failure):
                self._judge(call.id, domain, permit, settings, failure)
            return failure
        finally:
            if is_probe:
                domain.circuit.abandoned(permit)
                if self._fleet is not None:
                    self._fleet.signals.release_probe(domain, call.id)

    def _judge(
        self, call_id: str, domain: Domain, permit: int, settings: CircuitSettings, failure: Failure | None
    ) -> None:
        circuit, now = domain.circuit, monotonic()
        before = circuit.open_until
        if failure is None:
            circuit.succeeded(permit, now, settings)
        else:
            circuit.failed(permit, now, settings, failure.retry_after)
        if circuit.open_until != before:
            self._announce(call_id, domain, now)
            self._circuit_news.ring(domain)
            if self._fleet is not None and domain.has_answered:  # else the fault may be this pod's alone
                self._fleet.signals.circuit_changed(domain, now)

    def _announce(self, call_id: str, domain: Domain, now: float) -> None:
        self._observer.event(
            CircuitChanged(call_id, domain.provider, domain.model, domain.circuit.state(now))
        )
