"""Short ways to make requests, targets and streams."""

import json
from base64 import b64encode

from sidecar.catalog.target import NO_OVERRIDES, Capabilities, Channel, Target
from sidecar.config.schema import Timeouts
from sidecar.core.api import Api
from sidecar.wire.endpoints import endpoint_for
from sidecar.wire.framing import eventstream
from sidecar.wire.parsing import read_request

CHAT, RESPONSES, ANTHROPIC, GEMINI, BEDROCK = Api


def encode(value):
    return value if isinstance(value, bytes) else json.dumps(value, ensure_ascii=False).encode()


def request_to(path, body=b"", *, method="POST", api=CHAT):
    path, _, query = path.partition("?")
    return read_request(endpoint_for(method, path, api), query, encode(body))


def target_at(
    api,
    base_url="https://host/v1",
    model="m",
    *,
    direct=False,
    overrides=NO_OVERRIDES,
    compat=None,
    **channel,
):
    return Target(
        channel=Channel(**{"provider": "corp", "base_url": base_url, **channel}),
        api=api,
        model=model,
        timeouts=Timeouts(),
        capabilities=Capabilities(compat=compat or {}),
        overrides=overrides,
        direct=direct,
    )


def data(value):
    return b"data: %b\n\n" % encode(value)


def named(kind, **fields):
    return b"event: %b\n" % kind.encode() + data({"type": kind, **fields})


def frame(kind, **fields):
    return eventstream.format_event(encode(fields), kind)


def invoke_chunk(**fields):
    compact = json.dumps(fields, separators=(",", ":")).encode()
    return frame("chunk", bytes=b64encode(compact).decode())


def read(reader, *chunks):
    return b"".join(map(reader.feed, chunks)) + reader.finish()


def bytewise(body):
    return [body[at : at + 1] for at in range(len(body))]
