"""Codex. It ignores OPENAI_BASE_URL, and takes its address from its config or from `-c` options."""

import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from sidecar.cli.pointing.plan import Plan
from sidecar.cli.pointing.sdks import OPENAI
from sidecar.cli.pointing.settings import parse, read_text
from sidecar.config.credentials import PLACEHOLDER

BUILT_IN = "openai"  # Codex's name for its default provider
CHATGPT = "openai-codex"  # our provider for a ChatGPT login
KEY = OPENAI.key_variables[0]


def point(plan: Plan, arguments: Sequence[str] = ()) -> None:
    folder = Path(plan.environ.get("CODEX_HOME") or plan.home / ".codex")
    config, overrides = _config(folder, arguments), dict(_overrides(arguments))
    name = overrides.get("model_provider") or config.get("model_provider") or BUILT_IN
    address = "openai_base_url" if name == BUILT_IN else f"model_providers.{name}.base_url"
    upstream = config.get(address)
    if address in overrides or "--oss" in arguments or not (upstream or name == BUILT_IN):
        plan.leave("Codex has an address that is not in its config file")
    elif upstream:
        _set_address(plan, address, OPENAI.provider, upstream)
    elif login := _login(plan, folder, config):
        _set_address(plan, address, login, None)
    elif plan.has(KEY) or plan.holds_key(OPENAI.provider):
        _add_provider(plan)
    else:
        plan.leave("Codex is not logged in yet; run `codex login` first")


def _set(plan: Plan, key: str, value: str) -> None:
    plan.arguments += ["-c", f"{key}={json.dumps(value)}"]


def _set_address(plan: Plan, key: str, provider: str, upstream: str | None) -> bool:
    """Keep Codex's own provider: its saved sessions are listed by that name."""
    if routed := plan.route(provider, upstream, "Codex's base URL"):
        _set(plan, key, plan.base_url(routed, OPENAI.path))
    return bool(routed)


def _add_provider(plan: Plan) -> None:
    """Codex's own provider takes a key from a login only."""
    if _set_address(
        plan, "model_providers.sidecar.base_url", OPENAI.provider, plan.environ.get("OPENAI_BASE_URL")
    ):
        _set(plan, "model_providers.sidecar.name", "sidecar")
        _set(plan, "model_providers.sidecar.env_key", KEY)
        _set(plan, "model_provider", "sidecar")
        if not plan.has(KEY):
            plan.variables[KEY] = PLACEHOLDER


def _login(plan: Plan, folder: Path, config: dict[str, str]) -> str | None:
    """The provider that Codex's credential is for, or None if it has none."""
    auth = parse(read_text(folder / "auth.json"))
    if plan.has("CODEX_API_KEY"):
        return OPENAI.provider
    if auth:
        has_key = auth["auth_mode"] == "apikey" if auth.get("auth_mode") else auth.get(KEY)
        return OPENAI.provider if has_key else CHATGPT
    if config.get("cli_auth_credentials_store") in ("keyring", "auto"):  # which we cannot look into
        return OPENAI.provider if config.get("forced_login_method") == "api" else CHATGPT
    return None


def _config(folder: Path, arguments: Sequence[str]) -> dict[str, str]:
    """The strings of the config and of the chosen profile, by dotted key."""
    profiles = [f"{profile}.config.toml" for profile in _values(arguments, "-p", "--profile")]
    files = [parse(read_text(folder / name), tomllib.loads) for name in ("config.toml", *profiles)]
    return {key: value for file in files for key, value in _flattened(file)}


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, str):
            yield prefix + key, value


def _overrides(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    for override in _values(arguments, "-c", "--config"):
        key, _, value = override.partition("=")
        yield from _flattened(parse(override, tomllib.loads) or {key.strip(): value.strip()})


def _values(arguments: Sequence[str], short: str, long: str) -> Iterator[str]:
    for argument, following in pairwise([*arguments, ""]):
        if option := re.fullmatch(rf"(?:{short}=?|{long}=|{long}$)(.*)", argument, re.DOTALL):
            yield option[1] or following
