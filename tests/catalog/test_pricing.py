from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices.data import providers as source

from sidecar.catalog.pricing import Pricer
from sidecar.catalog.profiles import PROFILES
from sidecar.catalog.sources.prices import price_lists
from sidecar.core.usage import Metering, Usage
from tests.catalog.samples import CORP, model

NOW = datetime(2026, 12, 15, 2, tzinfo=UTC)
K = 1000
SONNET = "anthropic/claude-sonnet-4-5"  # $3 in, $15 out, $0.30 read, $3.75 or $6 written


@pytest.fixture
def cost(workspace):
    def cost(name, usage, config=None, **metering):
        here = workspace({"AZURE_OPENAI_RESOURCE_NAME": "res"}, providers=CORP, **(config or {}))
        pricer = Pricer(here.environ, NOW.timestamp)
        found = pricer.cost(here.target(name), Metering(usage=usage, **metering))
        return found and pytest.approx(found)

    return cost


def test_each_kind_of_token_has_its_own_rate_and_is_charged_once(cost):
    usage = Usage(input=1 * K, cache_read=10 * K, cache_write=100 * K, output=2 * K, reasoning=1 * K)
    assert cost(SONNET, usage) == 0.003 + 0.003 + 0.375 + 0.03


def test_a_write_for_an_hour_costs_more(cost):
    assert cost(SONNET, Usage(cache_write=100 * K), cache_write_1h=40 * K) == 0.225 + 0.24


def test_a_long_prompt_reprices_the_whole_call_and_cached_tokens_count(cost):
    assert cost(SONNET, Usage(cache_read=200 * K, output=K)) == 0.06 + 0.015
    assert cost(SONNET, Usage(input=K, cache_read=200 * K, output=K)) == 0.006 + 0.12 + 0.0225


@pytest.mark.parametrize(("tier", "dollars"), [(None, 11.25), ("flex", 5.625), ("priority", 22.5)])
def test_the_tier_that_was_served_is_priced_not_the_one_asked_for(cost, tier, dollars):
    config = {"models": {"m": model("openai/gpt-5", service_tier="flex")}}
    assert cost("m", Usage(input=K * K, output=K * K), config, tier=tier) == dollars


@pytest.mark.parametrize(
    ("name", "tier", "factor"),
    [
        ("google/gemini-3.5-flash", "flex", 0.5),
        ("google/gemini-3.1-pro-preview", "priority", 1.8),
        ("google-vertex/gemini-2.5-flash", "priority", 1.8),
        ("google-vertex/gemini-2.5-flash", "provisioned_throughput", 1),
        ("amazon-bedrock/amazon.nova-pro-v1:0", "flex", 0.5),
        ("amazon-bedrock/amazon.nova-pro-v1:0", "priority", 1.75),
        ("azure/gpt-5.5", "flex", 0.5),
        ("azure/gpt-5", "priority", 2),
        ("groq/openai/gpt-oss-120b", "flex", 1),
        (SONNET, "priority", 1),
        ("anthropic/claude-opus-4-8", "fast", 2),
    ],
)
@pytest.mark.parametrize("size", [K, 300 * K])
def test_a_tier_costs_what_its_provider_says(cost, name, tier, factor, size):
    usage = Usage(input=size, cache_read=K, output=K)
    assert cost(name, usage, tier=tier) == cost(name, usage).expected * factor


def test_flex_has_the_batch_rates_and_no_tier_changes_a_tools_price(cost):
    name = "google/gemini-3.1-pro-preview"  # $2 in, $0.20 read, $14 for a thousand searches
    assert cost(name, Usage(input=K, cache_read=K), tier="flex") == 0.001 + 0.0002
    assert cost(name, Usage(input=K), tier="priority", server_tools=(("web_search", 1),)) == 0.0036 + 0.014


@pytest.mark.parametrize(("name", "tier"), [("openai/gpt-5", "new"), (SONNET, "fast")])
def test_a_tier_without_a_known_price_is_not_priced_as_the_standard_one(cost, name, tier):
    assert cost(name, Usage(input=K), tier=tier) is None


@pytest.mark.parametrize(
    ("name", "dollars"),
    [
        ("openai/gpt-4o-mini-2024-07-18", 0.15),
        ("anthropic/claude-3-5-haiku-20241022", 0.8),
        ("google/models/gemini-2.5-flash", 0.3),
        ("openai/text-embedding-3-small", 0.02),
    ],
)
def test_dated_and_embedding_models_have_prices(cost, name, dollars):
    assert cost(name, Usage(input=K * K)) == dollars


