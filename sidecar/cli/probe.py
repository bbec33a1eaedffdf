"""`sidecar check --probe`: one small request to each channel."""

import asyncio
import os
import time
from contextlib import suppress
from dataclasses import replace

import httpx
import msgspec
from multidict import CIMultiDict

from sidecar.catalog.keyring import Keyring
from sidecar.catalog.snapshot import Snapshot
from sidecar.catalog.target import NO_OVERRIDES, Channel, Target
from sidecar.cli.listings import say
from sidecar.core.api import Api
from sidecar.core.refusal import Reason, Refusal
from sidecar.pipeline.cloud import CloudIdentity
from sidecar.pipeline.transport import tls_context
from sidecar.wire.dialects import DIALECTS
from sidecar.wire.endpoints import endpoint_for
from sidecar.wire.failures import classify
from sidecar.wire.outbound import Outbound
from sidecar.wire.parsing import read_request
from sidecar.wire.prepare import prepare

AT_ONCE = 8
MAX_WAIT = 30
MAX_ANSWER = 2**20
MAX_TOKENS = 16  # the least that every API accepts


def probe_channels(snapshot: Snapshot, keyring: Keyring) -> bool:
    """Return whether all of them answered well."""
    targets = _one_per_channel(snapshot, keyring)
    say("")
    say("Probes:" if targets else "There is no channel to probe.")
    return all(asyncio.run(_probe_all(targets, keyring)))


def _one_per_channel(snapshot: Snapshot, keyring: Keyring) -> list[Target]:
    """A provider that no configured model uses is only asked for its list of models, which is free."""
    targets: dict[Channel, Target] = {}
    for config_id in snapshot.config.models:
        with suppress(Refusal):
            for target in snapshot.by_name(config_id, None, keyring):
                targets.setdefault(target.channel, target)
    in_use = {channel.provider for channel in targets}
    for name in dict.fromkeys((*snapshot.usable_providers(keyring), *snapshot.config.providers)):
        if name not in in_use and not (target := snapshot.direct(name, None, None)[0]).channel.cloud:
            targets[target.channel] = target
    return list(targets.values())


async def _probe_all(targets: list[Target], keyring: Keyring) -> list[bool]:
    turns, identity = asyncio.Semaphore(AT_ONCE), CloudIdentity(os.environ)

    async def report(target: Target) -> bool:
        async with turns:
            started = time.monotonic()
            problem = await _problem(client, target, keyring, identity)
        name = "/".join(filter(None, (target.channel.provider, target.model)))
        verdict = f"FAILED: {problem}" if problem else f"ok in {(time.monotonic() - started) * 1000:.0f} ms"
        say(f"  {name} at {target.channel.base_url}: {verdict}")
        return problem is None

    async with httpx.AsyncClient(verify=tls_context(os.environ)) as client:
        return await asyncio.gather(*map(report, targets))


async def _problem(
    client: httpx.AsyncClient, target: Target, keyring: Keyring, identity: CloudIdentity
) -> str | None:
    """The provider's own words are never shown: they can quote the key."""
    wait = min(MAX_WAIT, target.timeouts.first_output)
    try:
        async with asyncio.timeout(wait):
            request = await _request(client, target, keyring, identity)
            response = await client.send(request, stream=True)
            body = await _beginning(response)
    except Refusal as refusal:
        return refusal.message
    except (TimeoutError, httpx.TimeoutException):
        return "no answer in time"
    except httpx.ConnectError as error:
        return f"cannot connect ({error})"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return f"the exchange broke ({type(error).__name__})"
    if response.is_success:
        is_page = "html" in response.headers.get("content-type", "")
        return "answered with a web page; is the base URL right?" if is_page else None
    failure = classify(target.api, response.status_code, CIMultiDict(response.headers.items()), body)
    return f"HTTP {response.status_code}, {failure.kind.replace('_', ' ')}"


async def _request(
    client: httpx.AsyncClient, target: Target, keyring: Keyring, identity: CloudIdentity
) -> httpx.Request:
    channel, outbound = target.channel, _outbound(target)
    method = "POST" if outbound.body else "GET"
    headers = CIMultiDict({"content-type": "application/json"})
    for given in (
        DIALECTS[target.api].headers(target),
        outbound.headers,
        channel.default_headers,
        channel.headers,
    ):
        headers.update(given)
    if key := keyring.key_for(channel):
        headers[channel.auth.value] = channel.auth.header_value(key)
    elif channel.cloud_identity:
        await identity.sign(channel, method, outbound.url, headers, outbound.body)
    elif channel.key_required:
        raise Refusal(Reason.NO_CREDENTIAL, "it has no key")
    timeout = httpx.Timeout(None, connect=target.timeouts.connect)
    return client.build_request(method, outbound.url, headers=headers, content=outbound.body, timeout=timeout)


def _outbound(target: Target) -> Outbound:
    if not target.model:
        return prepare(read_request(endpoint_for("GET", "/models", target.api), "", b""), target)
    messages = [{"role": "user", "content": "Say OK."}]
    body = msgspec.json.encode({"model": target.model, "max_tokens": MAX_TOKENS, "messages": messages})
    request = read_request(endpoint_for("POST", "/v1/messages", Api.ANTHROPIC), "", body)
    return prepare(request, replace(target, overrides=NO_OVERRIDES))


async def _beginning(response: httpx.Response) -> bytes:
    try:
        return await anext(response.aiter_bytes(MAX_ANSWER), b"")
    finally:
        await response.aclose()
