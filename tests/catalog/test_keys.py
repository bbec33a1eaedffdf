import pytest

from sidecar.catalog.keyring import model_key_variable
from sidecar.catalog.snapshot import Snapshot
from sidecar.config.credentials import Credential, CredentialStore
from tests.catalog.samples import CORP, model

MAIN = {"models": {"main": model("openai/gpt-5")}, "default_model": "main"}


def test_a_models_variable_is_named_by_the_digest_of_its_id():
    assert model_key_variable("abc") == "SIDECAR_MODEL_KEY_BA7816BF8F01CFEA414140DE5DAE2223"


@pytest.mark.parametrize("first", range(4))
def test_the_order_of_the_sources(workspace, first):
    sources = [model_key_variable("main"), "OPENAI_API_KEY", "stored", "SIDECAR_API_KEY"][first:]
    here = workspace(
        {name: name for name in sources}, {"openai": "stored"} if "stored" in sources else {}, **MAIN
    )
    assert here.key("main") == sources[0]
    assert here.keyring.origin(here.target("main").channel) == sources[0].replace("stored", "auth.json")


def test_the_default_key_serves_the_default_models_channel_alone(workspace):
    models = {
        **MAIN["models"],
        "elsewhere": model("openai/gpt-4o", base_url="http://h"),
        "other": model("xai/a"),
    }
    here = workspace({"SIDECAR_API_KEY": "k"}, models=models, default_model="main")
    assert [here.key(name) for name in (*models, "openai/o3")] == ["k", None, None, "k"]


def test_a_built_in_key_goes_to_its_endpoint_and_to_no_other_address(workspace):
    here = workspace(
        {"OPENAI_API_KEY": "variable"},
        {"openai": "stored", "openai-compatible": "stored"},
        endpoints={"openai": "https://eu.example/v1"},
        providers={"local": {"api": "openai-chat", "base_url": "http://h"}},
        models={
            "moved": model("openai/gpt-5", base_url="http://h"),
            "generic": model("openai-compatible/gpt-5", base_url="http://h"),
            "same": model("openai/gpt-5", base_url="https://eu.example/v1/"),
        },
    )
    assert here.key("openai/gpt-4o") == here.key("same") == "variable"
    assert [here.key(name) for name in ("moved", "generic", "local/gpt-5")] == [None] * 3


def test_a_models_stored_key_is_tied_to_its_address(workspace):
    stored = {"m@http://mine": "k"}
    assert workspace({}, stored, models={"m": model("openai/a", base_url="http://mine")}).key("m") == "k"
    assert workspace({}, stored, models={"m": model("openai/a", base_url="http://theirs")}).key("m") is None


def test_only_a_custom_provider_that_names_a_variable_needs_a_key(workspace):
    here = workspace(providers={**CORP, "local": {"api": "openai-chat", "base_url": "http://h"}})
    assert [here.target(f"{name}/m").channel.key_required for name in ("corp", "local")] == [True, False]


def test_no_stored_key_goes_to_a_borrowed_address(workspace):
    here = workspace({}, {"openai": "stored"}, endpoints={"openai": "http://h"})
    channel = Snapshot(here.snapshot.config, here.environ, borrowed=["openai"]).own_channel("openai")
    assert (here.keyring.key_for(channel), channel.key_required) == (None, False)


def test_a_mounted_key_is_read_again(workspace, tmp_path):
    secret = tmp_path / "secret"
    here = workspace({"OPENAI_API_KEY_FILE": str(secret)}, **MAIN)
    steps = [
        (b"old\n", "old"),
        (b"", "old"),
        (b"\xef\xbb\xbfnew\r\n", "new"),
        (b"two\nlines", None),
        (b"\xff", None),
    ]
    for here.now, (content, expected) in enumerate(steps):
        secret.write_bytes(content)
        assert here.key("main") == expected


def test_a_stored_key_applies_at_once_and_outlives_a_damaged_store(workspace, tmp_path, caplog):
    here = workspace({}, {"openai": "old"}, **MAIN)
    assert here.key("main") == "old"
    CredentialStore(tmp_path).update({"openai": Credential(key="new")})
    here.now = 0.05
    assert here.key("main") == "new"
    (tmp_path / "auth.json").write_text('{"Marked": ')
    for here.now in (2, 3):
        assert here.key("main") == "new"
    assert caplog.text.count("not valid JSON") == 1
    assert "Marked" not in caplog.text


def test_a_key_given_as_a_files_name_is_not_logged(workspace, caplog):
    assert workspace({"OPENAI_API_KEY_FILE": "Marked"}, **MAIN).key("main") is None
    assert "OPENAI_API_KEY_FILE does not name" in caplog.text
    assert "Marked" not in caplog.text


@pytest.mark.parametrize("value", ["sidecar", "the-token", " "])
def test_the_agents_placeholder_and_token_are_not_keys(workspace, value):
    here = workspace({"OPENAI_API_KEY": value, "SIDECAR_TOKEN": "the-token"}, {"openai": "stored"}, **MAIN)
    assert here.key("main") == "stored"


def test_a_new_config_allows_an_old_channel_only_at_an_address_that_it_still_has(workspace):
    models = {"m": model("corp/a", base_url="http://h")}
    before = workspace(providers=CORP, models=models)
    channels = [before.target(name).channel for name in ("openai/gpt-5", "corp/b", "m")]

    def allowed(**config):
        return [workspace(**config).snapshot.allows(channel) for channel in channels]

    assert allowed(providers=CORP, models=models, drain=1) == [True, True, True]
    assert allowed(providers=CORP, endpoints={"openai": "http://h"}) == [False, True, False]
    assert allowed(providers={"corp": {**CORP["corp"], "api_key_env": "OTHER"}}) == [True, False, False]
    assert allowed() == [True, False, False]
