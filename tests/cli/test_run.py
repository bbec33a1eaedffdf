"""`sidecar run` as a process of its own, around real child processes."""

import asyncio
import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from subprocess import PIPE

import pytest

from sidecar.config.credentials import Credential, CredentialStore
from sidecar.demo.provider.caching import ProviderCaches
from sidecar.demo.provider.script import Error, Problem
from tests.programs.process import free_port

SIDECAR = (sys.executable, "-m", "sidecar")
AGENT = """
import json, os, urllib.request
for minute in ("10:01", "10:02"):
    system = {"type": "text", "text": f"It is {minute}. " + "Be brief. " * 2000}
    system["cache_control"] = {"type": "ephemeral"}
    turns = ["hello", "hi", "go on"][: 1 if minute == "10:01" else 3]
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(turns)]
    body = {"model": "claude-sonnet-4-5", "max_tokens": 9, "system": [system], "messages": messages}
    headers = {"x-api-key": os.environ.get("ANTHROPIC_API_KEY", ""), "content-type": "application/json"}
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    print(urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)).status)
"""
CALLING = ("--", sys.executable, "-c", AGENT)


@pytest.fixture
def spawn(tmp_path):
    async def spawn(*arguments, env=None, **options):
        environ = {
            "PATH": os.environ["PATH"],
            "HOME": str(tmp_path),
            "SIDECAR_HOME": str(tmp_path),
            **(env or {}),
        }
        options = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "start_new_session": True, **options}
        return await asyncio.create_subprocess_exec(
            *SIDECAR, "run", *arguments, env=environ, cwd=tmp_path, **options
        )

    return spawn


@pytest.fixture
def run(spawn):
    async def run(*arguments, env=None, stdin=b""):
        process = await spawn(*arguments, env=env)
        stdout, stderr = await process.communicate(stdin)
        return process.returncode, stdout.decode(), stderr.decode()

    return run


async def test_the_bill_shows_retries_and_the_changed_text_which_the_log_does_not_get(
    run, provider, tmp_path
):
    provider.usage_for = ProviderCaches().usage_for
    provider.script(Error(Problem.OVERLOADED))
    (tmp_path / "config.yaml").write_text("retry: {base_delay: 0}")
    env = {
        "ANTHROPIC_BASE_URL": f"{provider.url}/corp",
        "ANTHROPIC_API_KEY": "mine",
        "SIDECAR_TOKEN": "elsewhere",
    }

    status, stdout, stderr = await run("--log", "calls.jsonl", *CALLING, env=env)

    assert (status, stdout) == (0, "200\n200\n")
    assert {(request.path, request.key) for request in provider.requests} == {("/corp/v1/messages", "mine")}
    for expected in (
        "for 2 calls",
        "Retries saved 1 call",
        "system at system[0]",
        "- It is 10:01",
        "+ It is 10:02",
    ):
        assert expected in stderr
    log = (tmp_path / "calls.jsonl").read_text()
    assert json.loads(log.splitlines()[1])["cache_break"]["cause"] == "system"
    assert "Be brief" not in log


async def test_nested_runs_lead_to_the_outer_sidecars_key_past_a_proxy(run, provider, tmp_path):
    (tmp_path / "key").write_text("outer")
    (tmp_path / "outer.yaml").write_text(json.dumps({"endpoints": {"anthropic": provider.url}}))
    env = {
        "ANTHROPIC_API_KEY_FILE": "key",
        "http_proxy": f"{provider.url}/proxy",
        "NO_PROXY": provider.url.removeprefix("http://"),
    }
    inner = ("env", "-u", "ANTHROPIC_API_KEY_FILE", *SIDECAR, "run", *CALLING)

    status, _, stderr = await run("--config", "outer.yaml", "--", *inner, env=env)

    assert (status, stderr.count("for 2 calls")) == (0, 2)
    assert [(request.path, request.key) for request in provider.requests] == [("/v1/messages", "outer")] * 2


@pytest.mark.parametrize("path", ["", "/gateway/v1"])
async def test_calls_reach_the_very_path_that_they_did_before(run, provider, path):
    program = (
        "import os, urllib.request as r;"
        """r.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", b'{"model":"m","messages":[]}')"""
    )

    await run(sys.executable, "-c", program, env={"OPENAI_BASE_URL": provider.url + path})

    assert [request.path for request in provider.requests] == [f"{path}/chat/completions"]


async def test_a_stored_key_does_not_follow_the_users_base_url(run, provider, tmp_path):
    CredentialStore(tmp_path).write({"anthropic": Credential(key="stored")})

    await run(*CALLING, env={"ANTHROPIC_BASE_URL": provider.url})

    assert [request.key for request in provider.requests] == [None, None]


async def test_input_output_options_and_exit_status_are_the_commands(run):
    status, stdout, _ = await run(
        "sh", "-c", 'cat; echo "$@"; exit 7', "sh", "--log", "--", "-h", stdin=b"in\n"
    )

    assert (status, stdout) == (7, "in\n--log -- -h\n")


async def test_its_metrics_can_be_scraped_on_a_chosen_port(run):
    port = str(free_port())
    scrape = f"import urllib.request as r; print(r.urlopen('http://127.0.0.1:{port}/metrics').read())"

    assert "sidecar_build_info" in (await run("--ops-port", port, sys.executable, "-c", scrape))[1]


@pytest.mark.parametrize(("program", "expected"), [("no-such-program", 127), ("/dev/null", 126)])
async def test_a_command_that_cannot_start_exits_as_in_a_shell(run, program, expected):
    status, _, stderr = await run("--", program)

    assert status == expected
    assert stderr.splitlines()[-1].startswith(f"Error: {program}: ")


async def test_a_bad_config_stops_before_the_command_starts(run, tmp_path):
    (tmp_path / "config.yaml").write_text("retyr: {}")

    status, stdout, stderr = await run("echo", "ran")

    assert (status, stdout) == (2, "")
    assert "retry" in stderr


@pytest.mark.parametrize(("sent", "expected"), [(signal.SIGTERM, 143), (signal.SIGINT, -signal.SIGINT)])
async def test_a_signal_goes_to_the_command_and_its_death_is_ours(spawn, sent, expected):
    process = await spawn("sh", "-c", "echo ready; exec sleep 60")
    await process.stdout.readline()

    process.send_signal(sent)

    assert await process.wait() == expected
    assert b"no model call" in await process.stderr.read()


SURVIVOR = """
import os, signal, sys, urllib.request
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
open(os.environ["SIDECAR_HOME"] + "/config.yaml", "w").write("broken: [")
print("ready", flush=True)
signal.sigwait([signal.SIGINT])
again = signal.sigtimedwait([signal.SIGINT], 1.5)
print("last", os.isatty(0), again, urllib.request.urlopen(os.environ["SIDECAR_URL"] + "/status").status)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs sigtimedwait")
def test_on_a_terminal_ctrl_c_arrives_once_and_warnings_wait_for_the_end(tmp_path):
    keyboard, terminal = pty.openpty()
    take_terminal = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    command = [sys.executable, "-c", take_terminal, *SIDECAR, "run", sys.executable, "-c", SURVIVOR]
    with subprocess.Popen(
        command, stdin=terminal, env={"SIDECAR_HOME": str(tmp_path)}, cwd=tmp_path
    ) as process:
        os.close(terminal)
        screen = b""
        with suppress(OSError), os.fdopen(keyboard, "r+b", buffering=0) as device:
            while line := device.readline():
                screen += line
                if b"ready" in line:
                    device.write(b"\x03")

    assert process.returncode == 0
    assert screen.index(b"last True None 200") < screen.index(b"not reloaded")
