import os
from contextlib import AsyncExitStack

import aiohttp
import pytest
import uvloop
from hypothesis import settings

from sidecar.demo.provider.server import FakeProvider
from tests.harness import RunningSidecar

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")

# The vendors' libraries read the real environment. None may look for a metadata server, or use a proxy.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    NO_GCE_CHECK="true",
    AZURE_TOKEN_CREDENTIALS="EnvironmentCredential",
    no_proxy="127.0.0.1,localhost",
)


def pytest_asyncio_loop_factories(config, item):
    return {"uvloop": uvloop.new_event_loop}


@pytest.fixture
async def provider():
    async with FakeProvider() as provider:
        yield provider


@pytest.fixture
async def http():
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        yield session


@pytest.fixture
async def start(provider, http, tmp_path_factory):
    """Starts a sidecar in this process, with `provider` standing in for OpenAI, Anthropic and Google."""
    async with AsyncExitStack() as running:

        async def start(config=None, env=None, **options):
            home = tmp_path_factory.mktemp("home")
            sidecar = RunningSidecar(home, provider.url, http, config or {}, env or {}, options)
            return await running.enter_async_context(sidecar)

        yield start
