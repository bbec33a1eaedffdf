"""A real sidecar in the test's own process, with short ways to call it and to look at it."""

import asyncio
import json
from contextlib import asynccontextmanager
from dataclasses import dataclass

from prometheus_client.parser import text_string_to_metric_families

from sidecar.app import Options, Sidecar

KEYS = {
    "OPENAI_API_KEY": "sidecars-openai-key",
    "ANTHROPIC_API_KEY": "sidecars-anthropic-key",
    "GEMINI_API_KEY": "sidecars-google-key",
}
CHAT = "/openai/v1/chat/completions"
MESSAGES = "/anthropic/v1/messages"


def prompt(text="hi", model="gpt-5", **fields):
    return {"model": model, "messages": [{"role": "user", "content": text}], **fields}


@dataclass
class Response:
    status: int
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def refusal(self):
        return self.status, self.headers.get("x-sidecar-error")


class RunningSidecar(Sidecar):
    def __init__(self, home, provider_url, http, config, env, options):
        self.config_file = home / "config.yaml"
        self.provider_url = provider_url
        self.http = http
        self.write_config(config)
        environ = {"SIDECAR_HOME": str(home), **KEYS, **env}
        environ = {name: value for name, value in environ.items() if value is not None}
        super().__init__(Options(**{"port": 0, "ops_port": 0, **options}), environ)

    def write_config(self, config):
        url = self.provider_url
        defaults = {
            "endpoints": {"openai": f"{url}/v1", "anthropic": url, "google": f"{url}/v1beta"},
            "retry": {"base_delay": 0.001, "max_delay": 0.005},
        }
        merged = {**config, **{name: {**values, **config.get(name, {})} for name, values in defaults.items()}}
        self.config_file.write_text(json.dumps(merged))

    async def reconfigure(self, config):
        self.write_config(config)
        await self.reload()

    async def request(self, method, path, **options):
        async with self.http.request(method, self.url + path, allow_redirects=False, **options) as response:
            return Response(response.status, response.headers, await response.read())

    async def get(self, path, **options):
        return await self.request("GET", path, **options)

    async def post(self, path=CHAT, body=None, **options):
        if "data" not in options:
            options["json"] = prompt() if body is None else body
        return await self.request("POST", path, **options)

    def spawn(self, *args, **options):
        return asyncio.create_task(self.post(*args, **options))

    async def records(self, count):
        """Oldest first, once there are that many."""
        await self.until(lambda: len(self.telemetry.calls.newest(count)) == count)
        return (await self.get("/calls")).json["data"][::-1]

    async def record(self):
        (record,) = await self.records(1)
        return record

    @property
    def status(self):
        return self.telemetry.status()

    async def until_queued(self, count):
        await self.until(lambda: sum(self.status.queued.values()) == count)

    async def until(self, condition):
        async with asyncio.timeout(10):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(0.002)

    async def metric(self, name, **labels):
        async with self.http.get(f"{self.ops_url}/metrics") as response:
            families = text_string_to_metric_families(await response.text())
        samples = (sample for family in families for sample in family.samples)
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())

    @asynccontextmanager
    async def events(self):
        """Gives a list that fills with what /events says."""
        seen = []

        async def collect(response):
            async for line in response.content:
                if line.startswith(b"data:"):
                    seen.append(json.loads(line[5:]))

        async with self.http.get(f"{self.url}/events") as response:
            collector = asyncio.create_task(collect(response))
            try:
                yield seen
            finally:
                collector.cancel()
