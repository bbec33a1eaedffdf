"""Installs the agents and runs each trial in isolation. Needs Linux, npm, unshare and ip."""

import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import click

from tests.agents.cast import AGENTS
from tests.agents.trial import SCENARIOS
from tests.programs.process import TOOLS

INSTALLED = TOOLS / "agents"
TRIALS = TOOLS / "agent-trials"  # they hold the agents' prompts, and git ignores them


def install():
    packages = [agent.package for agent in AGENTS.values()]
    subprocess.run(
        ["npm", "install", "--prefix", INSTALLED, "--no-audit", "--no-fund", *packages], check=True
    )


def isolated(agent, scenario):
    """Run a trial with an empty environment, a scratch home and a network that has only loopback."""
    folder = TRIALS / f"{agent}-{scenario}"
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "home").mkdir(parents=True)
    subprocess.run(
        ["git", "init", "-q", folder / "project"], check=True
    )  # or the agent takes ours for its own
    path = f"{INSTALLED}/node_modules/.bin:{Path(shutil.which('node')).parent}:/usr/bin:/usr/sbin:/bin:/sbin"
    unshare = ["unshare", "--net"] if os.geteuid() == 0 else ["unshare", "--net", "--map-root-user"]
    trial = [sys.executable, "-m", "tests.agents.trial", agent, scenario, folder]
    command = [
        *unshare,
        "env",
        "-i",
        f"PATH={path}",
        f"HOME={folder}/home",
        "sh",
        "-c",
        'ip link set lo up && exec "$@"',
        "sh",
        *trial,
    ]
    started = time.monotonic()
    result = subprocess.run(command, cwd=TOOLS.parent, stdout=subprocess.PIPE, text=True)
    verdict = f"FAILED, see {folder}" if result.returncode else "passed"
    click.echo(
        f"{agent:9}{scenario:9}{time.monotonic() - started:4.0f} s  {result.stdout.strip()}: {verdict}"
    )
    return result.returncode


@click.command()
@click.option("--agent", "agents", multiple=True, type=click.Choice(AGENTS), default=list(AGENTS))
@click.option("--scenario", "scenarios", multiple=True, type=click.Choice(SCENARIOS), default=list(SCENARIOS))
def main(agents, scenarios):
    install()
    with ThreadPoolExecutor(len(AGENTS)) as pool:
        trials = [pool.submit(isolated, agent, scenario) for scenario, agent in product(scenarios, agents)]
    sys.exit(any(trial.result() for trial in trials))


main()
