"""What a user installs, away from this checkout, is all that the demo needs."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.programs, pytest.mark.timeout(400)]

CHECKOUT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def wheel(folder):
    run("uv", "build", "--out-dir", folder, CHECKOUT)  # by way of the source distribution
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_runs_the_demo(source, tmp_path):
    venv = tmp_path / "venv"
    run("uv", "venv", "--python", sys.executable, venv, cwd=tmp_path)
    run("uv", "pip", "install", "--python", venv, source(tmp_path), cwd=tmp_path)

    environ = {"PATH": os.defpath, "HOME": str(tmp_path)}
    demo = run(
        venv / "bin/sidecar", "demo", "--port=0", "--ops-port=0", "--duration=4", cwd=tmp_path, env=environ
    )

    assert "Retries saved" in demo.stdout
    assert "unpriced" not in demo.stdout
    assert demo.stderr == ""
    page = run(
        venv / "bin/python",
        "-c",
        "from sidecar.server.page import *; print(page_response('/ui').status)",
        cwd=tmp_path,
    )
    assert page.stdout == "200\n"
