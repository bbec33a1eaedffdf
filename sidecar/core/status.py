"""The live state of the process: the body of `/status`, and the source of the gauges."""

from msgspec import Struct

from sidecar.core.caller import Priority
from sidecar.core.events import CircuitState


class DomainStatus(Struct, kw_only=True):
    provider: str
    model: str
    in_flight: int
    queued: int
    circuit: CircuitState
    paced_for: float  # seconds until the provider's rate limit lets the next call go


class Load(Struct, kw_only=True):
    """The pipeline's part of the status."""

    draining: bool
    in_flight: int
    held_bytes: int
    queued: dict[Priority, int]
    domains: list[DomainStatus]
    fleet_connected: bool | None = None  # None without a fleet


class Spend(Struct, kw_only=True):
    """Totals over a set of call records."""

    calls: int = 0
    cost_usd: float = 0
    subscription_usd: float = 0
    unpriced_calls: int = 0
    cache_breaks: int = 0
    cache_break_usd: float = 0
    prompt_tokens: int = 0
    cacheable_tokens: int = 0
    cache_read_tokens: int = 0
    output_tokens: int = 0
    retries: int = 0
    recovered_calls: int = 0  # ended well after a failed attempt
    failed_calls: int = 0


class Status(Load, kw_only=True):
    version: str
    uptime: float
    spend: Spend  # since the process started
