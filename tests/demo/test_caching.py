import pytest

from sidecar.core.api import Api
from sidecar.demo.provider.caching import ProviderCaches

MARK = {"cache_control": {"type": "ephemeral"}}


class Provider:
    def __init__(self):
        self.now = 0
        self.caches = ProviderCaches(lambda: self.now, write_delay=1)

    def claude(self, tokens=2000, mark=MARK, after=2, model="claude-sonnet-4-5", key="a"):
        self.now += after
        system = [{"type": "text", "text": "x" * (4 * tokens - 2)} | mark]
        usage = self.caches.usage_for(Api.ANTHROPIC, model, {"system": system}, {"x-api-key": key})
        return usage.cache_read, usage.cache_write

    def read(self, api, model, body):
        self.now += 2
        return self.caches.usage_for(api, model, body).cache_read


@pytest.fixture
def caches():
    return Provider()


def test_a_marked_prefix_is_written_and_then_read(caches):
    assert [caches.claude(), caches.claude()] == [(0, 2000), (2000, 0)]


@pytest.mark.parametrize("call", [{"mark": {}}, {"tokens": 1023}, {"model": "claude-haiku-4-5"}])
def test_an_unmarked_or_short_prefix_is_not_cached(caches, call):
    assert [caches.claude(**call), caches.claude(**call)] == [(0, 0), (0, 0)]


@pytest.mark.parametrize("call", [{"after": 0.5}, {"after": 301}, {"model": "claude-opus-4-1"}, {"key": "b"}])
def test_too_soon_too_late_or_elsewhere_is_a_miss(caches, call):
    caches.claude()

    assert caches.claude(**call) == (0, 2000)


def test_a_hit_renews_the_entry(caches):
    assert [caches.claude(after=200)[0] for _ in range(4)] == [0, 2000, 2000, 2000]


def test_openai_reads_the_common_prefix_in_steps_of_128_tokens(caches):
    def read(text, **fields):
        return caches.read(Api.OPENAI_RESPONSES, "gpt-5", {"input": text, **fields})

    assert [read("x" * 8000), read("x" * 6000 + "y" * 2000), read("x" * 4000 + "y" * 4000)] == [0, 1408, 0]
    assert read("x" * 8000, prompt_cache_key="other") == 0


@pytest.mark.parametrize(("model", "read"), [("gemini-2.5-pro", 2944), ("gemini-3-pro", 0)])
def test_geminis_minimum_depends_on_the_model(caches, model, read):
    body = {"contents": [{"parts": [{"text": "x" * 12_000}]}]}

    assert [caches.read(Api.GEMINI, model, body) for _ in range(2)] == [0, read]
