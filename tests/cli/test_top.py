import asyncio
import shlex
import subprocess
import sys

import pytest
from click.testing import CliRunner

from sidecar.cli.main import main
from sidecar.demo.provider.script import Hold, Reply
from tests.harness import prompt
from tests.programs.process import eventually, free_port


async def top(url, **environ):
    return await asyncio.to_thread(
        CliRunner().invoke, main, ["top", "--url", url], env=environ, catch_exceptions=False
    )


async def test_without_a_terminal_it_prints_one_frame(start):
    sidecar = await start(env={"SIDECAR_TOKEN": "token"})
    assert "No calls yet" in (await top(sidecar.url, SIDECAR_TOKEN="token")).stdout
    await sidecar.post(headers={"x-sidecar-token": "token", "x-sidecar-agent": "coder"})

    result = await top(f"{sidecar.url}/ui", SIDECAR_TOKEN="token")

    assert ["ok", "coder", "openai/gpt-5"] in [line.split()[:3] for line in result.stdout.splitlines()]
    assert " \n" not in result.stdout


async def test_hostile_names_stay_text(start):
    sidecar = await start()
    await sidecar.post(body=prompt(model="[red]:smile:"), headers={"x-sidecar-agent": "\x9b2J"})

    output = (await top(sidecar.url)).stdout

    assert all(line.isprintable() for line in output.split("\n"))
    assert "[red]:smile:" in output
    assert "2J" in output


async def test_it_says_why_it_cannot_watch(start):
    sidecar = await start(env={"SIDECAR_TOKEN": "token"})
    causes = {
        sidecar.url: "Set SIDECAR_TOKEN",
        sidecar.ops_url: "not the data port",
        f"127.0.0.1:{free_port()}": "No sidecar answers",
        "ftp://host": "expected an address",
        "http://host:port": "Invalid value",
    }
    for url, cause in causes.items():
        result = await top(url)

        assert result.exit_code
        assert cause in result.stderr


@pytest.mark.programs
async def test_in_a_real_terminal_it_follows_calls_reconnects_and_quits(start, provider, tmp_path):
    def tmux(*arguments):
        return subprocess.run(
            ["tmux", "-S", tmp_path / "tmux", *arguments], capture_output=True, text=True
        ).stdout

    async def sees(*words):
        def check():
            screen = tmux("capture-pane", "-p")
            assert all(word in screen for word in words), screen

        await eventually(check)

    port = free_port()
    sidecar = await start({"admission": {"per_domain": 1}}, port=port)
    command = shlex.join([sys.executable, "-m", "sidecar", "top", "--url", sidecar.url])
    tmux("new-session", "-d", "-x", "140", "-y", "30", f"{command}; echo ended with $?; sleep 60")
    try:
        await sees("No calls yet")
        await asyncio.sleep(0.5)
        provider.script(Reply(hold=(hold := Hold())))
        calls = [sidecar.spawn(headers={"x-sidecar-agent": "coder"}) for _ in range(2)]
        await sees("running    coder", "queued     coder", "1 in flight", "1 foreground")
        hold.release()
        await asyncio.gather(*calls)
        await sees("for 2 calls", "ok         coder")

        await sidecar.__aexit__()
        await sees("reconnecting")
        await start(port=port)
        await sees("No calls yet")

        tmux("send-keys", "q")
        await sees("ended with 0")
    finally:
        tmux("kill-server")
