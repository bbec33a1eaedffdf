import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from sidecar.cli.views.ledger import MAX_INCIDENTS, OTHER, Ledger
from tests.telemetry.samples import BREAK, record

NAMES = st.integers(0, 30).map(str)


@given(st.lists(st.tuples(NAMES, NAMES, NAMES, st.integers(0, 100)), max_size=60), st.integers(1, 10))
def test_each_breakdown_adds_up_to_the_total_however_much_was_folded(calls, limit):
    ledger = Ledger(max_rows=8)
    for agent, model, session, cost in calls:
        ledger.add(record(agent=agent, model=model, session=session, cost_usd=cost))

    for rows in (ledger.by_agent(limit), ledger.by_model(limit), ledger.by_session(limit)):
        assert len(rows) <= limit + 1
        assert sum(row.calls for _, row in rows) == len(calls) == ledger.total().calls
        assert sum(row.cost_usd for _, row in rows) == sum(call[3] for call in calls)


def test_a_dear_session_stays_exact_among_ever_new_ones():
    ledger = Ledger(max_rows=100)
    for number in range(5000):
        ledger.add(record(session=f"brief-{number}", cost_usd=0.01))
        if number % 1000 == 500:
            ledger.add(record(session="dear", cost_usd=1))

    rows = ledger.by_session(1000)

    assert len(rows) <= 101
    assert (rows[0][0], rows[0][1].cost_usd) == ("dear", 5)
    assert rows[-1][0] == OTHER


def test_ever_new_places_keep_the_dearest_incident_and_the_whole_total():
    ledger = Ledger()
    ledger.add(record(cache_break=replace(BREAK, cost_usd=9)))
    for index in range(3 * MAX_INCIDENTS):
        ledger.add(record(cache_break=replace(BREAK, where=f"messages[{index}]")))

    incidents = ledger.incidents(10 * MAX_INCIDENTS)

    assert len(incidents) <= MAX_INCIDENTS
    assert incidents[0].cost_usd == 9
    assert ledger.by_cause()[0][1].cost_usd == pytest.approx(9 + 3 * MAX_INCIDENTS * BREAK.cost_usd)
