import asyncio
import json
import os
import re
import signal
import sys
from asyncio.subprocess import PIPE

import pytest

from sidecar.demo.provider.script import Error, Hold, Point, Problem, Reply
from sidecar.pipeline import routing
from tests.harness import CHAT, prompt

BY_NAME = "/v1/chat/completions"


def main_is(model, **more):
    return {"models": {"main": {"provider": "openai", "model": model, **more}}}


async def model_for(sidecar, session=None):
    headers = {"x-sidecar-session": session} if session else {}
    return (await sidecar.post(BY_NAME, prompt(model="main"), headers=headers)).headers["x-sidecar-route"]


async def test_a_changed_file_reloads_and_a_bad_one_changes_nothing(start, caplog):
    sidecar = await start(main_is("gpt-5"))
    sidecar.write_config(main_is("gpt-5-mini"))
    with caplog.at_level("INFO"):
        await sidecar.until(lambda: "was reloaded" in caplog.text)
    await sidecar.reconfigure({"retyr": {}})
    assert "retry" in caplog.text
    assert await model_for(sidecar) == "openai/gpt-5-mini"


async def test_a_named_session_keeps_its_route_until_it_fails_or_idles(start, provider, monkeypatch):
    sidecar = await start(main_is("gpt-5"))
    for session in "ab":
        await model_for(sidecar, session)
    await sidecar.reconfigure(main_is("gpt-5-mini"))
    assert [await model_for(sidecar, s) for s in ("a", "new", None)] == [
        "openai/gpt-5",
        *["openai/gpt-5-mini"] * 2,
    ]

    provider.script(Error(Problem.QUOTA))
    assert [await model_for(sidecar, "a") for _ in range(2)] == ["openai/gpt-5", "openai/gpt-5-mini"]
    monkeypatch.setattr(routing, "monotonic", lambda: float("1e12"))
    assert await model_for(sidecar, "b") == "openai/gpt-5-mini"


async def test_a_key_never_goes_to_an_address_that_the_config_has_dropped(start, provider):
    sidecar, hold = await start(main_is("gpt-5")), Hold()
    provider.script(Error(hold=hold))
    running = asyncio.create_task(model_for(sidecar, "a"))
    await hold.reached.wait()
    await sidecar.reconfigure({**main_is("gpt-5"), "endpoints": {"openai": f"{provider.url}/moved/v1"}})
    hold.release()
    await running
    await model_for(sidecar, "a")
    assert [request.path for request in provider.requests] == [BY_NAME, *[f"/moved{BY_NAME}"] * 2]


async def test_a_queued_call_leaves_with_the_key_and_address_of_that_moment(
    start, provider, tmp_path, monkeypatch
):
    monkeypatch.setattr("sidecar.catalog.keyring.FRESH_FOR", 0)
    key, limit, hold = tmp_path / "key", {"admission": {"max_in_flight": 1}}, Hold()
    key.write_text("the-old-key")
    sidecar = await start(limit, {"OPENAI_API_KEY": None, "OPENAI_API_KEY_FILE": str(key)})
    provider.script(Reply(hold=hold))
    calls = [sidecar.spawn() for _ in range(2)]
    await sidecar.until_queued(1)
    await hold.reached.wait()
    key.write_text("the-new-key")
    await sidecar.reconfigure({**limit, "endpoints": {"openai": f"{provider.url}/moved/v1"}})
    hold.release()
    assert [response.status for response in await asyncio.gather(*calls)] == [200, 200]
    assert (provider.requests[1].path, provider.requests[1].key) == (f"/moved{BY_NAME}", "the-new-key")


async def test_a_stream_that_outlasts_the_drain_ends_with_an_error(start, provider, http):
    sidecar = await start({"drain": 0.05})
    provider.script(Reply(hold=Hold(Point.MID_OUTPUT)))
    async with http.post(sidecar.url + CHAT, json=prompt(stream=True)) as response:
        await sidecar.drain()
        assert b"draining" in (await response.read()).split(b"data: ")[-1]
    assert (await sidecar.record())["outcome"] == "broken"


@pytest.fixture
async def serve(tmp_path):
    processes = []

    async def serve(config, *arguments):
        (tmp_path / "config.yaml").write_text(json.dumps(config))
        command = (sys.executable, "-m", "sidecar", "serve", "--port=0", "--ops-port=0", *arguments)
        environ = {"SIDECAR_HOME": str(tmp_path), "OPENAI_API_KEY": "key", "PATH": os.environ["PATH"]}
        processes.append(
            await asyncio.create_subprocess_exec(*command, env=environ, stdout=PIPE, stderr=PIPE)
        )
        return processes[-1]

    yield serve
    for process in processes:
        if process.returncode is None:
            process.kill()
            await process.wait()


async def test_sigterm_lets_running_and_queued_calls_finish(serve, provider, http, tmp_path):
    config = {"endpoints": {"openai": provider.url}, "admission": {"max_in_flight": 1}}
    process, hold = await serve(config, "--log", "-"), Hold(Point.MID_OUTPUT)
    url, ops_url = re.findall(r"http://[\d.:]+", (await process.stderr.readline()).decode())
    process.send_signal(signal.SIGHUP)
    assert b"reloaded" in await process.stderr.readline()

    provider.script(Reply(hold=hold))
    running = await http.post(url + CHAT, json=prompt(stream=True))
    async with http.get(f"{url}/events") as events:
        queued = asyncio.ensure_future(http.post(url + CHAT, json=prompt()))
        await events.content.readuntil(b'"queued"')
        process.terminate()
        await process.stderr.readline()
        assert (await http.get(f"{ops_url}/readyz")).status == 503
        assert (await http.post(url + CHAT, json=prompt())).headers["x-sidecar-error"] == "draining"
        hold.release()
        assert (await running.read()).endswith(b"[DONE]\n\n")
        assert (await queued).status == 200
        output, errors = await process.communicate()

    assert (process.returncode, errors) == (0, b"")
    assert [json.loads(line)["outcome"] for line in output.splitlines()] == ["refused", "ok", "ok"]
    assert [path.name for path in tmp_path.iterdir()] == ["config.yaml"]


async def test_a_bad_start_exits_2_with_the_cause(serve, provider):
    for config, arguments, cause in [
        ({"retry": {"retrys": 1}}, (), "retries"),
        ({}, (f"--port={provider.url.rpartition(':')[2]}",), "Cannot listen"),
    ]:
        process = await serve(config, *arguments)
        errors = (await process.communicate())[1].decode()
        assert (process.returncode, cause in errors, "Traceback" in errors) == (2, True, False)


async def test_a_file_that_vanishes_or_is_emptied_changes_nothing(start):
    sidecar = await start(main_is("gpt-5"))
    for lose in (lambda file: file.write_text(""), lambda file: file.unlink()):
        lose(sidecar.config_file)
        await sidecar.reload()
        assert "main" in [model["id"] for model in (await sidecar.get("/v1/models")).json["data"]]
