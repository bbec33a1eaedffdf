"""What every trial has: a real `sidecar serve`, a client, calls in each API, and findings."""

import asyncio
import re
from contextlib import asynccontextmanager
from typing import NamedTuple

import aiohttp
import msgspec

from sidecar.core.api import Api
from sidecar.demo.provider.script import GREETING
from tests.bench.answers import FACES, is_whole, model_of, path_of
from tests.bench.proxies import Sidecar

SHORT_WAITS = {"retry": {"base_delay": 0.005, "max_delay": 0.05}, "circuit": {"open_for": 0.1}}
JSON_BODY = {"content-type": "application/json"}
CLIENT_APIS = [api for api in Api if api is not Api.BEDROCK]  # those that can be translated
_ANSWER_ID = re.compile(rb"fake\d{8}")
_ERROR = re.compile(rb'"error": ?[{"]|event: error|:exception-type')


class Finding(NamedTuple):
    claim: str
    measured: str
    holds: bool | None  # None: the run was too short to tell


def equal(claim, measured, expected):
    return Finding(claim, f"{measured:,.0f} of {expected:,.0f}", measured == expected)


def none_of(claim, faults):
    examples = "; ".join(str(fault)[:200] for fault in list(faults)[:3])
    return Finding(claim, f"{len(faults):,}: {examples}" if faults else "none", not faults)


def no_tracebacks(sidecar):
    last_lines = re.findall(r"Traceback .*\n(?:.*\n)*?((?: {2}.*\n){1,3}\w.*)", sidecar.output)
    return none_of("No traceback", dict.fromkeys(" ".join(lines.split())[-200:] for lines in last_lines))


@asynccontextmanager
async def serving(provider, **options):
    async with Sidecar(provider.url, **options).running() as sidecar:
        connector, timeout = aiohttp.TCPConnector(limit=0), aiohttp.ClientTimeout(120)
        async with aiohttp.ClientSession(
            sidecar.url, connector=connector, timeout=timeout, headers=JSON_BODY
        ) as http:
            yield sidecar, http


def direct(api, body, model=None, provider=None):
    """The path and body of a streamed call that passes through."""
    path, data = by_name(api, body, model or model_of(api))
    return f"/{provider or FACES[api].provider}{path}", data


def by_name(api, body, model):
    if api not in (Api.GEMINI, Api.BEDROCK):
        body = {"stream": True, **body, "model": model}
    return path_of(api, model), msgspec.json.encode(body)


def is_one_whole_answer(api, body, text=GREETING):
    """Nothing of a failed attempt is in it: no second beginning, no error."""
    return is_whole(api, body, text) and len(set(_ANSWER_ID.findall(body))) <= 1 and not _ERROR.search(body)


async def in_parallel(workers, jobs, do):
    jobs = iter(jobs)

    async def work():
        for job in jobs:
            await do(job)

    async with asyncio.TaskGroup() as group:
        for _ in range(workers):
            group.create_task(work())
