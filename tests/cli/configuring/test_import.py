import json

import pytest

from sidecar.config.schema import Fallback

RANDOM, OTHER_RANDOM = "V1StGXR8_Z5jdHi6B-myT", "x" * 21
BLADE = {
    "currentModelId": RANDOM,
    "uiTheme": "dark",
    "modelProviders": {
        "corp": {
            "name": "Corp",
            "baseUrl": "http://h/v1",
            "wireApi": "openai-completions",
            "apiKeyEnv": "CORP_KEY",
        }
    },
    "models": [
        {
            "id": RANDOM,
            "provider": "anthropic",
            "model": "claude-sonnet-4-5",
            "fallbackModels": [
                {"provider": "corp", "model": "GLM", "configId": OTHER_RANDOM},
                {"provider": "xai", "model": "grok-4.7"},
            ],
        },
        {
            "id": OTHER_RANDOM,
            "provider": "corp",
            "model": "GLM",
            "overrides": {
                "temperature": 0,
                "maxOutputTokens": 99,
                "timeout": 60_000,
                "streamIdleTimeout": 1500,
                "maxRetries": 0,
                "customHeaders": {"x-team": "a", "Authorization": "Bearer Marked"},
            },
        },
        {"id": "glm", "provider": "corp", "model": "GLM", "apiKey": "Marked"},
        {"id": "y" * 22, "provider": "azure-openai-responses", "model": "gpt-5"},
    ],
}


@pytest.fixture
def file(tmp_path):
    (tmp_path / "blade.json").write_text(json.dumps(BLADE), "utf-8-sig")
    return tmp_path / "blade.json"


def test_random_ids_become_readable_and_every_reference_follows(home, file):
    home.run("import blade", file)
    config = home.config
    assert list(config.models) == ["claude-sonnet-4-5", "corp-glm", "glm", "y" * 22]
    assert config.default_model == "claude-sonnet-4-5"
    assert config.models["claude-sonnet-4-5"].fallbacks == (
        Fallback(provider="corp", model="GLM", id="corp-glm"),
        Fallback(provider="xai", model="grok-4.7"),
    )
    assert (config.providers["corp"].api, config.providers["corp"].api_key_env) == ("openai-chat", "CORP_KEY")


def test_overrides_come_along_and_what_does_not_is_named(home, file):
    output = home.run("import blade", file)
    model = home.config.models["corp-glm"]
    assert (model.temperature, model.max_output_tokens, model.headers) == (0, 99, {"x-team": "a"})
    assert (model.timeouts.first_output, model.timeouts.idle) == (60, 1.5)
    assert "maxRetries left out" in output
    assert output.count("key was not copied") == 2
    assert "Marked" not in output + str(home.files())


def test_importing_twice_changes_nothing(home, file):
    home.run("import blade", file)
    once = home.files()
    home.run("import blade", file)
    assert home.files() == once


def test_what_the_config_has_already_is_kept(home, file):
    mine = (
        "# mine\ndefault_model: claude-sonnet-4-5\nmodels:\n  claude-sonnet-4-5: {provider: groq, model: a}\n"
    )
    home.write(mine)
    assert "default_model stays" in home.run("import blade", file)
    assert home.file.read_text().startswith(mine)
    assert "anthropic-claude-sonnet-4-5" in home.config.models


def test_a_chosen_id_that_is_taken_stops_the_import(home, file):
    home.run("models add xai/glm")
    assert "other settings in models.glm" in home.refused("import blade", file)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"models": [}', "blade.json:1: not valid JSON"),
        ('{"models": [{"id": "a"}]}', "missing required field `provider`"),
        ("{}", "has no `models`"),
        (json.dumps({"models": BLADE["models"][2:3] * 2}), "the same id"),
        (json.dumps({"models": BLADE["models"][2:3]}), "unknown provider 'corp'"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(home, file, content, cause):
    file.write_text(content)
    assert cause in home.refused("import blade", file)


def test_an_older_fallback_is_an_id_or_a_model_on_the_same_provider(home, file):
    first = {"id": "main", "provider": "openai", "model": "gpt-5", "fallbackModels": [RANDOM, "gpt-5-mini"]}
    file.write_text(json.dumps({"models": [first, {"id": RANDOM, "provider": "xai", "model": "grok-4.7"}]}))
    home.run("import blade", file)
    assert home.config.models["main"].fallbacks == (
        "grok-4.7",
        Fallback(provider="openai", model="gpt-5-mini"),
    )
