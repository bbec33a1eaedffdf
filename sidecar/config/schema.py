"""The shape of `config.yaml`. Times are seconds."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, model_validator

from sidecar.config.fields import (
    AnyCase,
    BaseUrl,
    Count,
    CountOrZero,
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


def setting(default: Any, description: str) -> Any:
    """The description is what editors show, and what the manual says."""
    return Field(default=default, description=description)


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        str_strip_whitespace=True,
        hide_input_in_errors=True,
        defer_build=True,
    )

    @classmethod
    def defaults(cls) -> Self:
        """Unlike `cls()`, this builds no validator, which a sidecar without a config never needs."""
        return cls.model_construct()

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
            if value not in (None, []) or not known:
                tidy[known or str(key)] = value
        return tidy


class RetrySettings(Section):
    retries: CountOrZero = setting(2, "Retries for each candidate. 0 ends all retrying.")
    base_delay: SecondsOrZero = setting(0.5, "The first wait, which then doubles.")
    max_delay: SecondsOrZero = setting(8, "The longest wait that we choose.")
    foreground_retries: CountOrZero = setting(12, "Retries for a foreground call's last candidate.")
    foreground_deadline: SecondsOrZero = setting(600, "How long a call may keep trying.")


class CircuitSettings(Section):
    enabled: bool = setting(True, "Whether a failing domain is shut off.")
    min_calls: Count = setting(4, "Attempts needed before the circuit can open.")
    window: Seconds = setting(60, "How far back attempts count.")
    failure_rate: Annotated[float, Field(gt=0, le=1)] = setting(0.8, "The share of failures that opens it.")
    open_for: Seconds = setting(10, "The wait before the first probe.")


class AdmissionSettings(Section):
    max_in_flight: Count | None = setting(None, "Attempts at once, in all.")
    per_domain: Count | None = setting(None, "Attempts at once in one domain.")
    per_owner: Count | None = setting(None, "Attempts at once for one owner.")
    max_queue: CountOrZero = setting(1024, "Waiting calls in one domain.")
    max_wait: SecondsOrZero = setting(180, "The longest wait in the queue.")
    ageing: Seconds = setting(30, "The wait that raises a call by one priority.")
    pacing: bool = setting(True, "Hold calls that a rate limit would refuse.")


class Timeouts(Section):
    connect: Seconds = setting(10, "For opening a connection.")
    first_output: Seconds = setting(600, "Until the first output, unless the client waits longer.")
    idle: Seconds = setting(300, "Between events, once output has begun.")


class StreamSettings(Section):
    commit: Annotated[Literal["first_output", "end"], AnyCase] = setting(
        "first_output", "`end` holds the whole answer, so that any break is retried unseen."
    )
    hold: SecondsOrZero = setting(20, "How long a stream's preamble is held back.")


class CacheSettings(Section):
    excerpts: bool = setting(False, "Record the text that broke the cache.")
    repair: Annotated[tuple[Repair, ...], OneOrMany] = setting(
        (), "Any of `tool_order`, `breakpoints`, `cache_key` and `fan_out`."
    )


class BudgetSettings(Section):
    per_owner_usd: Dollars | None = setting(None, "What one owner may spend.")
    per_day_usd: Dollars | None = setting(None, "What may be spent in a UTC day.")


class Limits(Section):
    max_body_mb: Megabytes = setting(100, "The largest request, decompressed.")
    max_held_mb: Megabytes = setting(256, "The bytes of running calls; and, apart, of waiting ones.")


class FleetSettings(Section):
    url_env: Variable = setting("SIDECAR_FLEET_URL", "The variable that holds a Valkey or Redis URL.")


class UserPrice(Section):
    """USD per million tokens. A cache rate that is left out is the input rate."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
    cache_write_1h: Dollars | None = None


class ProviderConfig(Section):
    """A custom channel."""

    api: Annotated[Api, AnyCase] = Field(
        description="`openai-chat`, `openai-responses`, `anthropic`, `gemini` or `bedrock`."
    )
    base_url: BaseUrl = Field(description="As that API's SDK takes it.")
    name: Name | None = setting(None, "Shown in listings.")
    api_key_env: Variable | None = setting(None, "The variable that holds its key.")
    key_header: KeyHeader | None = setting(None, "The key's header, if not the API's usual one.")
    headers: Headers = setting({}, "Sent with every call.")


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

    provider: Word = Field(description="A built-in or custom provider.")
    model: Name = Field(description="The provider's id for the model.")
    fallbacks: Annotated[tuple[FallbackOrName, ...], Field(max_length=32), OneOrMany] = setting(
        (), "Tried in order when it fails."
    )
    price: UserPrice | None = setting(None, "Replaces the list price.")
    base_url: BaseUrl | None = setting(None, "An address for this model alone.")
    headers: Headers = setting({}, "Sent with every call by this name.")
    temperature: Annotated[float, Field(ge=0, le=2)] | None = setting(None, "Replaces the client's.")
    max_output_tokens: Count | None = setting(None, "Replaces the client's.")
    reasoning_effort: Effort | None = setting(None, "One that the model takes.")
    service_tier: Word | None = setting(None, "One that the model is offered in.")
    verbosity: Word | None = setting(None, "`low`, `medium` or `high`.")
    timeouts: Timeouts | None = setting(None, "Replaces the general ones that it names.")


class Config(Section):
    """The sidecar's `config.yaml`. Times are seconds."""

    endpoints: dict[Word, BaseUrl] = setting({}, "Other addresses for built-in providers.")
    providers: dict[ProviderId, ProviderConfig] = Field(
        default={}, description="Custom channels, by id.", json_schema_extra={"additionalProperties": False}
    )
    models: dict[Name, ModelConfig] = setting({}, "Configured models, by id.")
    default_model: Name | None = setting(None, "For a request that names no model.")
    aliases: dict[Name, Name] = setting({}, "More names, in any letter case.")
    retry: RetrySettings = RetrySettings.defaults()
    circuit: CircuitSettings = CircuitSettings.defaults()
    admission: AdmissionSettings = AdmissionSettings.defaults()
    timeouts: Timeouts = Timeouts.defaults()
    stream: StreamSettings = StreamSettings.defaults()
    cache: CacheSettings = CacheSettings.defaults()
    budgets: BudgetSettings = BudgetSettings.defaults()
    limits: Limits = Limits.defaults()
    fleet: FleetSettings = FleetSettings.defaults()
    drain: SecondsOrZero = setting(120, "How long calls may run on after SIGTERM.")
    linger: SecondsOrZero = setting(0, "The longest wait for a last scrape.")
