"""The manual names all that the views offer, and its examples work."""

import asyncio
import gzip
import os
import re
import sys
from pathlib import Path
from subprocess import PIPE, STDOUT

import msgspec
import pytest

from sidecar.cli import env, report, run, top
from sidecar.cli.pointing.sdks import SDKS
from sidecar.cli.views.ledger import Waste
from sidecar.core.status import Spend
from tests.telemetry.samples import record

DOCS = Path(__file__).parents[3] / "docs"
MANUAL = (DOCS / "watching.md").read_text() + (DOCS / "clients.md").read_text()

OPTIONS = [name for view in (run, env, top, report) for each in view.command.params for name in each.opts]
VARIABLES = [name for sdk in SDKS for name in (*sdk.url_variables, *sdk.key_variables)]


@pytest.mark.parametrize(
    "names",
    [
        [name for name in OPTIONS if name.startswith("--")],
        VARIABLES,
        Spend.__struct_fields__,
        Waste.__struct_fields__,
    ],
    ids=["options", "variables", "totals", "waste"],
)
def test_each_name_is_documented(names):
    assert [name for name in names if f"`{name}" not in MANUAL] == []


AGENT = """
import json, os, urllib.request
body = {"model": "gpt-5", "messages": [{"role": "user", "content": "Hello"}]}
urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode())
"""


@pytest.fixture
def shell(tmp_path):
    """Runs the manual's lines that begin a certain way, with stand-ins for `claude` and `kubectl`."""
    (tmp_path / "agent.py").write_text(AGENT)
    for name, script in {"claude": "python agent.py", "kubectl": "echo Serving; cat calls.jsonl"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.defpath])

    async def shell(beginning, then="", **variables):
        blocks = "".join(re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL))
        script = "\n".join([*(line for line in blocks.splitlines() if line.startswith(beginning)), then])
        environ = {"PATH": path, "HOME": str(tmp_path), "SIDECAR_HOME": str(tmp_path), **variables}
        process = await asyncio.create_subprocess_exec(
            "sh", "-ec", script, cwd=tmp_path, env=environ, stdout=PIPE, stderr=STDOUT
        )
        output = (await process.communicate())[0].decode()
        assert process.returncode == 0, output
        return output

    return shell


async def test_the_examples_of_run_and_report_work(shell, provider, tmp_path):
    (tmp_path / "older.jsonl.gz").write_bytes(gzip.compress(msgspec.json.encode(record())))

    output = await shell(("sidecar run", "sidecar report", "kubectl"), OPENAI_BASE_URL=f"{provider.url}/v1")

    assert re.findall(r"for (\d) call", output) == ["1", "1", "2", "1", "1"]


async def test_the_example_of_env_works(shell, start):
    sidecar = await start()

    await shell("eval", then="claude", SIDECAR_URL=sidecar.url)

    assert (await sidecar.record())["outcome"] == "ok"


async def test_the_routes_that_it_lists_answer(start, http):
    sidecar = await start()
    paths = re.findall(r"`GET (/[^`]+)`", MANUAL)

    assert paths
    for path in paths:
        async with http.get(sidecar.url + path) as response:
            assert response.status == 200, path
