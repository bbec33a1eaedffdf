import pytest

from sidecar.core.usage import Usage
from sidecar.demo.provider import behaviours
from sidecar.demo.provider.script import Break, Error, Fault, Problem, Reply
from sidecar.demo.provider.server import FakeProvider
from sidecar.policy import affinity
from tests.harness import CHAT, prompt

BY_NAME = "/v1/chat/completions"
DOWN = behaviours.always(Error(Problem.OVERLOADED))


@pytest.fixture
async def backup():
    async with FakeProvider() as backup:
        yield backup


@pytest.fixture
def start_with_backup(start, backup):
    def start_with_backup(api="openai-chat", key="backups-key", **primary):
        config = {
            "providers": {"corp": {"api": api, "base_url": f"{backup.url}/v1", "api_key_env": "CORP_KEY"}},
            "models": {
                "main": {"provider": "openai", "model": "gpt-5", "fallbacks": ["backup"], **primary},
                "backup": {"provider": "corp", "model": "glm", "headers": {"x-team": "backup"}},
            },
            "circuit": {"enabled": False},
        }
        return start(config, {"CORP_KEY": key})

    return start_with_backup


@pytest.mark.parametrize(("path", "model"), [(CHAT, "gpt-5"), (BY_NAME, "main")])
async def test_a_fallback_inherits_nothing(start_with_backup, provider, backup, path, model):
    sidecar = await start_with_backup(headers={"x-primary": "1"}, service_tier="priority", verbosity="low")
    provider.behaviour = DOWN
    private = {"authorization": "Bearer clients-key", "openai-organization": "org", "x-private": "1"}
    response = await sidecar.post(f"{path}?key=clients-key", prompt(model=model), headers=private)

    assert (response.status, response.headers["x-sidecar-route"]) == (200, "corp/glm")
    assert provider.received == 3
    (request,) = backup.requests
    assert (request.json, request.key, request.headers["x-team"]) == (
        prompt(model="glm"),
        "backups-key",
        "backup",
    )
    assert not {"x-primary", "openai-organization", "x-private"} & {name.lower() for name in request.headers}
    assert "clients-key" not in f"{request.headers}{request.query}"
    assert await sidecar.metric("sidecar_fallbacks_total", model="gpt-5", to_model="glm") == 1


async def test_a_fallback_on_the_same_channel_keeps_the_clients_key(start, provider):
    fallbacks = [{"provider": "openai", "model": "gpt-5-mini"}]
    sidecar = await start(
        {"models": {"main": {"provider": "openai", "model": "gpt-5", "fallbacks": fallbacks}}}
    )
    provider.script(Error(Problem.OVERFLOW))
    await sidecar.post(headers={"authorization": "Bearer own"})
    assert [(request.model, request.key) for request in provider.requests] == [
        ("gpt-5", "own"),
        ("gpt-5-mini", "own"),
    ]


@pytest.mark.parametrize(
    ("step", "moves_on"),
    [
        (Error(Problem.QUOTA), True),
        (Error(Problem.OVERFLOW), True),
        (Error(Problem.BAD_KEY), True),
        (Error(Problem.BAD_REQUEST), False),
        (Reply(fault=Fault(Break.RESET)), False),
    ],
)
async def test_what_moves_on_to_a_fallback(start_with_backup, provider, backup, step, moves_on):
    sidecar = await start_with_backup()
    provider.script(step)
    await sidecar.post(BY_NAME, prompt(model="main", stream=True))
    assert (provider.received, backup.received) == (1, moves_on)


async def test_a_fallback_that_cannot_be_used_leaves_the_primary_its_whole_budget(
    start_with_backup, provider
):
    sidecar = await start_with_backup(key=None)
    provider.script(*[Error()] * 6)
    assert (await sidecar.post(BY_NAME, prompt(model="main"))).status == 200


async def test_a_session_stays_on_its_fallback_while_that_cache_is_warm(
    start_with_backup, provider, monkeypatch
):
    sidecar = await start_with_backup()

    async def route(session):
        response = await sidecar.post(BY_NAME, prompt(model="main"), headers={"x-sidecar-session": session})
        return response.headers["x-sidecar-route"]

    provider.script(Error(Problem.QUOTA))
    assert [await route("a"), await route("a"), await route("b")] == ["corp/glm", "corp/glm", "openai/gpt-5"]
    monkeypatch.setattr(affinity, "WARM_FOR", 0)
    assert await route("a") == "openai/gpt-5"


@pytest.mark.parametrize(("tokens", "stays"), [(10, False), (5000, True)])
async def test_an_inferred_session_stays_only_for_a_real_cache(
    start_with_backup, provider, backup, tokens, stays
):
    sidecar = await start_with_backup()
    provider.script(Error(Problem.QUOTA))
    backup.script(Reply(usage=Usage(input=tokens, output=1)))
    body = prompt(model="main")
    await sidecar.post(BY_NAME, body)
    body["messages"] += [{"role": "assistant", "content": "hello"}, {"role": "user", "content": "go on"}]
    await sidecar.post(BY_NAME, body)
    assert backup.received == 1 + stays


async def test_a_call_that_names_server_side_state_stays_with_its_holder(start_with_backup, provider, backup):
    sidecar = await start_with_backup(api="openai-responses")
    body = {"model": "main", "input": "hi"}
    provider.script(*[Error()] * 4)
    await sidecar.post("/v1/responses", {**body, "previous_response_id": "resp_of_the_primary"})
    assert (provider.received, backup.received) == (5, 0)

    provider.script(Error(Problem.QUOTA))
    made_by_backup = (await sidecar.post("/v1/responses", body)).json["id"]
    await sidecar.post("/v1/responses", {**body, "input": "next", "previous_response_id": made_by_backup})
    assert (provider.received, backup.received) == (6, 2)
