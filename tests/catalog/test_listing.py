import pytest

from sidecar.catalog import listing
from sidecar.config.secrets import redact
from sidecar.core.refusal import Refusal
from tests.catalog.samples import CORP, model

MODELS = {
    "priced": model("corp/gpt-5", price={"input": 1, "output": 2}),
    "unpriced": model("corp/gpt-4o"),
    "keyless": model("xai/grok-4.7"),
    "generic": model("openai-compatible/m", base_url="http://h"),
}


@pytest.fixture
def here(workspace):
    env = {"CORP_KEY": "k", "GROQ_API_KEY": "k", "AWS_PROFILE": "work"}
    return workspace(
        env, {"openai-compatible": "k"}, providers=CORP, models=MODELS, aliases={"fast": "priced"}
    )


def test_a_provider_is_configured_when_it_has_a_credential(here):
    rows = {row["id"]: row for row in listing.providers(here.snapshot, here.keyring)}
    assert [name for name, row in rows.items() if row["configured"]] == ["amazon-bedrock", "groq", "corp"]
    expected = {"name": "corp", "api": "openai-chat", "base_url": "https://corp.example/v1", "custom": True}
    assert rows["corp"].items() >= {**expected, "api_key_env": "CORP_KEY", "model_count": 2}.items()
    assert rows["anthropic"]["model_count"] == len(listing.models(here.snapshot, "anthropic"))
    assert rows["azure"]["base_url"] is None


def test_a_model_has_its_capabilities_and_its_price(here):
    row = next(row for row in listing.models(here.snapshot, None) if row["id"] == "claude-sonnet-4-5")
    assert row == {
        "id": "claude-sonnet-4-5",
        "provider": "anthropic",
        "name": "Claude Sonnet 4.5 (latest)",
        "api": "anthropic",
        "input": ["text", "image"],
        "reasoning_efforts": ["none", "minimal", "low", "medium", "high"],
        "service_tiers": ["auto", "standard_only"],
        "verbosities": [],
        "context_window": 200_000,
        "max_output_tokens": 64_000,
        "price": {"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75},
    }


def test_a_custom_providers_models_have_only_the_users_prices(here):
    priced, unpriced = listing.models(here.snapshot, "corp")
    assert priced["price"] == {"input": 1, "output": 2, "cache_read": 1, "cache_write": 1}
    assert (unpriced["price"], unpriced["input"]) == (None, ["text", "image"])


def test_no_models_name_is_taken_for_a_key(here):
    names = " ".join(f"{row['provider']}-{row['id']}" for row in listing.models(here.snapshot, None))
    names += " xai-grok-4-1-fast-reasoning"
    assert redact(names) == names


def test_an_unknown_provider_is_refused(here):
    with pytest.raises(Refusal, match="did you mean 'corp'"):
        listing.models(here.snapshot, "crop")


def test_usable_models_are_those_that_a_call_could_use(here):
    usable = dict(listing.usable_models(here.snapshot, here.keyring))
    assert list(usable)[:4] == ["priced", "unpriced", "generic", "fast"]
    assert {name.split("/")[0] for name in usable if "/" in name} == {"amazon-bedrock", "groq", "corp"}
    assert all(here.target(name).model == target.model for name, target in usable.items())


def test_a_providers_id_may_have_any_letter_case(workspace):
    snapshot = workspace().snapshot
    assert listing.models(snapshot, "xAI") == listing.models(snapshot, "xai") != []
