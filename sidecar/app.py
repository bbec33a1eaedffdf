"""Builds the parts, and wires the stages in order."""

from __future__ import annotations

import asyncio
import logging
import secrets
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Self

from sidecar.cache.tracker import PromptCache
from sidecar.catalog.keyring import Keyring
from sidecar.catalog.pricing import Pricer
from sidecar.catalog.snapshot import Snapshot, load_snapshot
from sidecar.config.errors import ConfigError
from sidecar.config.home import config_file
from sidecar.config.watching import WatchedFile
from sidecar.core.status import DomainStatus, Load
from sidecar.pipeline.breaker import Breaker, Preflight
from sidecar.pipeline.budgeting import Budgeting
from sidecar.pipeline.caching import Caching
from sidecar.pipeline.call import AttemptStage
from sidecar.pipeline.cloud import CloudIdentity
from sidecar.pipeline.credentials import Authorise, Credentials
from sidecar.pipeline.estimator import Estimator
from sidecar.pipeline.fallback import Fallback
from sidecar.pipeline.intake import Intake
from sidecar.pipeline.live import LiveConfig
from sidecar.pipeline.meter import Meter
from sidecar.pipeline.queue import Queue
from sidecar.pipeline.retry import Retry
from sidecar.pipeline.routing import Routing
from sidecar.pipeline.settle import Settle
from sidecar.pipeline.shared_limits import SharedLimits
from sidecar.pipeline.transport import Transport
from sidecar.pipeline.upstream import Upstream
from sidecar.pipeline.waiting import Bell
from sidecar.pipeline.waiting_room import WaitingRoom
from sidecar.policy.admission import Admission
from sidecar.policy.domains import Domain, Domains
from sidecar.policy.memory import HeldBytes
from sidecar.server.control import Control
from sidecar.server.data_port import DataPort
from sidecar.server.guard import Guard, is_loopback
from sidecar.server.listening import listening
from sidecar.server.ops_port import OpsPort
from sidecar.telemetry.hub import Telemetry
from sidecar.telemetry.log import read_records

if TYPE_CHECKING:
    from sidecar.fleet.fleet import Fleet

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Options:
    config: Path | None = None
    host: str = "127.0.0.1"
    port: int = 8787
    ops_host: str = "127.0.0.1"
    ops_port: int = 9464
    log: str | None = None


