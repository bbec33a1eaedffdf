import json

import pytest

from sidecar.cli.pointing.commands import point
from sidecar.cli.pointing.plan import Plan, Provider

URL = "http://127.0.0.1:1"
ADDRESSES = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com/v1",
    "google": "https://generativelanguage.googleapis.com",
    "groq": "https://api.groq.com/openai/v1",
}


@pytest.fixture
def pointed(tmp_path):
    """Point a command, for a user with those variables and files (under `home/` or `project/`)."""

    def run(*command, files=None, sidecar_keys=(), **environ):
        for name, content in (files or {}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        plan = Plan(
            url=URL,
            environ={"HOME": str(tmp_path / "home"), **environ},
            providers=[Provider(name, address, name in sidecar_keys) for name, address in ADDRESSES.items()],
            can_redirect=True,
            folder=tmp_path / "project",
        )
        return plan, point(plan, command)

    return run
