import random

import pytest

from sidecar.core.api import Api
from tests.cache.world import World, an_agent


@pytest.fixture
def rng():
    return random.Random(7)


@pytest.fixture
def world():
    return World()


@pytest.fixture
def claude(rng):
    return an_agent(Api.ANTHROPIC, rng)


@pytest.fixture
def gpt(rng):
    return an_agent(Api.OPENAI_CHAT, rng)


@pytest.fixture(params=list(Api))
def agent(request, rng):
    return an_agent(request.param, rng)


@pytest.fixture(params=[None, "named"])
def session(request):
    return request.param