class Sidecar:
    """Serves for as long as its `async with` block lasts."""

    url: str
    ops_url: str
    telemetry: Telemetry

    def __init__(
        self, options: Options, environ: Mapping[str, str], load: Callable[[], Snapshot] | None = None
    ) -> None:
        self._options = options
        self._environ = environ
        self._token = environ.get("SIDECAR_TOKEN", "").strip() or None
        if self._token is None and not is_loopback(options.host):
            raise ConfigError(
                f"--host {options.host} would let others spend your keys. Set SIDECAR_TOKEN first."
            )
        self._config_file = WatchedFile(config_file(options.config, environ))
        self._load = load or partial(load_snapshot, options.config, environ)
        self._config = LiveConfig(self._load())
        self._keyring = Keyring(environ)
        self._admission = Admission(self._config.current.admission)
        self._memory = HeldBytes(self._config.current.limits.max_held_mb)
        self._circuit_news = Bell()
        self._domains, self._fleet = self._shared_state()
        self._spend_restored = False
        self._reloading = asyncio.Lock()
        self._parts = AsyncExitStack()

    def _wire_stages(self, transport: Transport) -> None:
        """A call goes in at the last line, and down to the provider at the first."""
        config, memory, fleet, observer = self._config, self._memory, self._fleet, self.telemetry
        room = self._room = WaitingRoom(config, memory, observer)
        pricer = Pricer(self._environ)
        credentials = Credentials(config, self._keyring, self._domains)

        # Each attempt
        attempt: AttemptStage = Upstream(
            transport, CloudIdentity(self._environ), self._domains, memory, observer
        )
        attempt = Meter(pricer, observer, attempt)
        attempt = Authorise(credentials, attempt)
        attempt = Breaker(config, self._circuit_news, fleet, observer, attempt)
        attempt = attempt if fleet is None else SharedLimits(config, room, fleet, attempt)
        attempt = self._queue = Queue(self._admission, room, fleet, attempt)
        attempt = self._budgeting = Budgeting(config, Estimator(pricer), room, fleet, attempt)
        attempt = Preflight(config, attempt)

        # Each candidate
        retry = Retry(credentials, memory, self._circuit_news, observer, attempt)

        # The call
        fallback = Fallback((credentials.check, self._budgeting.check_priced), observer, retry)
        caching = Caching(PromptCache(pricer, monotonic), fallback)
        routing = Routing(config, self._keyring, caching)
        intake = Intake(config, memory, self._environ.get("SIDECAR_AGENT"), routing)
        self._pipeline = Settle(observer, intake)

    async def __aenter__(self) -> Self:
        options = self._options
        async with AsyncExitStack() as parts:
            self.telemetry = Telemetry(self._environ, options.log, self._current_load)
            parts.push_async_callback(asyncio.to_thread, self.telemetry.close)
            transport = Transport(self._environ)
            parts.push_async_callback(transport.close)
            self._wire_stages(transport)
            self._restore_spend()
            if self._fleet is not None:
                await parts.enter_async_context(self._fleet.joined())

            control = Control(self._config, self._keyring, self.telemetry)
            data_port = DataPort(self._config, Guard(self._token), control, self._pipeline, self.telemetry)
            ops_port = OpsPort(self.telemetry, lambda: self._pipeline.draining)
            self.url = await parts.enter_async_context(listening(data_port, options.host, options.port))
            self.ops_url = await parts.enter_async_context(
                listening(ops_port, options.ops_host, options.ops_port)
            )
            parts.callback(self.telemetry.events.close)
            parts.push_async_callback(self._pipeline.drain, 0)
            parts.callback(asyncio.create_task(self._reload_on_change()).cancel)
            self._parts = parts.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._parts.aclose()

    async def drain(self) -> None:
        """Let running and queued calls finish, then wait for the last scrape."""
        await self._pipeline.drain(self._config.current.drain)
        await self.telemetry.linger(self._config.current.linger)

    async def reload(self) -> None:
        try:
            async with self._reloading:
                self._config_file.check_still_there()
                snapshot = await asyncio.to_thread(self._load)
        except ConfigError as error:
            log.error("The config was not reloaded, and the last good one stays in force. %s", error)
            self.telemetry.reloaded(False)
            return
        self._config.replace(snapshot)
        self._memory.limit_mb = snapshot.config.limits.max_held_mb
        self._admission.configure(snapshot.config.admission)
        self._queue.dispatch()
        self._restore_spend()
        self.telemetry.reloaded(True)
        log.info("The config was reloaded.")

    async def _reload_on_change(self) -> None:
        async for _ in self._config_file.changes():
            await self.reload()

    def _restore_spend(self) -> None:
        """A log can be long, so it is read only once there is a budget."""
        if self._spend_restored or not self._budgeting.applies:
            return
        self._spend_restored = True
        if self._options.log not in (None, "-") and (path := Path(self._options.log or "")).is_file():
            with path.open("rb") as file:
                self._budgeting.restore(read_records(file))

    def _shared_state(self) -> tuple[Domains, Fleet | None]:
        variable = self._config.current.fleet.url_env
        url = self._environ.get(variable, "").strip()
        if not url:
            return Domains(secrets.token_bytes(16)), None
        from sidecar.fleet.fleet import Fleet, salt_for

        try:
            domains = Domains(salt_for(url))
            return domains, Fleet(url, domains, self._on_fleet_news)
        except ValueError:
            raise ConfigError(
                f"{variable} must be a URL such as valkey://host:6379 or rediss://host."
            ) from None

    def _on_fleet_news(self, domain: Domain) -> None:
        self._circuit_news.ring(domain)
        self._queue.dispatch()

    def _current_load(self) -> Load:
        now, admission = monotonic(), self._admission
        domains = [
            DomainStatus(
                provider=domain.provider,
                model=domain.model,
                in_flight=domain.in_flight,
                queued=domain.queued,
                circuit=domain.circuit.state(now) if self._config.current.circuit.enabled else "closed",
                paced_for=round(max(admission.paced_until(domain, 0) - now, 0), 3),
            )
            for domain in self._domains
            if domain.model
        ]
        return Load(
            draining=self._pipeline.draining,
            in_flight=admission.in_flight,
            held_bytes=self._memory.total,
            queued=dict(self._room.queued),
            domains=domains,
            fleet_connected=None if self._fleet is None else self._fleet.link.connected,
        )
