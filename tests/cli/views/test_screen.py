import pytest

from sidecar.cli.views.activity import MAX_RUNNING, Activity
from sidecar.cli.views.screen import Frame, draw
from sidecar.core.caller import Priority
from sidecar.core.events import Admitted, FellBack, Finished, Queued, Retrying
from sidecar.core.status import Spend, Status
from tests.cli.views.samples import HOSTILE, assert_harmless, hostile_record, shown
from tests.telemetry.samples import BREAK, domain, record

CALL = ("call-1", "anthropic", "claude")
SPEND = Spend(calls=3, cost_usd=1.5, prompt_tokens=100, cache_read_tokens=80)


def frame(*, running=(), finished=(), domains=(), queued=None, version="1"):
    status = Status(
        draining=False, in_flight=2, held_bytes=0, queued=queued or {}, domains=list(domains),
        version=version, uptime=5, spend=SPEND,
    )  # fmt: skip
    return Frame("http://127.0.0.1:1", status, list(running), list(finished), now=10)


def test_a_call_follows_its_events_until_it_finishes():
    activity, seen = Activity(), []
    events = [
        Queued(*CALL, "coder", Priority.BACKGROUND),
        Admitted(*CALL, "coder", Priority.BACKGROUND, 1, 5),
        Retrying(*CALL, 1, "overloaded", 500),
        FellBack(*CALL, "openai", "gpt", "overloaded"),
        Finished(*CALL, record()),
    ]
    for now, event in enumerate(events):
        activity.apply(event, now)
        seen += [(call.agent, call.since, call.state, call.note) for call in activity.oldest_first()]

    assert seen == [
        ("coder", 0, "queued", "background"),
        ("coder", 0, "running", ""),
        ("coder", 0, "retrying", "attempt 1: overloaded"),
        ("coder", 0, "retrying", "falls back to openai/gpt"),
    ]


def queued_calls(count, agent="coder"):
    activity = Activity()
    for number in range(count):
        activity.apply(Queued(str(number), "anthropic", agent, agent, Priority.FOREGROUND), now=1)
    return activity.oldest_first()


def test_calls_that_never_finish_are_bounded():
    assert len(queued_calls(2 * MAX_RUNNING)) == MAX_RUNNING


@pytest.mark.parametrize(("width", "height"), [(80, 24), (120, 40), (60, 20)])
def test_a_busy_sidecar_fits_the_screen_with_the_worst_circuit_in_sight(width, height):
    domains = [*(domain(model=f"m{number}") for number in range(20)), domain(model="down", circuit="open")]
    busy = frame(running=queued_calls(100), finished=[record()] * 100, domains=domains)

    lines = shown(draw(busy, width, height), width).splitlines()

    assert len(lines) == height
    assert any("anthropic/down" in line and "open" in line for line in lines)
    assert {"queued", "ok"} <= {line.split()[0] for line in lines if line.strip()}


def test_it_shows_spend_cache_queues_and_breaks():
    output = shown(
        draw(frame(finished=[record(cache_break=BREAK)], queued={Priority.BACKGROUND: 4}), 120, 30)
    )

    for expected in ("$1.50 for 3 calls", "80% of input cached", "4 background", "◆ system at system[1]"):
        assert expected in output


def test_hostile_names_stay_text():
    hostile = frame(
        running=queued_calls(1, HOSTILE),
        finished=[hostile_record()],
        domains=[domain(model=HOSTILE)],
        version=HOSTILE,
    )

    assert_harmless(shown(draw(hostile, 200, 30)))
