import pytest

from sidecar.catalog.snapshot import load_snapshot
from sidecar.config.errors import ConfigError
from tests.catalog.samples import CORP, model

TWINS = {"one": model("xai/a"), "two": model("xai/a")}


def main(name="openai/gpt-5", others=None, **settings):
    return {"models": {"main": model(name, **settings), **(others or {})}}


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (
            {"endpoints": {"opnai": "http://h"}},
            "endpoints.opnai: not a built-in provider; did you mean 'openai'?",
        ),
        ({"endpoints": {"corp": "http://h"}, "providers": CORP}, "set `base_url` instead"),
        ({"providers": {"groq": CORP["corp"]}}, "providers.groq: is a built-in provider's id"),
        ({"providers": {"openai-compatible": CORP["corp"]}}, "is a built-in provider's id"),
        (
            {"providers": {"c": {**CORP["corp"], "api_key_env": "OPENAI_API_KEY"}}},
            "goes only to that provider",
        ),
        (main("antropic/m"), "models.main.provider: unknown provider 'antropic'; did you mean 'anthropic'?"),
        (main("openai-compatible/m"), "models.main.base_url: is required"),
        (main(reasoning_effort="max"), "reasoning_effort: 'gpt-5' takes minimal, low, medium, high"),
        (main("openai/gpt-4o", reasoning_effort="low"), "'gpt-4o' has no reasoning effort"),
        (main("anthropic/claude-opus-5", verbosity="low"), "has no verbosity"),
        (main("anthropic/claude-haiku-4-5", service_tier="flex"), "takes auto, standard_only"),
        ({**main("corp/gpt-4o", verbosity="low"), "providers": CORP}, "has no verbosity"),
        (main("xai/unlisted", reasoning_effort="hihg"), "did you mean 'high'?"),
        (main(fallbacks=["tow"], others=TWINS), "fallbacks[0]: unknown model 'tow'; did you mean 'two'?"),
        (main(fallbacks=["gpt-4o"]), "did you mean 'openai/gpt-4o'?"),
        (main(fallbacks=[model("grok/a")]), "fallbacks[0].provider: unknown provider 'grok'"),
        (main(fallbacks=[model("xai/a")], others=TWINS), "name one of one, two in `id`"),
        (
            main(fallbacks=[model("xai/b", id="one")], others=TWINS),
            "fallbacks[0].id: 'one' is xai/a, not xai/b",
        ),
        (main(fallbacks=[model("xai/a", id="on")], others=TWINS), "fallbacks[0].id: unknown model 'on'"),
        (main(fallbacks=[model("openai-compatible/a")]), "needs a configured model"),
        (main(fallbacks=["main"]), "cannot be its own fallback"),
        ({**main(), "default_model": "mian"}, "default_model: unknown model 'mian'; did you mean 'main'?"),
        ({**main(), "aliases": {"a": "mian"}}, "aliases.a: unknown model 'mian'"),
        ({**main(), "aliases": {"a": "main", "A": "main"}}, "aliases match in any letter case"),
        ({"aliases": {"a": "b", "b": "a"}}, "is an alias too"),
    ],
)
def test_a_wrong_reference_is_refused_with_the_reason(workspace, config, expected):
    with pytest.raises(ConfigError) as raised:
        workspace(**config)
    assert expected in str(raised.value)


def test_settings_that_a_model_takes_become_its_overrides(workspace):
    config = main("openai/gpt-5.1", reasoning_effort="Off", service_tier="flex", verbosity="LOW")
    overrides = workspace(**config).target("main").overrides
    assert (overrides.reasoning_effort, overrides.service_tier, overrides.verbosity) == (
        "none",
        "flex",
        "low",
    )


def test_nothing_is_assumed_against_a_model_that_the_catalog_lacks(workspace):
    here = workspace(providers=CORP, **main("corp/in-house", reasoning_effort="high", service_tier="gold"))
    assert here.target("main").overrides.service_tier == "gold"


def test_a_built_in_variable_may_serve_another_path_on_its_own_host(workspace):
    general = {"api": "openai-chat", "base_url": "https://api.z.ai/api/paas/v4", "api_key_env": "ZAI_API_KEY"}
    assert workspace({"ZAI_API_KEY": "k"}, providers={"general": general}).key("general/m") == "k"


def test_every_problem_has_its_file_and_line(tmp_path):
    (tmp_path / "config.yaml").write_text(
        "models:\n  m:\n    model: a\n    provider: zz\ndefault_model: zzz\n"
    )
    with pytest.raises(
        ConfigError, match=r"config\.yaml:4: models\.m\.provider.*\n.*config\.yaml:5: default_model"
    ):
        load_snapshot(None, {"SIDECAR_HOME": str(tmp_path)})
