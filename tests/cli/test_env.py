import asyncio
import json
import os

import pytest
from click.testing import CliRunner

from sidecar.cli.main import main
from tests.programs.process import free_port

CORP = "https://llm.corp.example/v1"
WITH_CORP = {"providers": {"corp": {"api": "openai-chat", "base_url": CORP}}}


@pytest.fixture
def env(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    async def env(*arguments, **variables):
        environ = dict.fromkeys(os.environ) | {"HOME": str(tmp_path), **variables}
        return await asyncio.to_thread(
            CliRunner().invoke, main, ["env", *arguments], env=environ, catch_exceptions=False
        )

    return env


async def test_it_prints_base_urls_and_placeholders_for_the_keys_that_the_sidecar_holds(start, env):
    sidecar = await start(env={"GEMINI_API_KEY": None})

    result = await env("--url", sidecar.url, ANTHROPIC_API_KEY="my-own-key")

    lines = result.stdout.splitlines()
    assert f"export ANTHROPIC_BASE_URL={sidecar.url}/anthropic" in lines
    assert [line for line in lines if line.startswith("export") and "_KEY=" in line] == [
        "export OPENAI_API_KEY=sidecar"
    ]
    assert lines[-1].startswith("# Codex takes options instead: codex -c ")
    assert "my-own-key" not in result.output
    assert result.stderr == ""


async def test_applying_its_output_again_or_to_another_sidecar_changes_only_the_address(start, env):
    first, second = await start(WITH_CORP), await start(WITH_CORP)
    applied = json.loads((await env("--url", first.url, "--json", OPENAI_BASE_URL=CORP)).stdout)

    again = json.loads((await env("--json", **applied)).stdout)
    moved = json.loads((await env("--json", "--url", second.url, **applied)).stdout)

    assert applied | again == applied
    assert applied | moved == {name: value.replace(first.url, second.url) for name, value in applied.items()}


async def test_a_base_url_is_replaced_only_if_the_sidecar_leads_there(start, env):
    sidecar = await start(WITH_CORP)

    result = await env(
        "--url", sidecar.url, "--json", OPENAI_BASE_URL=CORP, ANTHROPIC_BASE_URL="https://other.example"
    )

    assert json.loads(result.stdout)["OPENAI_BASE_URL"] == f"{sidecar.url}/corp/v1"
    assert "ANTHROPIC_BASE_URL" not in result.stdout
    assert "ANTHROPIC_BASE_URL is an address that the sidecar does not know" in result.stderr


async def test_the_token_becomes_the_key_without_being_printed(start, env):
    sidecar = await start(env={"SIDECAR_TOKEN": "secret-token"})

    result = await env("--url", sidecar.url, SIDECAR_TOKEN="secret-token", SHELL="/usr/bin/fish")

    assert 'set -gx OPENAI_API_KEY "$SIDECAR_TOKEN"' in result.stdout.splitlines()
    assert "secret-token" not in result.output


async def test_without_a_sidecar_it_warns(env):
    url = f"127.0.0.1:{free_port()}"

    result = await env("--url", url)

    assert f"export OPENAI_BASE_URL=http://{url}/openai/v1" in result.stdout
    assert "No sidecar answers" in result.stderr


@pytest.mark.parametrize(
    "arguments",
    ["--port {}", "--host 127.0.0.1 --port {} --shell zsh", "--url me:secret@127.0.0.1:{}/ui?key=secret#top"],
)
async def test_the_address_can_be_given_as_serve_took_it_or_as_a_browser_shows_it(start, env, arguments):
    sidecar = await start()

    result = await env(*arguments.format(sidecar.url.rpartition(":")[2]).split())

    assert f"export SIDECAR_URL={sidecar.url}" in result.stdout.splitlines()
    assert result.stderr == ""
