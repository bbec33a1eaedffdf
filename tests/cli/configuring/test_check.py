import asyncio

import pytest

from sidecar.catalog.keyring import model_key_variable
from sidecar.core.api import Api
from sidecar.demo.provider.script import Error, Problem, Raw, Reply
from tests.catalog.samples import CORP, model
from tests.programs.process import free_port


def test_no_config_is_a_good_config(home):
    assert "the defaults apply" in home.run("check")
    assert not home.folder.exists()


def test_a_bad_config_names_the_file_the_path_and_the_spelling(home):
    home.write("retry:\n  retrys: 1\n")
    assert f"{home.file}:2: retry.retrys: unknown key; did you mean 'retries'?" in home.refused("check")


def test_a_config_cannot_write_to_the_terminal(home):
    home.write('"\\e[2J": 1\n')
    assert "\\x1b[2J: unknown key" in home.refused("check")


def test_each_model_is_shown_with_its_address_and_where_its_key_comes_from(home, monkeypatch):
    monkeypatch.setenv(model_key_variable("main"), "Marked")
    models = {
        "main": model("anthropic/claude-sonnet-4-5", fallbacks=["corp/m", "azure/m"], temperature=1),
        "typo": model("xai/grock-4.7"),
        "lost": model("azure/m2"),
    }
    home.write({"providers": CORP, "models": models, "default_model": "main", "aliases": {"fast": "typo"}})
    lines = {" ".join(line.split()) for line in home.run("check").splitlines()}
    assert lines >= {
        "main: anthropic/claude-sonnet-4-5 (default)",
        "address https://api.anthropic.com (anthropic)",
        f"key {model_key_variable('main')}",
        "price $3 in, $15 out, per million",
        "sets temperature=1.0",
        "fallback corp/m at https://corp.example/v1; key: MISSING; use CORP_KEY or `sidecar auth set`",
        "warning a fallback is skipped, as its provider has no address (see `sidecar providers`)",
        "warning the catalog does not have this model; did you mean 'grok-4.7'?",
        "fast -> typo",
    }
    assert "AZURE_OPENAI_ENDPOINT" in str(lines)
    assert "Marked" not in str(lines)


async def probe(home, status):
    return await asyncio.to_thread(home.run, "check --probe", status=status)


@pytest.mark.parametrize("api", Api)
async def test_a_probe_makes_one_small_call_on_a_channel(home, provider, api):
    corp = {"api": api, "base_url": provider.url, "headers": {"x-team": "a"}}
    home.write({"providers": {"corp": corp}, "models": {"a": model("corp/a"), "b": model("corp/b")}})
    home.run("auth set corp", stdin="Marked")
    assert f"corp/a at {provider.url}: ok" in await probe(home, 0)
    (request,) = provider.requests
    assert (request.api, request.model, request.key, request.headers["x-team"]) == (api, "a", "Marked", "a")


async def test_a_provider_without_a_configured_model_is_only_asked_for_its_list(home, provider):
    home.write({"endpoints": {"anthropic": provider.url}})
    home.run("auth set anthropic", stdin="k")
    await probe(home, 0)
    assert [(request.method, request.path) for request in provider.requests] == [("GET", "/v1/models")]


@pytest.mark.parametrize(
    ("step", "verdict"),
    [
        (Error(Problem.BAD_KEY, message="Incorrect key: Marked"), "HTTP 401, bad credential"),
        (Raw([b"<html>"], content_type="text/html"), "answered with a web page"),
        (Raw(status=302, headers={"location": "/elsewhere"}), "HTTP 302"),
        (Reply(delay=60), "no answer in time"),
    ],
)
async def test_a_failed_probe_says_why_in_our_own_words(home, provider, step, verdict):
    timeouts = {"first_output": 0.2 if step.delay else 30}
    home.write({"models": {"m": model("openai-compatible/m", base_url=provider.url, timeouts=timeouts)}})
    provider.script(step)
    output = await probe(home, 1)
    assert f"FAILED: {verdict}" in output
    assert "Marked" not in output


async def test_a_channel_without_a_key_or_a_server_fails(home):
    url = f"http://127.0.0.1:{free_port()}"
    home.write(
        {"endpoints": {"xai": url}, "models": {"a": model("xai/a"), "b": model("xai/b", base_url=f"{url}/b")}}
    )
    output = await probe(home, 1)
    assert "FAILED: it has no key" in output
    assert "FAILED: cannot connect" in output


async def test_a_provider_that_is_only_called_with_its_models_keys_passes(home, provider, monkeypatch):
    corp = {"api": "openai-chat", "base_url": provider.url, "api_key_env": "CORP_KEY"}
    home.write({"providers": {"corp": corp}, "models": {"a": model("corp/a")}})
    monkeypatch.setenv(model_key_variable("a"), "k")
    await probe(home, 0)
    assert [request.key for request in provider.requests] == ["k"]
