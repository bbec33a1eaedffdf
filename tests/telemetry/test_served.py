"""Every sink at once, behind a real sidecar."""

import asyncio

import pytest

from sidecar.demo.provider.script import Error, Problem
from sidecar.telemetry.log import read_records
from tests.harness import CHAT, KEYS, prompt


@pytest.fixture
async def sidecar(start, collector, tmp_path):
    return await start(env=collector.environ, log=str(tmp_path / "calls.jsonl"))


async def flushed_log(sidecar, tmp_path):
    await asyncio.to_thread(sidecar.telemetry.close)
    with (tmp_path / "calls.jsonl").open("rb") as log:
        return list(read_records(log))


async def test_the_log_the_metrics_and_the_spans_tell_of_the_same_call(
    sidecar, provider, collector, tmp_path
):
    provider.script(Error(Problem.OVERLOADED))
    await sidecar.post()
    await sidecar.record()

    [record] = await flushed_log(sidecar, tmp_path)
    assert await sidecar.metric("sidecar_cost_usd_total") == record.cost_usd > 0
    assert await sidecar.metric("sidecar_attempts_total") == len(record.attempts) == 2
    call, *children = collector.spans
    assert call.trace_id.hex() == record.trace_id
    assert [child.name for child in children].count("attempt") == 2
    for child in children:
        assert call.start_time_unix_nano <= child.start_time_unix_nano <= child.end_time_unix_nano
        assert child.end_time_unix_nano <= call.end_time_unix_nano


async def test_no_key_reaches_the_collector_or_the_log(sidecar, provider, collector, tmp_path):
    keys = [KEYS["OPENAI_API_KEY"], "the-clients-key"]
    provider.script(*(Error(Problem.BAD_KEY, message=f"Incorrect key: {key}") for key in keys))
    await sidecar.post()
    await sidecar.post("/google/v1beta/models/gemini-2.5-pro:generateContent?key=the-clients-key", {})
    await sidecar.records(2)

    written = f"{await flushed_log(sidecar, tmp_path)} {collector.spans}"
    assert written.count("error.type") == 4
    assert not [key for key in keys if key in written]


async def test_names_that_are_huge_or_not_utf8_lose_no_record(sidecar, collector, tmp_path):
    await sidecar.post(body=prompt(model="m" * 100_000))
    reader, writer = await asyncio.open_connection(*sidecar.url.removeprefix("http://").split(":"))
    body = b'{"model": "gpt-5", "messages": []}'
    writer.write(
        b"POST %b HTTP/1.1\r\nhost: localhost\r\ncontent-length: %d\r\nconnection: close\r\n"
        b"x-sidecar-agent: caf\xe9\r\nx-sidecar-session: caf\xe9\r\ntracestate: a=\xe9\r\n\r\n%b"
        % (CHAT.encode(), len(body), body)
    )
    await reader.read()
    writer.close()
    await sidecar.records(2)

    assert len(await flushed_log(sidecar, tmp_path)) == 2
    assert (tmp_path / "calls.jsonl").stat().st_size < 10_000
    assert len(collector.spans) == 6
    assert await sidecar.metric("sidecar_calls_total") == 2
