"""A proxy under measurement, as a process on its own core; and the sidecar as one."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from sidecar.core.api import Api
from tests.bench import machine
from tests.bench.answers import FACES, model_of, path_of
from tests.harness import KEYS
from tests.programs.process import free_port

PATIENCE = 120
HEADERS = {
    "authorization": "Bearer sidecar",
    "user-agent": "OpenAI/Python 2.0.0",
    "accept": "application/json",
}


class Address(NamedTuple):
    path: str
    model: str
    headers: dict = HEADERS


class Proxy:
    name: str
    started: float  # on `perf_counter`

    def __init__(self, provider_url):
        self.provider_url = provider_url

    def command(self):
        """Write what it needs into `self.folder`, and return how to start it."""
        raise NotImplementedError

    def address(self, case):
        """How to send it that case; None if it has no way."""
        raise NotImplementedError

    def environment(self):
        return {}

    async def check_metering(self, calls, usage):
        """Fail unless it has counted that many good calls since it started, with those tokens."""

    @asynccontextmanager
    async def running(self):
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
            self.port = free_port()
            command = machine.on_core(machine.PROXY_CORE, self.command())
            env = {"PATH": f"{os.environ['PATH']}:/usr/sbin", "HOME": str(self.folder), **self.environment()}
            output = stack.enter_context((self.folder / "output").open("wb"))
            self.started = perf_counter()
            self.process = stack.enter_context(
                subprocess.Popen(command, stdout=output, stderr=output, env=env, cwd=self.folder)  # noqa: ASYNC220
            )
            stack.callback(self.process.kill)
            await self._until_ready()
            yield self
            self.process.terminate()
            await asyncio.to_thread(self.process.wait, PATIENCE)

    async def _until_ready(self):
        while not self.is_listening():
            alive = self.process.poll() is None and perf_counter() < self.started + PATIENCE
            assert alive, f"{self.name} did not start:\n{self.output[-4000:]}"
            await asyncio.sleep(0.005)

    def is_listening(self):
        return machine.is_listening(self.port)

    def write(self, name, text):
        path = self.folder / name
        path.write_text(text)
        return path

    @property
    def output(self):
        return (self.folder / "output").read_text()

    @property
    def cpu(self):
        return machine.cpu_seconds(self.process.pid)

    @property
    def memory(self):
        return machine.resident_bytes(self.process.pid)

    async def cpu_when_idle(self):
        """Work that a proxy puts off until after its answer counts too."""
        for _ in range(50):
            before = self.cpu
            await asyncio.sleep(0.06)
            if self.cpu - before < 0.002:
                break
        return self.cpu


class Metrics:
    def __init__(self, text):
        self.samples = [
            sample for family in text_string_to_metric_families(text) for sample in family.samples
        ]

    def __call__(self, name, **labels):
        wanted = f"sidecar_{name}"
        return sum(s.value for s in self.samples if s.name == wanted and labels.items() <= s.labels.items())

    @property
    def tokens(self):
        return {kind: self("tokens_total", kind=kind) for kind in TOKEN_KINDS}


TOKEN_KINDS = ("input", "cache_read", "cache_write", "output")


def tokens_of(usage):
    return {kind: getattr(usage, kind) for kind in TOKEN_KINDS}


class Sidecar(Proxy):
    """`sidecar serve` with its default settings, but for those given."""

    name = "sidecar"
    version = version("llm-sidecar")

    def __init__(self, provider_url, config=None, env=None, options=(), python_options=()):
        super().__init__(provider_url)
        self._config = config or {}
        self._env = env or {}
        self._options = options
        self._python_options = python_options

    def command(self):
        self.configure(self._config)
        self.ops_port = free_port()
        serve = ["serve", "--port", self.port, "--ops-port", self.ops_port, *self._options]
        return [sys.executable, *self._python_options, "-m", "sidecar", *serve]

    def configure(self, config):
        url = self.provider_url
        endpoints = {
            "openai": f"{url}/v1",
            "anthropic": url,
            "google": f"{url}/v1beta",
            "amazon-bedrock": url,
        }
        providers = {"chat": {"api": Api.OPENAI_CHAT, "base_url": f"{url}/v1"}}
        models = {f"to-{api}": {"provider": FACES[api].provider, "model": model_of(api)} for api in Api}
        # A built-in provider would answer in the client's own API, if it has that.
        providers["responses"] = {"api": Api.OPENAI_RESPONSES, "base_url": f"{url}/v1"}
        for api, provider in ((Api.OPENAI_CHAT, "chat"), (Api.OPENAI_RESPONSES, "responses")):
            models[f"to-{api}"] |= {"provider": provider, "price": {"input": 1.25, "output": 10}}
        models |= config.get("models", {})
        providers |= config.get("providers", {})
        whole = {**config, "endpoints": endpoints, "providers": providers, "models": models}
        self.write("config.yaml", json.dumps(whole))

    def environment(self):
        bedrock = {"AWS_BEARER_TOKEN_BEDROCK": "sidecars-bedrock-key", "AWS_EC2_METADATA_DISABLED": "true"}
        return {"SIDECAR_HOME": str(self.folder), **KEYS, **bedrock, **self._env}

    def is_listening(self):
        return machine.is_listening(self.ops_port)

    def address(self, case):
        if case.translated_to or case.by_name:
            return Address(path_of(case.api, f"to-{case.target}"), f"to-{case.target}")
        return Address(f"/{FACES[case.api].provider}{path_of(case.api)}", model_of(case.api))

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    async def metrics(self):
        async with aiohttp.request("GET", f"http://127.0.0.1:{self.ops_port}/metrics") as response:
            return Metrics(await response.text())

    async def check_metering(self, calls, usage):
        metric = await self.metrics()
        assert metric("calls_total", outcome="ok") == calls
        assert metric.tokens == tokens_of(usage)
        failures = {s.labels["result"] for s in metric.samples if "result" in s.labels and s.value} - {"ok"}
        assert not failures, f"some attempts failed: {failures}"
        assert metric("cost_usd_total") > 0
        for trouble in ("unpriced_calls_total", "cache_breaks_total", "telemetry_dropped_total"):
            assert not metric(trouble), f"{trouble} is {metric(trouble)}"
