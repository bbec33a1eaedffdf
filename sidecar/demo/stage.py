"""A real sidecar whose providers are all the fake one. Nothing of the user's set-up reaches it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from tempfile import TemporaryDirectory
from typing import NamedTuple

import aiohttp

from sidecar.app import Options, Sidecar
from sidecar.catalog.snapshot import build_snapshot
from sidecar.config.loading import validate_config
from sidecar.demo.provider.caching import ProviderCaches
from sidecar.demo.provider.server import FakeProvider
from sidecar.demo.story import settings

KEYS = dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"), "demo-key-of-no-value")


class Stage(NamedTuple):
    sidecar: Sidecar
    provider: FakeProvider
    http: aiohttp.ClientSession  # for paths on the sidecar's data port


@asynccontextmanager
async def set_stage(options: Options, token: str | None) -> AsyncIterator[Stage]:
    with TemporaryDirectory() as home:
        environ = {"SIDECAR_HOME": home, **KEYS} | ({"SIDECAR_TOKEN": token} if token else {})
        async with FakeProvider(usage_for=ProviderCaches().usage_for, keep=0) as provider:
            config = validate_config(settings(provider.url))
            async with (
                Sidecar(options, environ, lambda: build_snapshot(config, environ)) as sidecar,
                aiohttp.ClientSession(
                    sidecar.url, headers={"x-sidecar-token": token} if token else {}
                ) as http,
            ):
                yield Stage(sidecar, provider, http)
