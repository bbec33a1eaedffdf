"""Claude Code. It reads the Anthropic SDK's variables, but its settings files win over them."""

import json
from pathlib import Path

from sidecar.cli.pointing.plan import Plan
from sidecar.cli.pointing.sdks import ANTHROPIC, point_sdk
from sidecar.cli.pointing.settings import parse, read_text, section, string

BASE_URL = ANTHROPIC.url_variables[0]
PROJECT_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")


def point(plan: Plan) -> None:
    user_file = _folder(plan) / "settings.json"
    project_files = [
        file for name in PROJECT_SETTINGS if (file := (plan.folder / name).absolute()) != user_file
    ]
    if any(_base_url_in(file) for file in project_files):
        plan.leave(f"This project's Claude Code settings set {BASE_URL}")
    elif upstream := _base_url_in(user_file):
        if provider := plan.route(ANTHROPIC.provider, upstream, f"{BASE_URL} in {user_file}"):
            plan.arguments += ["--settings", json.dumps({"env": {BASE_URL: plan.base_url(provider)}})]
    else:
        point_sdk(plan, ANTHROPIC, logged_in=is_logged_in(plan))


def is_logged_in(plan: Plan) -> bool:
    """A placeholder would win over a login, and move the calls from the user's plan to the sidecar's key."""
    state = parse(read_text(Path(plan.environ.get("CLAUDE_CONFIG_DIR") or plan.home) / ".claude.json"))
    settings = parse(read_text(_folder(plan) / "settings.json"))
    return bool(
        plan.has("CLAUDE_CODE_OAUTH_TOKEN")
        or read_text(_folder(plan) / ".credentials.json")
        or state.keys() & {"oauthAccount", "primaryApiKey"}
        or "apiKeyHelper" in settings
        or section(settings, "env").keys() & set(ANTHROPIC.key_variables)
    )


def _folder(plan: Plan) -> Path:
    return Path(plan.environ.get("CLAUDE_CONFIG_DIR") or plan.home / ".claude").absolute()


def _base_url_in(settings: Path) -> str | None:
    return string(parse(read_text(settings)), "env", BASE_URL)
