"""Counts what happens, and reads the gauges when it is scraped."""

import asyncio
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import Protocol, get_args

from sidecar.core.caller import Priority
from sidecar.core.events import Admitted, CircuitState, Event, FellBack, Stalled
from sidecar.core.record import AttemptRecord, CallRecord
from sidecar.core.refusal import Reason
from sidecar.core.status import Load
from sidecar.telemetry.families import Families, Family, Labels
from sidecar.telemetry.labels import MAX_AGENTS, OTHER, ModelLabels, Models, Names
from sidecar.telemetry.spend import is_unpriced

CIRCUIT_STATES = get_args(CircuitState)


class Sink(Protocol):
    @property
    def dropped(self) -> int: ...


@cache
def package_version() -> str:
    from importlib.metadata import version

    return version("llm-sidecar")


def _expose(families: list[Family], accept: str, labels: dict[str, str]) -> tuple[bytes, str]:
    """Runs on a thread: neither this import nor thousands of series may hold up the streams."""
    from sidecar.telemetry.exposition import expose

    return expose(families, accept, labels)


class Metrics:
    def __init__(self, load: Callable[[], Load], sinks: Mapping[str, Sink]) -> None:
        self._load = load
        self._sinks = sinks
        self._families = Families()
        self._models = Models(self._start_at_zero)
        self._agents = Names(MAX_AGENTS)
        self._run = secrets.token_hex(4)
        self._has_scraper = False
        self._scraped = asyncio.Event()
        self._families.refusals.values.update({(reason,): 0 for reason in Reason})
        self.reloaded(ok=True)

    def event(self, event: Event) -> None:
        families = self._families
        if isinstance(event, Admitted):
            families.queue_wait.observe((event.priority,), event.queue_ms / 1000)
        elif isinstance(event, FellBack):
            source = self._models.labels(event.provider, event.model)
            families.fallbacks.values[source + self._models.labels(event.to_provider, event.to_model)] += 1
        elif isinstance(event, Stalled):
            families.stalls.values[self._models.labels(event.provider, event.model)] += 1

    def attempted(self, attempt: AttemptRecord) -> None:
        provider, model = self._models.labels(attempt.provider, attempt.model)
        self._families.attempts.values[provider, model, attempt.result] += 1
        if attempt.unmetered:
            self._families.unmetered.values[provider, model] += 1

    def refused(self, reason: Reason) -> None:
        self._families.refusals.values[(reason,)] += 1

    def reloaded(self, ok: bool) -> None:
        self._families.reload_failures.values[()] += not ok
        self._families.config_current.values[()] = ok

    def settled(self, record: CallRecord) -> None:
        families = self._families
        if record.error == Reason.UNKNOWN_MODEL:  # a misspelt name takes no real model's place
            labels = (self._models.providers.label(record.provider), OTHER)
        else:
            labels = self._models.labels(record.provider, record.model)
        provider, model = labels
        agent = self._agents.label(record.agent)

        families.calls.values[provider, model, agent, record.outcome] += 1
        families.duration.observe(labels, record.duration_ms / 1000)
        if record.first_token_ms is not None:
            families.first_token.observe(labels, record.first_token_ms / 1000)
        if is_unpriced(record):
            families.unpriced.values[labels] += 1
        for attempt in record.attempts:
            self._count_bill(attempt, agent, record)
        self._count_cache(record, (provider, model, agent))

    async def render(self, accept: str, user_agent: str) -> tuple[bytes, str]:
        """Return the body and its content type.

        A scraper, which asks for a format by version, gets a `run` label on all that only grows. Its series
        then never reset, even if the sidecar restarts at the same address, and can be summed exactly.
        """
        is_scraper = "version=" in accept or user_agent.startswith("Prometheus/")
        self._has_scraper |= is_scraper
        self._read_load(self._load())
        self._families.build_info.values[(package_version(),)] = 1
        self._families.dropped.values = {(name,): sink.dropped for name, sink in self._sinks.items()}
        families, awaited = [family.copy() for family in self._families], self._scraped
        answer = await asyncio.to_thread(_expose, families, accept, {"run": self._run} if is_scraper else {})
        if is_scraper or not self._has_scraper:
            awaited.set()
        return answer

    async def next_scrape(self, seconds: float) -> None:
        """Wait at most that long. Once a scraper is known, someone's curl does not stand in for it."""
        self._scraped = asyncio.Event()  # a scrape that is already under way has older values
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._scraped.wait()

    def _start_at_zero(self, labels: ModelLabels) -> None:
        for counter in (self._families.stalls, self._families.unpriced, self._families.unmetered):
            counter.values[labels] = 0

    def _count_bill(self, attempt: AttemptRecord, agent: str, record: CallRecord) -> None:
        provider, model = self._models.labels(attempt.provider, attempt.model)
        if usage := attempt.usage:
            tokens = self._families.tokens.values
            tokens[provider, model, agent, "input"] += usage.input
            tokens[provider, model, agent, "cache_read"] += usage.cache_read
            tokens[provider, model, agent, "cache_write"] += usage.cache_write
            tokens[provider, model, agent, "output"] += usage.output
        if attempt.cost_usd is not None and record.cost_usd is not None:
            billing = attempt.billing or record.billing
            self._families.cost.values[provider, model, agent, billing] += attempt.cost_usd

    def _count_cache(self, record: CallRecord, labels: Labels) -> None:
        families = self._families
        if report := record.cache:
            families.cacheable.values[labels] += report.cacheable_tokens
            if saved := report.saved_usd:
                (families.repair_savings if saved > 0 else families.repair_cost).values[labels] += abs(saved)
        if broke := record.cache_break:
            families.breaks.values[(*labels, broke.cause)] += 1
            if broke.cost_usd is not None:
                families.break_cost.values[(*labels, broke.cause)] += max(broke.cost_usd, 0)

    def _read_load(self, load: Load) -> None:
        in_flight: dict[Labels, float] = {(provider,): 0 for provider in self._models.providers.known}
        circuits: dict[Labels, float] = {}
        for domain in load.domains:
            provider, _ = labels = self._models.labels(domain.provider, domain.model)
            in_flight[(provider,)] = in_flight.get((provider,), 0) + domain.in_flight
            circuits[labels] = max(circuits.get(labels, 0), CIRCUIT_STATES.index(domain.circuit))

        families = self._families
        families.in_flight.values = in_flight
        families.circuit_state.values = circuits
        families.queue_depth.values = {(priority,): load.queued.get(priority, 0) for priority in Priority}
        families.held_bytes.values = {(): load.held_bytes}
        families.fleet_connected.values = {} if load.fleet_connected is None else {(): load.fleet_connected}