def test_server_tools_and_a_pinned_region_are_extra(cost):
    assert cost(SONNET, Usage(input=K), server_tools=(("web_search", 2), ("web_fetch", 5))) == 0.003 + 0.02
    assert cost("anthropic/claude-opus-4-8", Usage(input=K), region="us") == 0.0055


def test_an_advisors_tokens_have_its_own_rates(cost):
    advice = Usage(input=2 * K, output=K)
    assert cost(SONNET, Usage(input=K) + advice, other_models=(("claude-opus-4-8", advice),)) == 0.003 + 0.035
    assert cost(SONNET, Usage(input=K) + advice, other_models=(("unheard-of", advice),)) is None


def test_the_users_price_comes_first_and_then_the_providers_own_figure(cost):
    priced = {"models": {"m": model(SONNET, price={"input": 1, "output": 2, "cache_write": 0})}}
    usage = Usage(input=K, cache_read=K, cache_write=K, output=K)
    assert cost("m", usage, priced, reported_cost_usd=9) == cost(SONNET, usage, priced) == 0.004
    assert cost(SONNET, usage, reported_cost_usd=9) == cost("corp/any", usage, reported_cost_usd=9) == 9


@pytest.mark.parametrize("name", ["openai/unheard-of", "corp/claude-sonnet-4-5", "google/gemma-4-31b-it"])
def test_an_unknown_price_is_not_zero_and_is_never_borrowed(cost, name):
    assert cost(name, Usage(input=K), model="gpt-5") is None


def test_no_usage_is_no_cost_but_a_free_model_costs_nothing(cost):
    assert cost(SONNET, None) is None
    assert cost("openrouter/deepseek/deepseek-r1:free", Usage(input=K)) == 0


def test_the_catalogs_price_stands_in_where_there_is_no_price_list(cost):
    usage = Usage(input=K, cache_write=2 * K)
    assert cost("opencode/claude-opus-4-8", usage, cache_write_1h=K) == 0.005 + 0.00625 + 0.01


def test_a_deployment_is_priced_as_the_model_that_answered(cost):
    assert cost("azure/our-deployment", Usage(input=K), model="gpt-4o-2024-08-06") == 0.0025


def test_rates_follow_the_date_and_the_hour(workspace):
    here, now = workspace(), datetime(2026, 11, 30, 23, 59, 59, tzinfo=UTC).timestamp()
    pricer = Pricer(here.environ, lambda: now)
    targets = [here.target(name) for name in ("openai/gpt-5.6-sol", "deepseek/deepseek-v4-pro")]
    assert [pricer.rates(target).input for target in targets] == [4, 0.66]
    now += 1
    assert [pricer.rates(target).input for target in targets] == [5, 0.66]
    now += 3600
    assert pricer.rates(targets[1]).input == 1.32


def test_the_shipped_prices_are_those_of_the_installed_library(workspace):
    """Otherwise, run scripts/build_catalog.py."""
    catalog = workspace().snapshot.catalog
    assert price_lists(source) == {name: catalog.named_price_list(name) for name in catalog.file.prices}


@pytest.mark.parametrize("provider", [name for name, profile in PROFILES.items() if profile.price_list])
def test_every_model_costs_what_the_library_itself_calculates(workspace, provider):
    here = workspace({"AZURE_OPENAI_RESOURCE_NAME": "r", "CLOUDFLARE_ACCOUNT_ID": "a"})
    pricer = Pricer(here.environ, NOW.timestamp)
    price_list = next(entry for entry in source if entry.id == PROFILES[provider].price_list)
    compared = 0
    for name in {*here.snapshot.catalog.models(provider), *(m.id for m in price_list.models)}:
        sheet = here.snapshot.catalog.price_list(provider).find(name.lower()) or ()
        tiers = [None, *(period.tier for period in sheet if period.tier in ("flex", "priority"))]
        tier, size = tiers[len(name) % len(tiers)], (K, 150 * K)[len(name) % 2]
        try:
            expected = genai_prices.calc_price(
                genai_prices.Usage(
                    input_tokens=3 * size, cache_read_tokens=size, cache_write_tokens=size, output_tokens=K
                ),
                name,
                provider_id=price_list.id,
                genai_request_timestamp=NOW,
                price_context={"service_tier": tier} if tier else None,
            )
        except LookupError:
            continue
        if expected.model_price.input_mtok is not None:
            metering = Metering(usage=Usage(size, size, size, K), tier=tier)
            found = pricer.cost(here.target(f"{provider}/{name}"), metering)
            assert found == pytest.approx(float(expected.total_price)), name
            compared += 1
    assert compared
