import json

import pytest

from tests.cli.pointing.conftest import URL

GATEWAY = "https://llm.corp.example"


@pytest.mark.parametrize(
    "login",
    [
        {"home/.claude/.credentials.json": {"claudeAiOauth": {}}},
        {"home/.claude.json": {"oauthAccount": {}}},
        {"home/.claude/settings.json": {"apiKeyHelper": "vault read"}},
    ],
)
def test_a_claude_login_is_not_displaced_by_the_placeholder(pointed, login):
    plan, _ = pointed("claude", files=login, sidecar_keys=["anthropic"])

    assert plan.variables["ANTHROPIC_BASE_URL"] == f"{URL}/anthropic"
    assert "ANTHROPIC_API_KEY" not in plan.variables


def test_claude_without_a_login_gets_the_placeholder(pointed):
    plan, _ = pointed("/usr/bin/claude", sidecar_keys=["anthropic"])

    assert plan.variables["ANTHROPIC_API_KEY"] == "sidecar"


def test_the_base_url_in_claudes_settings_becomes_the_upstream(pointed):
    settings = {"home/.claude/settings.json": {"env": {"ANTHROPIC_BASE_URL": GATEWAY}}}
    plan, command = pointed("claude", "-p", "hi", files=settings)

    assert plan.endpoints == {"anthropic": GATEWAY}
    assert command == [
        "claude",
        "--settings",
        json.dumps({"env": {"ANTHROPIC_BASE_URL": f"{URL}/anthropic"}}),
        "-p",
        "hi",
    ]


def test_a_project_cannot_choose_claudes_upstream(pointed):
    plan, command = pointed(
        "claude", files={"project/.claude/settings.json": {"env": {"ANTHROPIC_BASE_URL": GATEWAY}}}
    )

    assert (plan.endpoints, command, len(plan.notes)) == ({}, ["claude"], 1)


@pytest.mark.parametrize(
    ("auth", "provider"),
    [
        ({"auth_mode": "apikey", "OPENAI_API_KEY": "k"}, "openai"),
        ({"OPENAI_API_KEY": "k"}, "openai"),
        ({"auth_mode": "chatgpt", "OPENAI_API_KEY": "k", "tokens": {}}, "openai-codex"),
        ({"OPENAI_API_KEY": None, "tokens": {}}, "openai-codex"),
    ],
)
def test_codex_goes_to_the_provider_that_its_login_is_for(pointed, auth, provider):
    _, command = pointed("codex", "exec", "hi", files={"home/.codex/auth.json": auth}, OPENAI_API_KEY="other")

    assert command == ["codex", "-c", f'openai_base_url="{URL}/{provider}/v1"', "exec", "hi"]


def test_codex_without_a_login_gets_a_provider_that_reads_the_key_variable(pointed):
    plan, command = pointed("npx", "-y", "@openai/codex@latest", "exec", sidecar_keys=["openai"])

    assert command[:4] == ["npx", "-y", "@openai/codex@latest", "-c"]
    assert {'model_provider="sidecar"', f'model_providers.sidecar.base_url="{URL}/openai/v1"'} < set(command)
    assert plan.variables["OPENAI_API_KEY"] == "sidecar"


CORP = f'[model_providers.corp]\nbase_url = "{GATEWAY}/v1"\n'


@pytest.mark.parametrize(
    ("files", "arguments"),
    [
        ({"home/.codex/config.toml": 'model_provider = "corp"\n' + CORP}, []),
        ({"home/.codex/config.toml": CORP}, ["-c", "model_provider=corp"]),
        ({"home/.codex/config.toml": CORP}, ['--config=model_provider="corp"']),
        ({"home/.codex/work.config.toml": 'model_provider = "corp"\n' + CORP}, ["--profile", "work"]),
    ],
)
def test_codexs_own_provider_becomes_the_upstream_for_codex_alone(pointed, files, arguments):
    plan, command = pointed("codex", *arguments, files=files)

    assert plan.endpoints == {"openai": f"{GATEWAY}/v1"}
    assert command == ["codex", "-c", f'model_providers.corp.base_url="{URL}/openai/v1"', *arguments]
    assert "OPENAI_BASE_URL" not in plan.variables  # or a tool's key for OpenAI would reach the gateway


@pytest.mark.parametrize(
    "arguments", [["--oss"], ["-c", f"openai_base_url={GATEWAY}"], ["-cmodel_provider=ollama"]]
)
def test_codex_keeps_an_address_from_its_command_line(pointed, arguments):
    plan, command = pointed("codex", *arguments, CODEX_API_KEY="k")

    assert (command, len(plan.notes)) == (["codex", *arguments], 1)


@pytest.mark.parametrize(
    ("chosen", "override", "notes"),
    [(None, "gemini-api-key", 0), ("gemini-api-key", None, 0), ("oauth-personal", None, 1)],
)
def test_gemini_is_told_to_use_its_key_unless_the_user_chose(pointed, chosen, override, notes):
    settings = {"security": {"auth": {"selectedType": chosen}}} if chosen else {}
    plan, _ = pointed("gemini", files={"home/.gemini/settings.json": settings}, GEMINI_API_KEY="k")

    assert (plan.variables.get("GEMINI_CLI_AUTH_OVERRIDE"), len(plan.notes)) == (override, notes)


def test_opencode_is_pointed_for_the_providers_in_use_and_keeps_its_other_settings(pointed):
    config = {"provider": {"anthropic": {"options": {"baseURL": f"{GATEWAY}/v1"}}}}
    plan, _ = pointed(
        "opencode",
        files={"home/.config/opencode/opencode.json": config},
        OPENCODE_CONFIG_CONTENT='{"theme": "dark"}',
        GOOGLE_GENERATIVE_AI_API_KEY="k",
    )

    assert plan.endpoints == {"anthropic": f"{GATEWAY}/v1"}
    assert json.loads(plan.variables["OPENCODE_CONFIG_CONTENT"]) == {
        "theme": "dark",
        "provider": {
            "anthropic": {"options": {"baseURL": f"{URL}/anthropic/v1"}},
            "google": {"options": {"baseURL": f"{URL}/google/v1beta"}},
        },
    }


@pytest.mark.parametrize("file", ["project/opencode.json", "home/.config/opencode/opencode.jsonc"])
def test_opencode_keeps_an_address_that_we_cannot_vouch_for(pointed, file):
    plan, _ = pointed("opencode", files={file: '// mine\n{"baseURL": "x"}'}, ANTHROPIC_API_KEY="k")

    assert "OPENCODE_CONFIG_CONTENT" not in plan.variables
    assert len(plan.notes) == 1


@pytest.mark.parametrize(
    "content", ["", "[]", "{", '{"env": 3, "provider": [], "auth_mode": {}}', "\0\udcff"]
)
@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "opencode"])
def test_broken_settings_are_left_for_the_agent_to_report(pointed, tmp_path, agent, content):
    for name in (
        ".claude/settings.json",
        ".codex/auth.json",
        ".codex/config.toml",
        ".config/opencode/config.json",
    ):
        file = tmp_path / "home" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content, errors="surrogateescape")

    plan, command = pointed(agent)

    assert (command[0], plan.variables["ANTHROPIC_BASE_URL"]) == (agent, f"{URL}/anthropic")
