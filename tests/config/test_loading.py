import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidecar.config.errors import ConfigError
from sidecar.config.home import home_folder
from sidecar.config.loading import load_config, parse_config, validate_config
from sidecar.config.schema import Config

KEY = "sk-proj-Zq81MarkedKeyThatMustNotShow"
CLEAN = """\
providers:
  corp: {api: openai-chat, base_url: https://llm.example/v1}
models:
  main:
    provider: corp
    model: glm
    fallbacks: [openai/gpt-5]
retry:
  retries: 3
circuit: {enabled: false}
"""
CORP = "providers:\n  corp:\n    api: anthropic\n"


def parse(text):
    return parse_config(text if isinstance(text, bytes) else text.encode(), "my.yaml")


def complaint(text):
    with pytest.raises(ConfigError) as raised:
        parse(text)
    return str(raised.value)


def test_a_missing_file_gives_the_defaults_unless_it_was_asked_for(tmp_path):
    assert load_config(tmp_path / "none.yaml", required=False) == Config()
    with pytest.raises(ConfigError, match=r"none\.yaml: no such file"):
        load_config(tmp_path / "none.yaml", required=True)


def test_a_folder_and_a_huge_file_are_refused(tmp_path):
    with pytest.raises(ConfigError, match="cannot be read"):
        load_config(tmp_path, required=False)
    (tmp_path / "huge.yaml").write_bytes(b"#" * 5 * 2**20)
    with pytest.raises(ConfigError, match="larger than the limit of 4 MB"):
        load_config(tmp_path / "huge.yaml", required=False)


def test_the_home_folder_can_be_moved(tmp_path):
    assert home_folder({"SIDECAR_HOME": str(tmp_path)}) == tmp_path
    assert home_folder({"SIDECAR_HOME": ""}).name == "sidecar"


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "   \n\n"),
        CLEAN.replace(" ", "\xa0"),
        "---\n# mine\n" + CLEAN + "...\n",
        CLEAN + "aliases:\ncache:\nadmission:\n  max_wait:\n",
        CLEAN + "aliases: []\nendpoints: {}\n",
        CLEAN.replace("retry:", "Retry:").replace("retries", "RETRIES").replace("openai-chat", "OpenAI-Chat"),
        CLEAN.replace("provider: corp", "provider: ' Corp '"),
        CLEAN.replace("false", "no").replace(" 3", ' "3"'),
        CLEAN.replace("[openai/gpt-5]", "openai/gpt-5"),
        CLEAN.replace("/v1", "/v1//"),
        CLEAN.replace("    provider: corp", "    <<: {provider: corp}"),
    ],
)
def test_a_file_means_the_same_however_it_was_saved(variant):
    assert parse(variant) == parse(CLEAN) != Config()


@pytest.mark.parametrize("text", ["", "\n", "# nothing yet\n", "---\n", "{}"])
def test_an_empty_file_gives_the_defaults(text):
    assert parse(text) == Config()


def test_a_huge_number_can_stand_for_never():
    config = parse("admission: {ageing: 1e9}\ncircuit: {min_calls: 999999999}\nretry: {retries: 1000}")
    assert (config.admission.ageing, config.circuit.min_calls, config.retry.retries) == (1e9, 10**9 - 1, 1000)


def test_text_that_looks_like_a_number_or_a_date_stays_as_typed():
    model = parse("models: {4: {provider: p, model: 4.10, headers: {X-Since: 2024-01-01, x-on: no}}}").models[
        "4"
    ]
    assert (model.model, model.headers) == ("4.10", {"x-since": "2024-01-01", "x-on": "no"})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("drain: 1\nretry:\n  retrys: 1", "my.yaml:3: retry.retrys: unknown key; did you mean 'retries'?"),
        ("modles: {}", "modles: unknown key; did you mean 'models'?"),
        ("admission: {maxQueue: 1}", "did you mean 'max_queue'?"),
        ("max_in_flight: 1", "it belongs under 'admission'"),
        ("circuit: {zzz: 1}", "expected enabled, min_calls"),
        ("models: {m: {provider: p, model: m, fallbacks: [a, {provider: p, modle: m}]}}",
         "models.m.fallbacks[1].modle: unknown key; did you mean 'model'?"),
        ("models: {m: {provider: p, model: m, price: {inptu: 1}}}",
         "price.inptu: unknown key; did you mean 'input'"),
        ("models: {m: {provider: p}}", "models.m.model: is required"),
        ("models: {m: }", "models.m: must be a mapping of settings"),
        ("stream: {commit: ends}", "did you mean 'end'?"),
        ("cache: {repair: [toolorder]}", "cache.repair[0]: must be 'tool_order', "),
        ("timeouts: {idle: 5s}", "timeouts.idle: must be a plain number, without a unit"),
        ("timeouts: {idle: -1}", "timeouts.idle: must be greater than 0"),
        ("timeouts: {idle: nan}", "timeouts.idle: must be a finite number"),
        ("retry: {retries: true}", "retry.retries: must be a whole number"),
        ("retry: {retries: 1, Retries: 2}", "'retries' is given twice"),
        ("drain: 1\ndrain: 2", 'my.yaml:2: not valid YAML: found duplicate key "drain"'),
        ("retry:\n\tretries: 1", "my.yaml:2: not valid YAML: found a tab; indent with spaces"),
        ("- a", "my.yaml: must be a mapping of settings"),
        ("drain: 1\n---\ndrain: 2", "my.yaml:2: not valid YAML: expected a single document"),
        ("drain: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("[" * 100_000, "not valid YAML"),
        ("# caf\xe9".encode("latin-1") + b"\ndrain: 1", "not UTF-8 text"),
        ("providers: {Corp: {api: anthropic, base_url: 'http://h'}}",
         "providers.Corp: a provider's id must match"),
        ("providers: {admin: {api: anthropic, base_url: 'http://h'}}", "reserved"),
        ("providers: {v1: {api: anthropic, base_url: 'http://h'}}", "reserved"),
        ("providers: {c: {api: openai, base_url: 'http://h'}}", "did you mean 'openai-chat'?"),
        (CORP + "    base_url: llm.example/v1", "must be a whole http:// or https:// URL"),
        (CORP + "    base_url: http://llm..example", "must be a whole http:// or https:// URL"),
        (CORP + "    base_url: http://h:99999", "must be a whole http:// or https:// URL"),
        (CORP + "    base_url: http://h/v1/messages", "without the path of the call"),
        (CORP + "    headers: {Host: other}", "the sidecar sets this header itself"),
        (CORP + '    headers: {x-a: "b\\r\\nx-c: d"}', "one line of ASCII"),
    ],
    ids=lambda value: repr(value)[:40],
)  # fmt: skip
def test_a_mistake_is_named_with_its_place(text, expected):
    assert expected in complaint(text)


