"""Every metric, as plain numbers. Only the event loop touches them, and a scrape gets a copy: no locks."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from typing import Self

Labels = tuple[str, ...]

MODEL = ("provider", "model")
AGENT = (*MODEL, "agent")


class Family(ABC):
    def __init__(self, name: str, labels: Labels, meaning: str) -> None:
        self.name = f"sidecar_{name}"
        self.labels = labels
        self.meaning = meaning

    @abstractmethod
    def copy(self) -> Self: ...


class Scalar(Family):
    def __init__(self, name: str, labels: Labels, meaning: str) -> None:
        super().__init__(name, labels, meaning)
        self.values: dict[Labels, float] = defaultdict(float)

    def copy(self) -> Self:
        twin = copy(self)
        twin.values = dict(self.values)
        return twin


class Counter(Scalar):
    pass


class Gauge(Scalar):
    pass


class Histogram(Family):
    def __init__(self, name: str, labels: Labels, meaning: str, bounds: tuple[float, ...]) -> None:
        super().__init__(name, labels, meaning)
        self.bounds = bounds
        self.counts: dict[Labels, list[int]] = defaultdict(lambda: [0] * (len(bounds) + 1))
        self.sums: dict[Labels, float] = defaultdict(float)

    def observe(self, labels: Labels, value: float) -> None:
        self.counts[labels][bisect_left(self.bounds, value)] += 1
        self.sums[labels] += value

    def copy(self) -> Self:
        twin = copy(self)
        twin.counts = {labels: list(counts) for labels, counts in self.counts.items()}
        twin.sums = dict(self.sums)
        return twin


class Families:
    def __init__(self) -> None:
        self._add_traffic()
        self._add_queueing()
        self._add_cost()
        self._add_cache()
        self._add_health()

    def __iter__(self) -> Iterator[Family]:
        return iter(vars(self).values())

    def _add_traffic(self) -> None:
        self.calls = Counter("calls_total", (*AGENT, "outcome"), "Calls that have ended.")
        self.attempts = Counter("attempts_total", (*MODEL, "result"), "Requests to providers.")
        self.fallbacks = Counter(
            "fallbacks_total", (*MODEL, "to_provider", "to_model"), "Moves to a fallback."
        )
        self.refusals = Counter("refusals_total", ("reason",), "The sidecar's own errors.")
        self.stalls = Counter("stalls_total", MODEL, "Streams that fell silent after output began.")
        self.duration = Histogram(
            "call_duration_seconds",
            MODEL,
            "From a call's arrival to its end.",
            (0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 90, 240, 600),
        )
        self.first_token = Histogram(
            "first_token_seconds",
            MODEL,
            "From a call's arrival to its first output.",
            (0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 180),
        )
        self.circuit_state = Gauge(
            "circuit_state", MODEL, "The worst of a model's circuits: 0 closed, 1 half-open, 2 open."
        )

    def _add_queueing(self) -> None:
        self.in_flight = Gauge("in_flight", ("provider",), "Attempts that are running.")
        self.queue_depth = Gauge("queue_depth", ("priority",), "Calls that wait for admission.")
        self.queue_wait = Histogram(
            "queue_wait_seconds",
            ("priority",),
            "How long each attempt waited for admission.",
            (0.001, 0.01, 0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 180),
        )
        self.held_bytes = Gauge("held_bytes", (), "Bytes of calls that are held in memory.")

    def _add_cost(self) -> None:
        self.tokens = Counter("tokens_total", (*AGENT, "kind"), "Tokens, in four disjoint kinds.")
        self.cost = Counter("cost_usd_total", (*AGENT, "billing"), "What the priced calls cost.")
        self.unpriced = Counter("unpriced_calls_total", MODEL, "Calls with usage and no known price.")
        self.unmetered = Counter(
            "unmetered_attempts_total", MODEL, "Attempts that may have been billed and reported no usage."
        )

    def _add_cache(self) -> None:
        self.cacheable = Counter(
            "cacheable_tokens_total", AGENT, "Tokens that could have been read from the prompt cache."
        )
        self.breaks = Counter("cache_breaks_total", (*AGENT, "cause"), "Breaks of the prompt cache.")
        self.break_cost = Counter(
            "cache_break_cost_usd_total", (*AGENT, "cause"), "What breaks cost, beyond reading the cache."
        )
        self.repair_savings = Counter(
            "cache_repair_saved_usd_total", AGENT, "What repairs saved, on the calls that they made cheaper."
        )
        self.repair_cost = Counter(
            "cache_repair_cost_usd_total", AGENT, "What repairs cost, on the calls that they made dearer."
        )

    def _add_health(self) -> None:
        self.build_info = Gauge("build_info", ("version",), "Always 1.")
        self.reload_failures = Counter("config_reload_failures_total", (), "Reloads that were refused.")
        self.config_current = Gauge("config_current", (), "0 from a refused reload until a good one, else 1.")
        self.dropped = Counter(
            "telemetry_dropped_total",
            ("sink",),
            "Calls lost to `log` or `spans`; `events` subscribers cut off.",
        )
        self.fleet_connected = Gauge(
            "fleet_connected", (), "1 while shared state is reachable, else 0. Absent without a fleet."
        )
