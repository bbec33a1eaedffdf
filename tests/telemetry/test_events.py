import asyncio
import json
from contextlib import ExitStack

import pytest

from sidecar.core.events import Retrying
from sidecar.core.refusal import Refusal
from sidecar.telemetry.events import MAX_BACKLOG_BYTES, MAX_SUBSCRIBERS
from tests.telemetry.samples import BREAK, record
from tests.telemetry.scraping import Scrape


def retrying(reason="overloaded"):
    return Retrying("call-1", "anthropic", "claude", 1, reason, 500)


def decoded(frames):
    assert frames.endswith(b"\n\n")
    return [json.loads(frame.removeprefix(b"data: ")) for frame in frames.split(b"\n\n")[:-1]]


async def test_a_subscriber_gets_each_event_in_order_and_then_the_end(telemetry):
    telemetry.event(retrying("before anyone listened"))
    with telemetry.events.subscribe() as frames:
        telemetry.event(retrying("two\n\nlines"))
        telemetry.settled(record(cache_break=BREAK), None, None)
        telemetry.events.close()
        events = decoded(b"".join([chunk async for chunk in frames]))

    assert [event["type"] for event in events] == ["retrying", "cache_break", "finished"]
    assert {event["call_id"] for event in events} == {"call-1"}
    assert events[0]["reason"] == "two\n\nlines"
    assert events[1]["cache_break"]["where"] == "system[1]"
    assert events[2]["record"]["cost_usd"] == 0.25


async def test_a_waiting_subscriber_is_woken(telemetry):
    with telemetry.events.subscribe() as frames:
        waiting = asyncio.ensure_future(anext(frames))
        await asyncio.sleep(0)
        telemetry.event(retrying())
        assert decoded(await waiting)[0]["type"] == "retrying"


async def test_a_slow_subscriber_is_dropped_and_the_others_miss_nothing(telemetry):
    with telemetry.events.subscribe() as slow, telemetry.events.subscribe() as quick:
        for _ in range(10):
            telemetry.event(retrying("x" * (MAX_BACKLOG_BYTES // 4)))
            assert len(decoded(await anext(quick))) == 1
        assert [chunk async for chunk in slow] == []

    assert Scrape(telemetry).total("telemetry_dropped_total", sink="events") == 1


async def test_an_event_that_cannot_be_encoded_fails_no_call(telemetry):
    with telemetry.events.subscribe() as frames:
        telemetry.event(retrying("\udcff"))
        telemetry.event(retrying())
        assert [event["reason"] for event in decoded(await anext(frames))] == ["overloaded"]


def test_subscribers_are_bounded_and_leaving_frees_a_place(telemetry):
    with ExitStack() as stack:
        for _ in range(MAX_SUBSCRIBERS):
            stack.enter_context(telemetry.events.subscribe())
        with pytest.raises(Refusal, match="32 subscribers"):
            stack.enter_context(telemetry.events.subscribe())

    with telemetry.events.subscribe():
        assert len(telemetry.events.subscribers) == 1


def test_nobody_subscribes_after_the_end(telemetry):
    telemetry.events.close()
    with pytest.raises(Refusal, match="shutting down"), telemetry.events.subscribe():
        pass
