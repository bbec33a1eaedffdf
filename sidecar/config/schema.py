"""The shape of `config.yaml`. Times are seconds."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Seconds = Annotated[float, Field(gt=0, le=86_400)]
SecondsOrZero = Annotated[float, Field(ge=0, le=86_400)]
Count = Annotated[int, Field(ge=1, le=1_000_000)]
Dollars = Annotated[float, Field(ge=0, le=1e9)]
Megabytes = Annotated[float, Field(gt=0, le=65_536)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class RetrySettings(Section):
    retries: Annotated[int, Field(ge=0, le=100)] = 2
    base_delay: SecondsOrZero = 0.5
    max_delay: SecondsOrZero = 8
    foreground_retries: Annotated[int, Field(ge=0, le=1000)] = 12
    foreground_deadline: SecondsOrZero = 600


class CircuitSettings(Section):
    enabled: bool = True
    min_calls: Count = 4
    window: Seconds = 60
    failure_rate: Annotated[float, Field(gt=0, le=1)] = 0.8
    open_for: Seconds = 10


class AdmissionSettings(Section):
    max_in_flight: Count | None = None
    per_domain: Count | None = None
    per_owner: Count | None = None
    max_queue: Annotated[int, Field(ge=0, le=1_000_000)] = 1024
    max_wait: SecondsOrZero = 180
    ageing: Seconds = 30
    pacing: bool = True


class Timeouts(Section):
    connect: Seconds = 10
    first_output: Seconds = 600
    idle: Seconds = 300


class StreamSettings(Section):
    commit: Literal["first_output", "end"] = "first_output"
    hold: SecondsOrZero = 20


class CacheSettings(Section):
    excerpts: bool = False
    repair: tuple[Literal["tool_order", "breakpoints", "cache_key", "fan_out"], ...] = ()


class BudgetSettings(Section):
    per_owner_usd: Dollars | None = None
    per_day_usd: Dollars | None = None


class Limits(Section):
    max_body_mb: Megabytes = 100
    max_held_mb: Megabytes = 256


class FleetSettings(Section):
    url_env: str = "SIDECAR_FLEET_URL"


class UserPrice(Section):
    """USD per million tokens. A cache rate that is left out is the input rate."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None


class Config(Section):
    retry: RetrySettings = RetrySettings()
    circuit: CircuitSettings = CircuitSettings()
    admission: AdmissionSettings = AdmissionSettings()
    timeouts: Timeouts = Timeouts()
    stream: StreamSettings = StreamSettings()
    cache: CacheSettings = CacheSettings()
    budgets: BudgetSettings = BudgetSettings()
    limits: Limits = Limits()
    fleet: FleetSettings = FleetSettings()
    drain: SecondsOrZero = 120
    linger: SecondsOrZero = 0
