import pytest

from sidecar.config.schema import Config

COMMENTED = """\
# Ours.
models:
  main:  # the good one
    provider: anthropic
    model: claude-sonnet-4-5
    fallbacks: [cheap, {provider: xai, model: grok-4.7}]
  cheap: {provider: openai, model: gpt-5}
default_model: cheap
aliases: {fast: cheap}
# The end.
"""


def test_a_search_finds_models_by_all_its_words(home):
    assert [row["id"] for row in home.rows("models SONNET 4-6 --provider anthropic")] == ["claude-sonnet-4-6"]
    heading, row = home.run("models list anthropic/claude-sonnet-4-6 --provider anthropic").splitlines()
    assert heading.startswith("MODEL")
    assert row.split() == ["anthropic/claude-sonnet-4-6", "1M", "128k", "3", "15", "image,", "reasoning"]
    assert "No model matches" in home.run("models zzzz")
    assert "did you mean 'openai'" in home.refused("models --provider opnai")


def test_configured_models_are_listed_with_their_ids(home):
    home.write(COMMENTED)
    assert [row["config_id"] for row in home.rows("models --configured")] == ["main", "cheap"]
    assert home.run("models").splitlines()[-1].split()[:2] == ["cheap", "openai/gpt-5"]


def test_new_models_get_readable_ids(home):
    for name in ("openai/gpt-5", "openai gpt-5", "OpenAI/gpt-5", "openrouter/z-ai/GLM-5"):
        home.run(f"models add {name}")
    assert list(home.config.models) == ["gpt-5", "openai-gpt-5", "openai-gpt-5-2", "z-ai-glm-5"]


def test_every_option_reaches_the_file_and_can_be_taken_out_again(home):
    home.run(
        "models add openai/gpt-5 --id m --default --price 1,2,0.1 --fallback xai/a --fallback opus "
        "--temperature 0.5 --max-output-tokens 99 --reasoning-effort low --service-tier flex --verbosity low "
        "--base-url http://h --header x-a:1 --header x-b:2"
    )
    assert home.config.default_model == "m"
    assert home.config.models["m"].model_dump(exclude_defaults=True) == {
        "provider": "openai", "model": "gpt-5", "fallbacks": ("xai/a", "opus"),
        "price": {"input": 1, "output": 2, "cache_read": 0.1}, "base_url": "http://h",
        "headers": {"x-a": "1", "x-b": "2"}, "temperature": 0.5, "max_output_tokens": 99,
        "reasoning_effort": "low", "service_tier": "flex", "verbosity": "low",
    }  # fmt: skip
    home.run("models edit m --unset base-url --header X-A: --price 3,4 --model gpt-5-mini")
    model = home.config.models["m"]
    assert (model.base_url, model.headers, model.model) == (None, {"x-b": "2"}, "gpt-5-mini")
    assert (model.price.input, model.price.cache_read) == (3, None)


def test_adding_and_removing_a_model_leaves_the_file_as_it_was(home):
    home.write(COMMENTED)
    home.run("models add groq/new")
    assert "# the good one" in home.file.read_text()
    home.run("models remove new")
    assert home.file.read_text() == COMMENTED


def test_a_model_in_use_is_removed_only_by_force(home):
    home.write(COMMENTED)
    assert "default_model, aliases.fast, models.main.fallbacks" in home.refused("models remove cheap")
    home.run("models remove cheap --force")
    config = home.config
    assert (config.default_model, config.aliases, len(config.models["main"].fallbacks)) == (None, {}, 1)


def test_a_key_is_stored_for_the_address_that_it_will_go_to(home):
    home.run("models add openai/a --key-stdin", stdin="providers")
    home.run("models add openai/b --base-url http://old --key-stdin", stdin="own")
    home.run("models edit b --base-url http://new")
    assert home.keys == {"openai": "providers", "b@http://new": "own"}
    for name in "ab":
        home.run(f"models remove {name}")
    assert (home.keys, home.config) == ({"openai": "providers"}, Config())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("add gpt-5", "PROVIDER/MODEL"),
        ("add opnai/gpt-5 --key-stdin", "did you mean 'openai'"),
        ("add xai/a --id main", "exists already"),
        ("add xai/a --price 1", "INPUT,OUTPUT"),
        ("add xai/a --header authorization:Marked", "must not be written"),
        ("add xai/a --header Marked", "NAME: VALUE"),
        ("edit main --verbosity low --key-stdin", "has no verbosity"),
        ("edit main --unset temprature", "did you mean 'temperature'"),
        ("edit mian --default", "did you mean 'main'"),
        ("edit main", "Nothing to change"),
    ],
)
def test_a_refused_change_touches_neither_file(home, line, cause):
    home.write(COMMENTED)
    output = home.refused(f"models {line}", stdin="Marked")
    assert cause in output
    assert "Marked" not in output


def test_an_edit_can_mend_a_broken_config(home):
    home.write("Models:\n  m:\n    Provider: opnai\n    model: a\n")
    home.run("models edit m --provider openai")
    assert home.file.read_text() == "Models:\n  m:\n    Provider: openai\n    model: a\n"


def test_a_workspaces_config_keeps_its_link_and_mode_and_shares_the_store(home, tmp_path):
    real, link = tmp_path / "real.yaml", tmp_path / "link.yaml"
    real.touch(0o640)
    link.symlink_to(real)
    home.run("models add xai/a --key-stdin --config", link, stdin="k")
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert "provider: xai" in real.read_text()
    assert (home.keys, home.file.exists()) == ({"xai": "k"}, False)


@pytest.mark.parametrize(
    ("words", "config_id"),
    [
        ("--provider groq --model openai/gpt-oss-20b", "openai-gpt-oss-20b"),
        ("openai/gpt-oss-20b --provider groq", "openai-gpt-oss-20b"),
        ("small --provider groq --model openai/gpt-oss-20b", "small"),
        ("groq openai/gpt-oss-20b --id small", "small"),
    ],
)
def test_a_new_model_is_named_by_arguments_or_options(home, words, config_id):
    home.run(f"models add {words} --header x-link=http://h?a=b")
    added = home.config.models[config_id]
    assert (added.provider, added.model) == ("groq", "openai/gpt-oss-20b")
    assert added.headers == {"x-link": "http://h?a=b"}


def test_a_verb_is_not_taken_for_a_search_word(home, tmp_path):
    assert home.rows("models search gpt-5-nano") == home.rows("models gpt-5-nano") != []
    other = tmp_path / "other.yaml"
    home.run("models --config", other, "add", "openai/gpt-5")
    assert "gpt-5: openai/gpt-5" in home.run("check", other)
    assert "Removed" in home.run("models rm gpt-5 --config", other)
