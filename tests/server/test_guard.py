import pytest

from sidecar.config.errors import ConfigError
from tests.harness import CHAT, MESSAGES, prompt

GEMINI = "/google/v1beta/models/gemini-2.5-pro:generateContent"
TOKEN = {"SIDECAR_TOKEN": "the-token"}


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "evil.example"},
        {"host": "localhost.evil.example:8787"},
        {"host": "evil.example@localhost"},
        {"origin": "https://evil.example"},
        {"origin": "null"},
        {"origin": "http://localhost:3000"},
        {"sec-fetch-site": "cross-site"},
    ],
    ids=str,
)
async def test_no_web_page_may_use_the_data_port(start, provider, headers):
    sidecar = await start()
    assert (await sidecar.post(headers=headers)).refusal == (403, "forbidden")
    assert (await sidecar.get("/calls", headers=headers)).refusal == (403, "forbidden")
    assert provider.received == 0


async def test_loopback_names_and_our_own_page_are_let_in(start):
    sidecar = await start()
    for host in ("localhost", "LOCALHOST:1", "127.0.0.2:80", "[::1]:8787"):
        assert (
            await sidecar.get("/status", headers={"host": host, "origin": f"http://{host}"})
        ).status == 200
    followed_link = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}
    assert (await sidecar.get("/ui", headers=followed_link)).status == 200


async def test_an_open_address_needs_the_token(start):
    with pytest.raises(ConfigError, match="SIDECAR_TOKEN"):
        await start(host="0.0.0.0")


async def test_with_a_token_every_request_must_present_it(start):
    sidecar = await start(env=TOKEN)
    for headers in ({}, {"authorization": "Bearer sidecar"}, {"x-sidecar-token": "the-tokeN"}):
        assert (await sidecar.post(headers=headers)).refusal == (401, "no_credential")
        assert (await sidecar.get("/calls", headers=headers)).status == 401
    assert (
        await sidecar.get("/calls", headers={"x-sidecar-token": "the-token", "host": "pod"})
    ).status == 200


@pytest.mark.parametrize(
    ("query", "headers", "sent_key"),
    [
        ("", {"authorization": "Bearer the-token"}, "sidecars-google-key"),
        ("", {"x-goog-api-key": "the-token", "x-other": "the-token"}, "sidecars-google-key"),
        ("?key=the%2Dtoken&alt=json", {}, "sidecars-google-key"),
        ("?key=sidecar", {"x-sidecar-token": "the-token"}, "sidecars-google-key"),
        ("?key=own", {"x-sidecar-token": "the-token"}, "own"),
        ("?key=the-token", {"x-goog-api-key": "own"}, "own"),
    ],
)
async def test_the_token_and_the_placeholder_never_reach_a_provider(
    start, provider, query, headers, sent_key
):
    sidecar = await start(env=TOKEN)
    assert (await sidecar.post(GEMINI + query, {"contents": []}, headers=headers)).status == 200
    (request,) = provider.requests
    assert (request.key or request.query.removeprefix("key=")) == sent_key
    assert "token" not in f"{request.headers}{request.query}"


async def test_a_route_by_name_uses_only_the_sidecars_key(start, provider):
    sidecar = await start()
    await sidecar.post("/v1/chat/completions", prompt(model="openai/gpt-5"), headers={"x-api-key": "own"})
    assert provider.requests[0].key == "sidecars-openai-key"
    assert "x-api-key" not in provider.requests[0].headers


async def test_a_missing_key_is_named_in_the_clients_error_shape(start):
    sidecar = await start(env={"ANTHROPIC_API_KEY": None})
    response = await sidecar.post(MESSAGES)
    assert (*response.refusal, response.json["type"]) == (401, "no_credential", "error")
    assert "ANTHROPIC_API_KEY" in response.json["error"]["message"]
    assert (await sidecar.record())["outcome"] == "refused"


async def test_a_request_is_never_echoed_back_with_the_key(start, provider):
    sidecar = await start()
    assert (await sidecar.request("TRACE", CHAT)).status == 404
    assert provider.received == 0


async def test_a_path_that_may_need_no_key_goes_without_one(start, provider):
    sidecar = await start(env={"ANTHROPIC_API_KEY": None})
    assert (await sidecar.request("HEAD", "/anthropic/api/hello")).status == 200
    assert provider.requests[0].key is None
