"""A marked key is planted in every source, used, and then looked for in everything that can be seen."""

import asyncio
import logging
import os

import pytest
from click.testing import CliRunner

from sidecar.catalog.keyring import model_key_variable
from sidecar.cli.main import main
from sidecar.config.credentials import Credential, CredentialStore
from sidecar.demo.provider.behaviours import always
from sidecar.demo.provider.script import Error, Problem, Reply
from tests.catalog.samples import model
from tests.harness import CHAT, prompt
from tests.programs.process import free_port
from tests.telemetry.test_spans import collector  # noqa: F401

MARK = "MARKED"
TOKEN = {"x-sidecar-token": f"{MARK}-token"}
GEMINI = "/google/v1beta/models/gemini-2.5-flash:generateContent"
COMMANDS = (
    "check",
    "check --probe",
    "providers",
    "providers --json",
    "models --configured --json",
    "auth list",
)


@pytest.fixture
def planted(provider, tmp_path):
    (tmp_path / "secret").write_text(f"{MARK}-file")
    channel = {"api": "openai-chat", "base_url": provider.url}
    closed = {**channel, "base_url": f"http://127.0.0.1:{free_port()}", "api_key_env": "CLOSED_KEY"}
    config = {
        "providers": {"kept": channel, "plain": channel, "closed": closed},
        "models": {
            "variable": model("openai/gpt-5", fallbacks="closed/m"),
            "hashed": model("openai/gpt-4o"),
            "file": model("anthropic/claude-opus-5"),
            "stored": model("kept/m"),
            "own": model("openai-compatible/m", base_url=provider.url),
            "default": model("plain/m"),
        },
        "default_model": "default",
        "retry": {"retries": 1, "foreground_retries": 1},
    }
    env = {
        "SIDECAR_TOKEN": TOKEN["x-sidecar-token"],
        "SIDECAR_API_KEY": f"{MARK}-default",
        model_key_variable("hashed"): f"{MARK}-hashed",
        "OPENAI_API_KEY": f"{MARK}-variable",
        "CLOSED_KEY": f"{MARK}-closed",
        "ANTHROPIC_API_KEY": None,
        "ANTHROPIC_API_KEY_FILE": str(tmp_path / "secret"),
    }
    return config, env


async def calls_with_every_key(sidecar, models):
    contents = {"contents": [{"role": "user", "parts": [{"text": "hi"}]}]}
    return [
        *[await sidecar.post("/v1/chat/completions", prompt(model=name), headers=TOKEN) for name in models],
        await sidecar.post(
            CHAT, prompt(model="o3"), headers={**TOKEN, "authorization": f"Bearer {MARK}-client"}
        ),
        await sidecar.post(f"{GEMINI}?key={MARK}-query", contents, headers=TOKEN),
        await sidecar.post(f"/closed/chat/completions?key={MARK}-query", headers=TOKEN),
        await sidecar.post(f"/nowhere/chat/completions?key={MARK}-query", headers=TOKEN),
        await sidecar.post(f"{GEMINI}?key={MARK}-token", contents),
        await sidecar.post(CHAT, headers={"authorization": f"Bearer {MARK}-not-the-token"}),
    ]


async def served(sidecar, http):
    pages = ("/calls", "/status", "/catalog/providers", "/catalog/models?provider=kept", "/v1/models", "/ui")
    responses = [await sidecar.get(page, headers=TOKEN) for page in pages]
    assert {response.status for response in responses} == {200}
    async with http.get(f"{sidecar.ops_url}/metrics") as metrics:
        return [*responses, await metrics.read()]


def printed(env):
    """The commands see none of the developer's own keys, and so probe no real provider."""
    runner = CliRunner(env=dict.fromkeys(os.environ) | env)
    outputs = [runner.invoke(main, line.split(), catch_exceptions=False).output for line in COMMANDS]
    assert all(outputs)
    return outputs


async def test_no_key_shows_anywhere(start, provider, http, planted, collector, tmp_path, caplog):  # noqa: F811
    caplog.set_level(logging.DEBUG, "sidecar")
    config, env = planted
    sidecar = await start(config, env | collector.environ, log=str(tmp_path / "calls.jsonl"))
    home = sidecar.config_file.parent
    stored = {"kept": f"{MARK}-stored", f"own@{provider.url}": f"{MARK}-stored-for-model"}
    CredentialStore(home).update({name: Credential(key=key) for name, key in stored.items()})
    seen = []
    async with http.get(f"{sidecar.url}/events", headers=TOKEN) as events:
        for step in (Reply(), Error(Problem.BAD_KEY, message=f"Bad key: {MARK}"), Error(Problem.SERVER)):
            provider.behaviour = always(step)
            responses = await calls_with_every_key(sidecar, config["models"])
            seen += [response for response in responses if response.status < 300 or response.refusal[1]]
        seen += await served(sidecar, http)
        seen += await asyncio.to_thread(printed, env | {"SIDECAR_HOME": str(home)})
        await sidecar.drain()
        seen.append(await events.content.readany())
    sidecar.telemetry.close()
    traces = [collector.spans, (tmp_path / "calls.jsonl").read_text(), seen[-1]]

    used = {request.key.removeprefix(f"{MARK}-") for request in provider.requests if request.key}
    assert used >= {"variable", "hashed", "file", "stored", "stored-for-model", "default", "client"}
    queries = str([request.query for request in provider.requests])
    assert f"{MARK}-query" in queries
    assert "token" not in f"{used} {queries}"
    assert all("gpt-4o" in str(trace) for trace in traces)
    assert [item for item in (*seen, *traces, caplog.text) if MARK in str(item)] == []
