"""OpenCode. It merges the JSON in a variable over its config files."""

import json
from pathlib import Path
from typing import Any

from sidecar.cli.pointing.plan import Plan
from sidecar.cli.pointing.sdks import ANTHROPIC, GOOGLE, OPENAI, Sdk
from sidecar.cli.pointing.settings import parse, read_text, section, string, upwards

CONTENT = "OPENCODE_CONFIG_CONTENT"
FILES = ("opencode.json", "opencode.jsonc")
VERSIONS = {ANTHROPIC: "/v1", OPENAI: "/v1", GOOGLE: "/v1beta"}  # its base URLs end in the API's version
GOOGLE_KEY = "GOOGLE_GENERATIVE_AI_API_KEY"


def point(plan: Plan) -> None:
    content = plan.environ.get(CONTENT, "")
    texts = [*map(read_text, _user_files(plan)), content]
    project = upwards(plan.folder, *FILES, *(f".opencode/{name}" for name in FILES))
    unread = [*map(read_text, project), *(text for text in texts if not parse(text))]
    if any("baseURL" in text for text in unread) or (content and not parse(content)):
        plan.leave("OpenCode may have a baseURL in a project's config, or in one that is not plain JSON")
        return
    configs = [parse(text) for text in texts]
    merged = configs[-1]
    for sdk in VERSIONS:
        if base_url := _base_url(plan, sdk, configs):
            merged = _with(merged, ["provider", sdk.provider, "options", "baseURL"], base_url)
    if merged:
        plan.variables[CONTENT] = json.dumps(merged)


def _user_files(plan: Plan) -> list[Path]:
    folders = [Path(plan.environ.get("XDG_CONFIG_HOME") or plan.home / ".config") / "opencode"]
    folders += [Path(folder) for folder in [plan.environ.get("OPENCODE_CONFIG_DIR")] if folder]
    files = [folder / name for folder in folders for name in ("config.json", *FILES)]
    return [*files, Path(plan.environ.get("OPENCODE_CONFIG", ""))]


def _base_url(plan: Plan, sdk: Sdk, configs: list[dict[str, Any]]) -> str | None:
    """None for a provider that is not in use: OpenCode would offer any that its config names."""
    own = [section(config, "provider", sdk.provider) for config in reversed(configs)]
    keys = (*sdk.key_variables, GOOGLE_KEY) if sdk is GOOGLE else sdk.key_variables
    data = Path(plan.environ.get("XDG_DATA_HOME") or plan.home / ".local/share")
    logins = parse(read_text(data / "opencode/auth.json"))
    if not (any(own) or plan.has(*keys) or sdk.provider in logins or plan.holds_key(sdk.provider)):
        return None
    addresses = [
        *(string(each, "options", "baseURL") for each in own),
        plan.environ.get(sdk.url_variables[0]),
    ]
    upstream = next(filter(None, addresses), None)
    provider = plan.route(sdk.provider, upstream, f"OpenCode's base URL for {sdk.provider}")
    return provider and plan.base_url(provider, VERSIONS[sdk])


def _with(data: dict[str, Any], path: list[str], value: str) -> dict[str, Any]:
    key, *deeper = path
    return {**data, key: _with(section(data, key), deeper, value) if deeper else value}
