import pytest

from sidecar.core.api import Api
from sidecar.core.record import BreakCause
from tests.cache.agents import EXPLICIT
from tests.cache.generator import generate


@pytest.mark.parametrize("count", [400, pytest.param(2000, marks=pytest.mark.programs)])
def test_injected_breaks_get_their_cause_and_place(count):
    tally = generate(seed=count, breaks=count)

    possible = {
        (api, cause) for api in Api for cause in BreakCause if api in EXPLICIT or cause != "breakpoints"
    }
    assert set(tally.injected) == possible
    assert len(tally.wrong) + len(tally.false_alarms) <= tally.injected.total() / 100, tally


@pytest.mark.parametrize("count", [600, pytest.param(10_000, marks=pytest.mark.programs)])
def test_healthy_turns_raise_no_alarm(count):
    assert generate(seed=count, healthy=count).false_alarms == []
