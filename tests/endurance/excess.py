"""Input that is too large, too compressed or too deep gets a quick answer from a sidecar short of memory."""

import asyncio
import io
import zlib
from time import perf_counter

import aiohttp
import brotli
import psutil
from backports import zstd

from sidecar.demo.provider.server import FakeProvider
from tests.bench import machine
from tests.bench.machine import MEGABYTE
from tests.bench.tables import seconds, size
from tests.endurance.stage import Finding, serving
from tests.harness import CHAT

SPARE_MEMORY = 512 * MEGABYTE  # twice `limits.max_held_mb`
TRANSLATED = "/v1/chat/completions"
SPACES = b" " * MEGABYTE


def _bomb(compress, finish):
    """A gigabyte of white space."""
    return b"".join(compress(SPACES) for _ in range(1024)) + finish()


def _bombs():
    gzip, br, zst = zlib.compressobj(1, wbits=31), brotli.Compressor(quality=1), zstd.ZstdCompressor()
    return {
        "gzip": _bomb(gzip.compress, gzip.flush),
        "br": _bomb(br.process, br.finish),
        "zstd": _bomb(zst.compress, zst.flush),
    }


def _chat(messages=b'[{"role":"user","content":"hi"}]', more=b""):
    return b'{"model":"to-anthropic","messages":%b%b}' % (messages, more)


def _deep_schema(depth):
    schema = b'{"type":"object","properties":{"a":' * depth + b"{}" + b"}}" * depth
    return _chat(more=b',"tools":[{"type":"function","function":{"name":"f","parameters":%b}}]' % schema)


async def _gigabyte():
    for _ in range(1024):
        yield SPACES


def _inputs():
    """A title, the statuses that are right, how many are sent at once, and what is sent."""
    yield "A gigabyte, declared", {413}, 1, (CHAT, _gigabyte, {"content-length": str(2**30)})
    yield "A gigabyte, in chunks", {413}, 1, (CHAT, _gigabyte, {})
    for encoding, bomb in _bombs().items():
        yield f"A gigabyte as {encoding}", {413}, 1, (CHAT, bomb, {"content-encoding": encoding})
    yield f"16 of those at once, as {encoding}", {413, 429}, 16, (CHAT, bomb, {"content-encoding": encoding})
    yield "A header of 1 MB", {400, 431}, 1, (CHAT, _chat(), {"x-long": "x" * MEGABYTE})
    shapes = {
        "Arrays a million deep": _chat(b"[" * 10**6 + b"]" * 10**6),
        "A schema 400 deep": _deep_schema(400),
        "A schema 100,000 deep": _deep_schema(100_000),
        "Ten million empty messages": _chat(b"[" + b"{}," * 10**7 + b"{}]"),
        "Two million fields": _chat(more=b"".join(b',"%x":0' % number for number in range(2 * 10**6))),
    }
    for title, body in shapes.items():
        yield f"{title}, passed through", {200, 400, 413}, 1, (CHAT, body, {})
        yield f"{title}, translated", {200, 400, 413}, 1, (TRANSLATED, body, {})


async def excess():
    async with FakeProvider() as provider:
        return [await _try(provider, *attempt) for attempt in _inputs()]


async def _try(provider, title, right, copies, request):
    async with serving(provider) as (sidecar, http):
        await _status(http, TRANSLATED, _chat(), {})
        process = psutil.Process(sidecar.process.pid)
        process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + SPARE_MEMORY,) * 2)
        started = perf_counter()
        statuses = set(await asyncio.gather(*(_status(http, *request) for _ in range(copies))))
        took = seconds(perf_counter() - started).text
        if await _status(http, CHAT, _chat(), {}) != 200:
            return Finding(title, f"it stopped answering: {sidecar.output[-200:]!r}", False)
        peak = size(machine.peak_bytes(process.pid)).text
        measured = f"{' or '.join(sorted(map(str, statuses)))} in {took}, at a peak of {peak}"
        return Finding(title, measured, statuses <= right and "Traceback" not in sidecar.output)


async def _status(http, path, body, headers):
    try:
        async with http.post(
            path, data=body() if callable(body) else io.BytesIO(body), headers=headers
        ) as response:
            return response.status
    except aiohttp.ClientError as error:
        return type(error).__name__
