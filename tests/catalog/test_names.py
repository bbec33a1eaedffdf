import pytest

from sidecar.catalog.aliases import FAMILIES
from sidecar.catalog.snapshot import MAX_REMEMBERED
from sidecar.config.credentials import Credential, CredentialStore
from sidecar.config.errors import ConfigError
from sidecar.core.api import Api
from sidecar.core.refusal import Reason, Refusal
from tests.catalog.samples import CORP, model


def unknown(here, name):
    with pytest.raises(Refusal) as raised:
        here.route(name)
    assert raised.value.reason is Reason.UNKNOWN_MODEL
    return raised.value.message


def test_an_id_comes_before_an_alias_and_that_before_a_providers_model(workspace):
    here = workspace(
        models={"main": model("xai/a"), "sonnet": model("xai/b")},
        aliases={"main": "groq/c", "openai/gpt-5": "groq/d", "Opus": "main", "smart": "haiku"},
    )
    assert here.names("main") == here.names("OPUS") == ["xai/a"]
    assert here.names("sonnet") == ["xai/b"]
    assert here.names("MAIN") == ["groq/c"]
    assert here.names("openai/gpt-5") == ["groq/d"]
    assert here.names("smart") == here.names("Haiku")


@pytest.mark.parametrize("alias", FAMILIES)
def test_each_built_in_alias_is_a_known_model(workspace, alias):
    target = workspace().target(alias.upper())
    assert (target.channel.provider, target.capabilities.known) == (FAMILIES[alias][0], True)


def test_a_built_in_alias_is_the_newest_of_its_family_and_never_a_dated_copy(workspace):
    assert workspace().names("opus") == ["anthropic/claude-opus-5-6"]


def test_a_provider_takes_any_model_id(workspace):
    assert workspace().names("openrouter/acme/new:free") == ["openrouter/acme/new:free"]


def test_a_bare_id_needs_exactly_one_provider_with_a_credential(workspace, tmp_path):
    here = workspace({"AZURE_OPENAI_ENDPOINT": "https://r.openai.azure.com"})
    assert "No provider with a credential" in unknown(here, "gpt-4o")
    for now, name in enumerate(["openai", "azure"], 1):
        CredentialStore(tmp_path).update({name: Credential(key="k")})
        here.now = now
        if name == "openai":
            assert here.names("gpt-4o") == ["openai/gpt-4o"]
    assert "Name one: openai/gpt-4o, azure/gpt-4o" in unknown(here, "gpt-4o")


def test_embedding_models_and_a_custom_providers_are_found_by_their_ids(workspace):
    here = workspace(
        {"OPENAI_API_KEY": "k", "CORP_KEY": "k"}, providers=CORP, models={"m": model("corp/in-house")}
    )
    assert here.names("text-embedding-3-small") == ["openai/text-embedding-3-small"]
    assert here.names("in-house") == ["corp/in-house"]


def test_an_unknown_name_gets_the_nearest_ones(workspace):
    here = workspace({"OPENAI_API_KEY": "k"}, models={"backup": model("xai/a")})
    assert "did you mean 'backup'" in unknown(here, "bakup")
    assert "'gpt-4o-mini'" in unknown(here, "gpt4o-mini")
    assert "'anthropic/x'" in unknown(here, "antropic/x")
    assert len(unknown(here, "x" * 10**6)) < 100


def test_a_request_without_a_model_takes_the_default(workspace):
    assert workspace(models={"main": model("xai/a")}, default_model="main").names(None) == ["xai/a"]
    assert "default_model" in unknown(workspace(), None)


def test_routes_are_remembered_in_a_bounded_table(workspace):
    snapshot = workspace().snapshot
    first = snapshot.direct("openai", Api.OPENAI_CHAT, "m")
    assert snapshot.direct("openai", Api.OPENAI_CHAT, "m") is first
    for number in range(MAX_REMEMBERED):
        snapshot.direct("openai", Api.OPENAI_CHAT, str(number))
    assert snapshot.direct("openai", Api.OPENAI_CHAT, "m") is not first


