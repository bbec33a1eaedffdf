"""Running another program for the length of a test."""

import asyncio
import inspect
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

TOOLS = Path(__file__).parents[2] / ".tools"


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@contextmanager
def serving(command, ready_url, log: Path, *, env=None, patience=90):
    """Start a server, wait until `ready_url` answers 200, and kill it afterwards."""
    with (
        log.open("wb") as output,
        subprocess.Popen([str(word) for word in command], stdout=output, stderr=output, env=env) as process,
    ):
        try:
            deadline = time.monotonic() + patience
            while not _answers(ready_url):
                starting = process.poll() is None and time.monotonic() < deadline
                assert starting, f"{command[0]} did not start:\n{log.read_text()[-4000:]}"
                time.sleep(0.1)
            yield process
        finally:
            process.kill()


def _answers(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


async def eventually(attempt, patience=30):
    """Repeat a function, async or not, until its assertions hold, and return its result."""
    deadline = time.monotonic() + patience
    while True:
        try:
            result = attempt()
            return await result if inspect.isawaitable(result) else result
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        await asyncio.sleep(0.2)
