"""A Blade Code `config.json`, as our settings."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from sidecar.config.errors import ConfigError
from sidecar.config.ids import readable_id
from sidecar.config.loading import read_config
from sidecar.config.secrets import holds_key, names_credential
from sidecar.core.api import Api

_RANDOM_ID = re.compile("[A-Za-z0-9_-]{21}")
_APIS = {"openai-completions": Api.OPENAI_CHAT, "anthropic-messages": Api.ANTHROPIC}
_RENAMED_PROVIDERS = {"azure-openai-responses": "azure"}


class _Provider(Struct, rename="camel"):
    base_url: str
    wire_api: Literal["openai-completions", "anthropic-messages"]
    name: str | None = None
    api_key_env: str | None = None
    api_key: Any = None


class _Overrides(Struct, rename="camel"):
    base_url: str | None = None
    temperature: float | None = None
    max_output_tokens: int | None = None
    timeout: float | None = None
    stream_idle_timeout: float | None = None
    custom_headers: dict[str, str] | None = None
    api_version: Any = None
    max_retries: Any = None
    enable_prompt_caching: Any = None


class _Reference(Struct, rename="camel"):
    provider: str
    model: str
    config_id: str | None = None


class _Model(Struct, rename="camel"):
    id: str
    provider: str
    model: str
    overrides: _Overrides | None = None
    fallback_models: list[_Reference | str] | None = None
    base_url: str | None = None  # where older versions had it
    api_key: Any = None


class BladeConfig(Struct, rename="camel"):
    models: list[_Model] = []
    model_providers: dict[str, _Provider] | None = None
    current_model_id: str | None = None


@dataclass
class Imported:
    providers: dict[str, Any] = field(default_factory=dict)
    models: dict[str, Any] = field(default_factory=dict)
    default_model: str | None = None
    notes: list[str] = field(default_factory=list)


def read_blade(path: Path) -> BladeConfig:
    try:
        blade = msgspec.convert(json.loads(read_config(path, required=True)), BladeConfig, strict=False)
    except json.JSONDecodeError as error:
        raise ConfigError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except (msgspec.ValidationError, ValueError, RecursionError) as error:
        raise ConfigError(f"{path}: not a Blade Code config: {error}") from None
    if not blade.models and not blade.model_providers:
        raise ConfigError(f"{path}: has no `models` or `modelProviders` to import")
    if len({model.id for model in blade.models}) < len(blade.models):
        raise ConfigError(f"{path}: two of its models have the same id")
    return blade


def convert(blade: BladeConfig, taken: Collection[str]) -> Imported:
    """A random id becomes a readable one that is not `taken`."""
    ids = _new_ids(blade.models, taken)
    imported = Imported(notes=[f"{old} is now {new}" for old, new in ids.items() if old != new])
    for name, provider in (blade.model_providers or {}).items():
        imported.providers[name] = _given(
            name=provider.name,
            api=_APIS[provider.wire_api].value,
            base_url=provider.base_url,
            api_key_env=provider.api_key_env,
        )
        if provider.api_key:
            imported.notes.append(f"{name}: its key was not copied; store it with `sidecar auth set`")
    for model in blade.models:
        imported.models[ids[model.id]] = _model(model, ids)
        imported.notes += (f"{ids[model.id]}: {note}" for note in _left_behind(model))
    imported.default_model = ids.get(blade.current_model_id or "")
    if blade.current_model_id and not imported.default_model:
        imported.notes.append("currentModelId names none of the models, and was left out")
    return imported


def _new_ids(models: list[_Model], taken: Collection[str]) -> dict[str, str]:
    ids = {model.id: model.id for model in models if not _RANDOM_ID.fullmatch(model.id)}
    used = {*taken, *ids}
    for model in models:
        if model.id not in ids:
            ids[model.id] = readable_id(model.provider, model.model, used)
            used.add(ids[model.id])
    return ids


def _model(model: _Model, ids: dict[str, str]) -> dict[str, Any]:
    overrides = model.overrides or _Overrides()
    headers = overrides.custom_headers or {}
    return _given(
        **_named(model),
        base_url=overrides.base_url or model.base_url,
        headers={name: value for name, value in headers.items() if not _is_secret(name, value)},
        temperature=overrides.temperature,
        max_output_tokens=overrides.max_output_tokens,
        timeouts=_given(
            first_output=_seconds(overrides.timeout), idle=_seconds(overrides.stream_idle_timeout)
        ),
        fallbacks=[_fallback(fallback, model, ids) for fallback in model.fallback_models or ()],
    )


def _fallback(fallback: _Reference | str, primary: _Model, ids: dict[str, str]) -> dict[str, str] | str:
    if isinstance(fallback, str):  # older versions named only a model, on the primary's provider
        return ids.get(fallback) or _named(_Reference(primary.provider, fallback))
    return _given(**_named(fallback), id=ids.get(fallback.config_id or "", fallback.config_id))


def _left_behind(model: _Model) -> Iterator[str]:
    overrides = model.overrides or _Overrides()
    unused = _given(
        apiVersion=overrides.api_version,
        maxRetries=overrides.max_retries,
        enablePromptCaching=overrides.enable_prompt_caching,
    )
    if unused:
        yield f"{', '.join(unused)} left out: there is no such setting for one model"
    if model.api_key or any(_is_secret(*header) for header in (overrides.custom_headers or {}).items()):
        yield "its key was not copied; store it with `sidecar auth set`"
    if overrides.base_url or model.base_url:
        yield "a built-in provider's key is not sent to its base_url; `sidecar auth set` stores its own"


def _named(source: _Model | _Reference) -> dict[str, str]:
    provider = source.provider.strip().lower()
    return {"provider": _RENAMED_PROVIDERS.get(provider, provider), "model": source.model}


def _is_secret(header: str, value: str) -> bool:
    return names_credential(header) or holds_key(value)


def _seconds(milliseconds: float | None) -> float | None:
    if not milliseconds:
        return None
    return int(milliseconds // 1000) if milliseconds % 1000 == 0 else milliseconds / 1000


def _given(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value not in (None, "", {}, [])}