@pytest.mark.parametrize(
    "key", ["context_window", "maxContextTokens", "supports_thinking", "input", "reasoning"]
)
def test_capabilities_cannot_be_restated(key):
    assert "the catalog is the authority" in complaint(f"models: {{m: {{provider: p, model: m, {key}: 1}}}}")


@pytest.mark.parametrize(
    "text",
    [
        f"api_key: {KEY}",
        CORP + f"    api_key: {KEY}",
        CORP + f"    apiKey: {KEY}",
        CORP + f"    token: {KEY}",
        CORP + f"    api_key_env: {KEY}",
        CORP + "    api_key_env: a3f9c2e17b6d4058a3f9c2e17b6d4058Marked",
        CORP + "    headers: {Authorization: Marked}",
        CORP + "    headers: {x-api-key: Marked}",
        CORP + "    headers: {Ocp-Apim-Subscription-Key: Marked}",
        CORP + "    headers: {x-team: Bearer Marked}",
        CORP + f"    headers: {{x-team: {KEY}}}",
        CORP + "    base_url: https://user:Marked@llm.example",
        CORP + "    base_url: https://llm.example/v1?key=Marked",
        CORP + f"    base_url: https://llm.example/{KEY}/v1",
        "endpoints: {google: 'https://llm.example/?key=Marked'}",
        "models: {m: {provider: p, model: m, headers: {x-goog-api-key: Marked}}}",
    ],
)
def test_a_key_in_the_file_is_refused_and_not_repeated(text):
    message = complaint(text)
    assert any(phrase in message for phrase in ("must not be written", "not the key itself", "never a key"))
    assert "Marked" not in message


@pytest.mark.parametrize(
    "text",
    [f"api_key: {KEY}: x", f"a: {KEY}\na: {KEY}", f'a: "{KEY}', f"{KEY}: 1", f"drain: {KEY}", f"a: *{KEY}"],
)
def test_a_broken_file_is_not_quoted(text):
    assert "Marked" not in complaint(text)


def test_aliases_cannot_make_a_small_file_enormous():
    merges = "".join(f"k{n + 1}: &k{n + 1} {{<<: [*k{n}, *k{n}], a{n}: [*k{n}, *k{n}]}}\n" for n in range(60))
    assert "stream.commit: must be" in complaint("k0: &k0 {a: b}\n" + merges + "stream: {commit: *k60}")


def test_ordinary_headers_are_not_taken_for_keys():
    config = parse(
        CORP + "    base_url: http://h\n    headers: {x-max-tokens: 9, x-routing-key: task-force-one}"
    )
    assert config.providers["corp"].headers == {"x-max-tokens": "9", "x-routing-key": "task-force-one"}


WORDS = st.sampled_from(
    [*Config.model_fields, "provider", "model", "fallbacks", "price", "headers", "id", "1", ""]
)
TREES = st.recursive(
    st.none() | WORDS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=3)
)


@given(TREES)
def test_any_tree_gives_a_config_or_a_config_error(tree):
    with contextlib.suppress(ConfigError):
        assert isinstance(validate_config(tree), Config)


@given(
    st.lists(WORDS | st.sampled_from([*":-[]{}&*!?|>'\"#%,\n", ": ", "\n  ", "<<", "!!set ", "!!binary "]))
)
def test_any_text_gives_a_config_or_a_config_error(pieces):
    with contextlib.suppress(ConfigError):
        assert isinstance(parse("".join(pieces)), Config)
