"""Real exchanges with providers, replayed through real sockets."""

import json
from random import Random

import pytest
from yarl import URL

from sidecar.core.api import METERED_OPERATIONS, Api
from sidecar.core.usage import Usage
from sidecar.demo.provider.script import Raw
from sidecar.wire.endpoints import endpoint_for
from sidecar.wire.values import decode_object
from tests.recordings import ERROR_THAT_SDKS_SKIP, ERRORS_IN_STREAMS, in_pieces, recordings

USAGE_OPTION = b',"stream_options":{"include_usage":true}'


async def test_every_recording_passes_unchanged_and_is_metered(start, provider, http):
    providers = {f"to-{api}": {"api": api, "base_url": provider.url} for api in Api}
    sidecar = await start(
        {
            "providers": providers,
            "retry": {"retries": 0},
            "circuit": {"enabled": False},
            "admission": {"pacing": False},
        }
    )
    random = Random(2)
    for recording in recordings():
        endpoint = endpoint_for(recording.method, recording.url.path, Api.OPENAI_RESPONSES)
        target = recording.url._replace(scheme="", netloc="").geturl()
        headers = dict(recording.headers)
        content_type = headers.pop("content-type", "application/json")
        provider.script(
            Raw(in_pieces(recording.answer, random), content_type, recording.status, headers=headers)
        )

        url = URL(f"{sidecar.url}/to-{endpoint.api}{target}", encoded=True)
        async with http.request(
            recording.method, url, data=recording.request or None, headers=recording.request_headers
        ) as response:
            answer = await response.read()

        asked_for_usage = check_request(recording, provider.requests[-1])
        assert response.status == recording.status, recording.id
        assert {name: response.headers[name] for name in recording.headers} == recording.headers, recording.id
        check_answer(recording, answer, asked_for_usage)
        if endpoint.operation in METERED_OPERATIONS:
            record = await sidecar.get(f"/calls/{response.headers['x-sidecar-call-id']}")
            check_record(recording, record.json)
    assert provider.received == len(recordings())


def check_request(recording, received):
    """Return whether the sidecar added the one thing that it may add."""
    assert (received.path, received.query) == (recording.url.path, recording.url.query), recording.id
    assert {name: received.headers[name] for name in recording.request_headers} == recording.request_headers
    fields = decode_object(recording.request)
    may_ask = (
        received.path.endswith("/completions") and fields.get("stream") and "stream_options" not in fields
    )
    assert (received.body.replace(USAGE_OPTION, b"") if may_ask else received.body) == recording.request, (
        recording.id
    )
    return received.body != recording.request


def check_answer(recording, answer, asked_for_usage):
    expected = recording.answer
    if asked_for_usage:
        events = expected.split(b"\n\n")
        expected = b"\n\n".join(event for event in events if not is_usage_only(event))
    if recording.id != ERROR_THAT_SDKS_SKIP:
        assert answer == expected, recording.id
        return
    assert answer.startswith(expected.removesuffix(b"data: [DONE]\n\n")), recording.id
    assert json.loads(answer.splitlines()[-2].removeprefix(b"data:"))["error"], recording.id


def is_usage_only(event):
    chunk = decode_object(event.removeprefix(b"data:"))
    return chunk.get("usage") and not chunk["choices"]


def check_record(recording, record):
    usage = record["usage"] and Usage(**record["usage"])
    assert usage == recording.usage, recording.id
    failed = recording.status != 200 or recording.id in ERRORS_IN_STREAMS
    assert (record["outcome"] != "ok") == failed, recording.id
    if recording.billed_usd is not None:
        assert record["cost_usd"] == pytest.approx(recording.billed_usd), recording.id
