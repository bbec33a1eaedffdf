"""The tap builds on aiohttp's internals. These fail if a new aiohttp changes them."""

import asyncio

import aiohttp
import pytest

from sidecar.demo.provider.script import Break, Raw
from sidecar.pipeline.tap import Tap, TappedConnector, used_connection


@pytest.fixture
async def fetch(provider):
    async with aiohttp.ClientSession(connector=TappedConnector()) as session:

        def fetch(step):
            provider.script(step)
            return session.get(provider.url)

        yield fetch


async def test_data_reaches_the_sink_from_the_callback_not_from_a_task(fetch):
    seen = []
    response = await fetch(Raw([b"a", b"b", b"c"], pace=0.05))
    tap = Tap(response, used_connection.get(), lambda chunk: seen.append((chunk, asyncio.current_task())))
    assert await tap.flow() is False
    assert b"".join(chunk for chunk, _ in seen) == b"abc"
    assert seen[-1][1] is None


async def test_reading_stops_while_interrupted_and_loses_nothing(fetch):
    chunks, received = [bytes([n]) * 100_000 for n in range(200)], []
    response = await fetch(Raw(chunks))
    tap = Tap(response, used_connection.get(), lambda chunk: received.append(chunk) is None)
    assert await tap.flow() is True
    await asyncio.sleep(0.1)
    assert response.content._size < 5_000_000
    while await tap.flow():
        pass
    assert b"".join(received) == b"".join(chunks)


async def test_what_came_before_a_reset_is_delivered(fetch):
    received = []
    response = await fetch(Raw([b"a", b"b"], pace=0.01, then=Break.RESET))
    await asyncio.sleep(0.1)
    with pytest.raises(aiohttp.ClientError):
        await Tap(response, used_connection.get(), received.append).flow()
    assert received == [b"ab"]


async def test_a_sinks_error_is_raised_in_the_task(fetch):
    response = await fetch(Raw([b"", b"a"], pace=0.05))
    with pytest.raises(ZeroDivisionError):
        await Tap(response, used_connection.get(), lambda chunk: 1 / 0).flow()


async def test_a_connection_knows_that_it_is_reused(fetch):
    for _ in range(2):
        await (await fetch(Raw([b"a"]))).read()
    connection = used_connection.get()
    assert (connection.requests, connection.was_stale) == (2, False)


@pytest.mark.parametrize("status", [200, 500])
async def test_a_burst_behind_the_headers_is_read_whole_with_or_without_a_tap(fetch, status):
    chunks, received = [b"%04d" % n * 20 for n in range(500)], []
    response = await fetch(Raw(chunks, status=status))
    if status == 200:
        await Tap(response, used_connection.get(), received.append).flow()
    assert (b"".join(received) or await response.read()) == b"".join(chunks)
