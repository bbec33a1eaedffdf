"""Where each API is called, what the provider answers there, and how to tell that it arrived whole."""

import random
import re
from typing import NamedTuple

import msgspec

from sidecar.core.api import Api
from sidecar.demo.provider.answer import Answer
from sidecar.demo.provider.playback import DIALECTS
from sidecar.demo.provider.received import Received
from sidecar.demo.provider.script import Reply
from tests.cache.agents import MODELS
from tests.cache.world import prose


class Face(NamedTuple):
    provider: str
    path: str  # of a streamed call
    text_field: bytes
    ending: bytes


FACES = {
    Api.OPENAI_CHAT: Face("openai", "/v1/chat/completions", b"content", b'"stop"'),
    Api.OPENAI_RESPONSES: Face("openai", "/v1/responses", b"delta", b"response.completed"),
    Api.ANTHROPIC: Face("anthropic", "/v1/messages", b"text", b'"end_turn"'),
    Api.GEMINI: Face("google", "/v1beta/models/{model}:streamGenerateContent?alt=sse", b"text", b'"STOP"'),
    Api.BEDROCK: Face("amazon-bedrock", "/model/{model}/converse-stream", b"text", b'"end_turn"'),
}


def model_of(api):
    return MODELS[api][0]


def path_of(api, model=None):
    return FACES[api].path.format(model=model or model_of(api))


def is_whole(api, body, text):
    """The answer says that text, no more and no less, and ends as its API ends a good one."""
    face = FACES[api]
    pieces = re.findall(rb'"%b": ?"([^"]*)"' % face.text_field, body)
    return b"".join(pieces) == text.encode() and face.ending in body


class Canned:
    """One answer, worded by the fake provider and framed for HTTP beforehand, as a list of writes."""

    def __init__(self, api, usage, events=None, pace=0):
        self.text = prose(random.Random(0), events or 40)
        self.usage = usage
        self.pace = pace
        dialect = DIALECTS[api]
        body = b'{"model":"%b","stream_options":{"include_usage":true}}' % model_of(api).encode()
        request = Received(number=1, at=0, method="POST", path="", query="", headers={}, body=body)
        answer = Answer(request, Reply(self.text, events=events or 1), dialect.reportable(usage))
        if events is None:
            whole = msgspec.json.encode(dialect.whole(answer))
            self.writes = [_head("application/json", f"content-length: {len(whole)}") + whole]
        else:
            sent = [event.data for part in dialect.stream(answer) for event in part]
            chunks = [b"%x\r\n%b\r\n" % (len(data), data) for data in [*sent, b""]]
            self.writes = [_head(dialect.stream_type, "transfer-encoding: chunked"), *chunks]


def _head(content_type, framing):
    lines = ["HTTP/1.1 200 OK", f"content-type: {content_type}", framing, "x-request-id: req_0001"]
    for unit, limit in (("requests", 10**6), ("tokens", 10**10)):
        bucket = {"limit": limit, "remaining": limit - 1, "reset": "6ms"}
        lines += [f"x-ratelimit-{name}-{unit}: {value}" for name, value in bucket.items()]
    return "\r\n".join([*lines, "", ""]).encode()