@pytest.mark.parametrize(
    ("name", "client", "api", "base_url"),
    [
        ("openai/gpt-5", "openai-chat", "openai-chat", "https://api.openai.com/v1"),
        ("openai/gpt-5", "anthropic", "openai-responses", "https://api.openai.com/v1"),
        ("openai/gpt-5.3-codex", "openai-chat", "openai-responses", "https://api.openai.com/v1"),
        ("openai/text-embedding-3-small", "openai-chat", "openai-chat", "https://api.openai.com/v1"),
        ("anthropic/claude-opus-5", "openai-chat", "anthropic", "https://api.anthropic.com"),
        ("groq/new", "openai-responses", "openai-chat", "https://api.groq.com/openai/v1"),
        ("openrouter/anthropic/claude-opus-5", "anthropic", "anthropic", "https://openrouter.ai/api"),
        ("openrouter/anthropic/claude-opus-5", "openai-chat", "openai-chat", "https://openrouter.ai/api/v1"),
        ("opencode/claude-opus-5", "openai-chat", "anthropic", "https://opencode.ai/inference/anthropic"),
        ("google-vertex/claude-opus-5", "gemini", "anthropic", "https://aiplatform.googleapis.com"),
    ],
)
def test_the_clients_api_is_kept_where_the_provider_serves_it(workspace, name, client, api, base_url):
    target = workspace().target(name, Api(client))
    assert (target.api, target.channel.base_url, target.direct) == (api, base_url, False)


def test_a_custom_channel_borrows_the_makers_capabilities(workspace):
    here = workspace(providers=CORP)
    borrowed, makers = (
        here.target(f"{name}/claude-sonnet-4-5").capabilities for name in ("corp", "anthropic")
    )
    assert (borrowed.context_window, borrowed.input) == (makers.context_window, ("text", "image"))
    assert here.snapshot.catalog.holders("claude-sonnet-4-5")[0] == "anthropic"
    assert here.target("corp/gpt-5-2025-08-07").capabilities.verbosities == ("low", "medium", "high")


def test_an_unknown_model_is_assumed_to_be_plain(workspace):
    able = workspace(providers=CORP).target("corp/in-house").capabilities
    assert (able.known, able.input, able.reasoning_efforts) == (False, ("text",), ())
    assert (able.context_window, able.max_output_tokens) == (128_000, 32_000)


def test_only_plausible_names_are_suggested(workspace):
    here = workspace({"GEMINI_API_KEY": "k"}, models={"main": model("xai/a")})
    assert unknown(here, "mian").endswith("did you mean 'main'?")
    assert unknown(here, "opnai/gpt-5").endswith("did you mean 'openai/gpt-5'?")
    assert "did you mean 'gemini-2.5-flash'" in unknown(here, "models/gemini-2.5-flash")
    assert "'openai/'?" not in unknown(here, "openai/")


@pytest.mark.parametrize("default", ["gpt-5", "smart"])
def test_the_default_may_be_any_name(workspace, default):
    here = workspace({"OPENAI_API_KEY": "k"}, default_model=default, aliases={"smart": "gpt-5"})
    assert here.names(None) == ["openai/gpt-5"]


def test_a_fallback_that_is_an_alias_of_a_bare_id_is_told_its_provider(workspace):
    with pytest.raises(ConfigError, match="needs its provider; did you mean 'openai/gpt-5'"):
        workspace(models={"m": model("xai/a", fallbacks=["smart"])}, aliases={"smart": "gpt-5"})


def test_a_resellers_id_is_not_suggested_where_it_would_go_to_the_maker(workspace):
    message = unknown(workspace({"OPENROUTER_API_KEY": "k"}), "antropic/claude-sonnet-4-5")
    assert "'anthropic/claude-sonnet-4-5'" in message
    assert "anthropic/claude-sonnet-4.5" not in message
