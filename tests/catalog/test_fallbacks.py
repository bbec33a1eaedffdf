from sidecar.catalog.keyring import model_key_variable
from sidecar.catalog.target import NO_OVERRIDES, Overrides
from sidecar.core.api import Api
from tests.catalog.samples import CORP, model

OWN_CHANNEL = {"base_url": "https://proxy.example/v1", "headers": {"x-team": "a"}}
TUNED = {"service_tier": "priority", "verbosity": "low", "temperature": 0.2}


def test_fallbacks_are_in_order_and_not_transitive(workspace):
    models = {
        "main": model("xai/a", fallbacks=["backup", model("groq/c"), "mistral/d"]),
        "backup": model("xai/b", fallbacks=["main"]),
    }
    assert workspace(models=models).names("main") == ["xai/a", "xai/b", "groq/c", "mistral/d"]


def test_a_fallback_to_another_channel_inherits_nothing(workspace):
    here = workspace(
        {model_key_variable("main"): "mains", "SIDECAR_API_KEY": "defaults"},
        models={"main": model("openai/gpt-5", **OWN_CHANNEL, **TUNED, fallbacks=["xai/b", "plain"]),
                "plain": model("openai/gpt-5-mini")},
        default_model="main",
    )  # fmt: skip
    _, *fallbacks = here.route("main")
    assert [target.channel.base_url for target in fallbacks] == [
        "https://api.x.ai/v1",
        "https://api.openai.com/v1",
    ]
    for target in fallbacks:
        assert (here.keyring.key_for(target.channel), target.channel.headers) == (None, ())
        assert target.overrides == NO_OVERRIDES


def test_a_fallback_with_no_channel_of_its_own_keeps_the_primarys(workspace):
    fallbacks = [model("openai/gpt-5-mini"), model("openai/gpt-4o")]
    here = workspace(models={"main": model("openai/gpt-5", **OWN_CHANNEL, **TUNED, fallbacks=fallbacks)})
    primary, mini, older = here.route("main")
    assert primary.channel == mini.channel == older.channel
    assert mini.overrides == Overrides(service_tier="priority", verbosity="low")
    assert older.overrides == Overrides(service_tier="priority")  # it has no verbosity


def test_plain_models_of_one_provider_share_a_channel(workspace):
    here = workspace(models={"a": model("openai/gpt-5", fallbacks="b"), "b": model("openai/gpt-4o")})
    primary, fallback = here.snapshot.direct("openai", Api.OPENAI_CHAT, "gpt-5")
    assert primary.channel == fallback.channel
    assert (primary.direct, fallback.direct) == (True, False)


def test_a_fallback_takes_the_one_configured_model_that_it_means(workspace):
    models = {
        "main": model("xai/a", fallbacks=[model("openai/gpt-5"), model("groq/c", id="second")]),
        "only": model("openai/gpt-5", **OWN_CHANNEL, temperature=1),
        "first": model("groq/c"),
        "second": model("groq/c", base_url="https://second.example"),
    }
    _, only, second = workspace(models=models).route("main")
    assert (only.config_id, only.channel.base_url, only.overrides.temperature) == (
        "only",
        OWN_CHANNEL["base_url"],
        1,
    )
    assert second.channel.base_url == "https://second.example"


def test_a_direct_call_takes_fallbacks_price_and_timeouts_but_no_overrides(workspace):
    settings = {"price": {"input": 1, "output": 2}, "timeouts": {"idle": 7}, "fallbacks": "anthropic/b"}
    here = workspace(
        models={"main": model("openai/gpt-5", **OWN_CHANNEL, **TUNED, **settings)}, timeouts={"connect": 3}
    )
    primary, fallback = here.snapshot.direct("openai", Api.OPENAI_CHAT, "gpt-5")
    assert (primary.price.input, primary.timeouts.idle, primary.timeouts.connect) == (1, 7, 3)
    assert (primary.overrides, primary.channel) == (NO_OVERRIDES, here.snapshot.own_channel("openai"))
    assert (fallback.api, fallback.timeouts.idle) == (Api.ANTHROPIC, 300)


def test_a_direct_call_takes_nothing_when_several_models_name_it(workspace):
    twin = model("corp/a", fallbacks="xai/b", price={"input": 1, "output": 1})
    (only,) = workspace(providers=CORP, models={"one": twin, "two": twin}).snapshot.direct("corp", None, "a")
    assert only.price is None


def test_a_fallback_without_an_address_does_not_stop_the_primary(workspace):
    assert workspace(models={"main": model("xai/a", fallbacks="azure/b")}).names("main") == ["xai/a"]
