import pytest

from sidecar.catalog.profiles import PROFILES
from sidecar.catalog.target import Auth
from sidecar.core.api import Api
from sidecar.core.refusal import Refusal
from tests.catalog.samples import model

CLOUDFLARE = {"CLOUDFLARE_ACCOUNT_ID": "acct", "CLOUDFLARE_GATEWAY_ID": "gate"}


def channel(here, provider, api=None):
    return here.snapshot.direct(provider, api and Api(api), "m")[0].channel


def test_every_built_in_provider_has_a_secure_address_on_every_api(workspace):
    here = workspace({**CLOUDFLARE, "AZURE_OPENAI_RESOURCE_NAME": "res"})
    for url in (channel(here, provider, api).base_url for provider in PROFILES for api in Api):
        assert url.startswith("https://")
        assert "{" not in url


@pytest.mark.parametrize(
    ("provider", "endpoint", "api", "expected"),
    [
        ("anthropic", "http://h/v1/", "anthropic", "http://h"),
        ("anthropic", "http://h", "openai-chat", "http://h/v1"),
        ("openai", "http://h/v1//", "openai-chat", "http://h/v1"),
        ("openai", "http://h", "openai-responses", "http://h"),
        ("openai", "http://h/v1", "anthropic", "http://h"),
        ("openrouter", "http://h/api/v1", "anthropic", "http://h/api"),
        ("opencode", "http://h/openai/v1", "gemini", "http://h/google/v1beta"),
        ("opencode", "http://h/v1", "anthropic", "http://h"),
        ("azure", "https://res.openai.azure.com/", "openai-chat", "https://res.openai.azure.com/openai/v1"),
        ("cloudflare-ai-gateway", "http://h/compat", "anthropic", "http://h/anthropic"),
    ],
)
def test_an_endpoint_moves_all_of_a_providers_apis(workspace, provider, endpoint, api, expected):
    assert channel(workspace(endpoints={provider: endpoint}), provider, api).base_url == expected


@pytest.mark.parametrize(
    ("provider", "env", "url", "region"),
    [
        ("amazon-bedrock", {}, "https://bedrock-runtime.us-east-1.amazonaws.com", "us-east-1"),
        (
            "amazon-bedrock",
            {"AWS_DEFAULT_REGION": "eu-west-3"},
            "https://bedrock-runtime.eu-west-3.amazonaws.com",
            "eu-west-3",
        ),
        ("google-vertex", {}, "https://aiplatform.googleapis.com", "global"),
        (
            "google-vertex",
            {"GOOGLE_CLOUD_LOCATION": "us-east5"},
            "https://us-east5-aiplatform.googleapis.com",
            "us-east5",
        ),
        ("azure", {"AZURE_OPENAI_RESOURCE_NAME": "res"}, "https://res.openai.azure.com/openai/v1", None),
        ("azure", {"AZURE_OPENAI_ENDPOINT": "https://r.example/"}, "https://r.example/openai/v1", None),
    ],
)
def test_a_clouds_address_comes_from_its_usual_variables(workspace, provider, env, url, region):
    found = channel(workspace(env), provider)
    assert (found.base_url, found.region, found.cloud_identity) == (url, region, True)


@pytest.mark.parametrize(
    ("provider", "env", "advice"),
    [
        ("azure", {}, "AZURE_OPENAI_ENDPOINT"),
        ("azure", {"AZURE_OPENAI_ENDPOINT": "https://r.example/?api-key=Marked"}, "without a key"),
        ("cloudflare-workers-ai", {}, "CLOUDFLARE_ACCOUNT_ID"),
        ("amazon-bedrock", {"AWS_REGION": "Marked.example/"}, "AWS_REGION"),
        ("openai-compatible", {}, "base_url"),
    ],
)
def test_an_unknown_address_is_refused_with_what_to_set(workspace, provider, env, advice):
    with pytest.raises(Refusal, match=advice) as raised:
        channel(workspace(env), provider)
    assert "Marked" not in raised.value.message


def test_a_cloud_identity_follows_a_models_base_url_only_to_the_clouds_own_host(workspace):
    west = "https://bedrock-runtime.us-west-2.amazonaws.com"
    models = {
        "west": model("amazon-bedrock/m", base_url=west),
        "foreign": model("amazon-bedrock/m", base_url=f"{west}.proxy.example"),
        "vertex": model("google-vertex/m", base_url="https://proxy.example"),
    }
    here = workspace(models=models)
    assert [here.target(name).channel.cloud_identity for name in models] == [True, False, False]
    assert here.target("west").channel.region == "us-west-2"


def test_a_generic_provider_takes_each_models_address(workspace):
    here = workspace(models={"m": model("anthropic-compatible/glm", base_url="http://h/v1")})
    for target in (here.target("m"), here.target("anthropic-compatible/glm")):
        assert (target.api, target.channel.base_url, target.channel.key_required) == (
            "anthropic",
            "http://h",
            False,
        )


def test_the_key_goes_in_the_header_that_the_provider_reads(workspace):
    corp = {"api": "openai-chat", "base_url": "http://h", "key_header": "API-Key"}
    here = workspace(CLOUDFLARE, providers={"corp": corp})
    assert channel(here, "anthropic").auth is Auth.X_API_KEY
    assert channel(here, "google").auth is Auth.X_GOOG_API_KEY
    assert (
        channel(here, "google", "openai-chat").auth
        is channel(here, "openrouter", "anthropic").auth
        is Auth.BEARER
    )
    assert channel(here, "corp").auth.header_value("k") == "k"
    assert channel(here, "cloudflare-ai-gateway").auth.header_value("k") == "Bearer k"


def test_a_models_headers_add_to_its_providers(workspace):
    corp = {"api": "openai-chat", "base_url": "http://h", "headers": {"x-a": "1", "x-b": "2"}}
    here = workspace(providers={"corp": corp}, models={"m": model("corp/m", headers={"X-B": "3"})})
    assert here.target("m").channel.headers == (("x-a", "1"), ("x-b", "3"))
    assert channel(here, "nvidia").default_headers == (("nvcf-poll-seconds", "3600"),)
