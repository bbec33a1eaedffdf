"""The shape of `config.yaml`. Times are seconds."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, model_validator

from sidecar.config.fields import (
    AnyCase,
    BaseUrl,
    Count,
    Dollars,
    Effort,
    Headers,
    Megabytes,
    Name,
    OneOrMany,
    ProviderId,
    Seconds,
    SecondsOrZero,
    Variable,
    Word,
)
from sidecar.core.api import Api

Repair = Annotated[Literal["tool_order", "breakpoints", "cache_key", "fan_out"], AnyCase]
KeyHeader = Annotated[Literal["authorization", "x-api-key", "x-goog-api-key", "api-key"], AnyCase]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        str_strip_whitespace=True,
        hide_input_in_errors=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _as_people_type_it(cls, data: Any) -> Any:
        """Keys may have any letter case, and one that is left empty has its default."""
        if not isinstance(data, dict):
            return data
        tidy = {}
        for key, value in data.items():
            known = str(key).lower() if str(key).lower() in cls.model_fields else None
            if known in tidy:
                raise ValueError(f"{known!r} is given twice")
            if value is not None or not known:
                tidy[known or str(key)] = value
        return tidy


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
    commit: Annotated[Literal["first_output", "end"], AnyCase] = "first_output"
    hold: SecondsOrZero = 20


class CacheSettings(Section):
    excerpts: bool = False
    repair: Annotated[tuple[Repair, ...], OneOrMany] = ()


class BudgetSettings(Section):
    per_owner_usd: Dollars | None = None
    per_day_usd: Dollars | None = None


class Limits(Section):
    max_body_mb: Megabytes = 100
    max_held_mb: Megabytes = 256


class FleetSettings(Section):
    url_env: Variable = "SIDECAR_FLEET_URL"


class UserPrice(Section):
    """USD per million tokens. A cache rate that is left out is the input rate."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
    cache_write_1h: Dollars | None = None


class ProviderConfig(Section):
    """A custom channel."""

    api: Annotated[Api, AnyCase]
    base_url: BaseUrl
    name: Name | None = None
    api_key_env: Variable | None = None
    key_header: KeyHeader | None = None
    headers: Headers = {}


class Fallback(Section):
    """A provider's model. `id` picks one of several configured models that name it."""

    provider: Word
    model: Name
    id: Name | None = None


# The tags appear in the paths of pydantic's errors, from which `problems` drops them again.
FallbackOrName = Annotated[
    Annotated[Name, Tag("[name]")] | Annotated[Fallback, Tag("[mapping]")],
    Discriminator(lambda value: "[mapping]" if isinstance(value, dict | Fallback) else "[name]"),
]


class ModelConfig(Section):
    """A name for a provider's model, with what the catalog cannot know about it."""

    provider: Word
    model: Name
    fallbacks: Annotated[tuple[FallbackOrName, ...], Field(max_length=32), OneOrMany] = ()
    price: UserPrice | None = None
    base_url: BaseUrl | None = None
    headers: Headers = {}
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    max_output_tokens: Annotated[int, Field(ge=1, le=100_000_000)] | None = None
    reasoning_effort: Effort | None = None
    service_tier: Word | None = None
    verbosity: Word | None = None
    timeouts: Timeouts | None = None


class Config(Section):
    """The sidecar's `config.yaml`. Times are seconds."""

    endpoints: dict[Word, BaseUrl] = {}
    providers: dict[ProviderId, ProviderConfig] = {}
    models: dict[Name, ModelConfig] = {}
    default_model: Name | None = None
    aliases: dict[Name, Name] = {}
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
