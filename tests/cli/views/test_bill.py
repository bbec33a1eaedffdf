import pytest
from msgspec.structs import replace

from sidecar.cli.views.bill import bill
from sidecar.cli.views.figures import duration, tokens, usd
from sidecar.cli.views.ledger import Ledger
from sidecar.core.record import Billing, Excerpt
from sidecar.demo.provider.script import Error, Problem
from tests.cli.views.samples import assert_harmless, hostile_record, shown
from tests.telemetry.samples import BREAK, attempt, record


def bill_for(*records, width=200):
    ledger = Ledger()
    for each in records:
        ledger.add(each)
    return shown(bill(ledger), width)


def test_it_gives_the_total_and_each_model():
    output = bill_for(record(), record(), record(provider="openai", model="gpt", cost_usd=2))

    assert "$2.50 for 3 calls · 62% of input cached" in output
    assert [line.split()[:2] for line in output.splitlines() if "/" in line] == [
        ["openai/gpt", "1"],
        ["anthropic/claude", "2"],
    ]
    assert "No cache breaks." in output


def test_it_names_the_retries_that_saved_the_run():
    overloaded = attempt(result="overloaded", status=529)
    output = bill_for(
        record(attempts=[overloaded, overloaded, attempt()]),
        record(attempts=[attempt(result="rate_limited"), attempt(model="backup")], fallback=True),
    )

    assert "Retries saved 2 calls from 3 failed attempts (2 overloaded, 1 rate limited)." in output
    assert "A fallback answered 1 call." in output


async def test_it_counts_the_calls_that_went_straight_to_a_fallback(start, provider):
    main = {"provider": "openai", "model": "gpt-5", "fallbacks": ["openai/gpt-5-mini"]}
    sidecar = await start({"models": {"main": main}})
    await sidecar.post()
    provider.script(Error(Problem.QUOTA))
    for _ in range(2):
        await sidecar.post(headers={"x-sidecar-session": "one"})

    assert [len(each["attempts"]) for each in await sidecar.records(3)] == [1, 2, 1]
    assert "A fallback answered 2 calls." in bill_for(*sidecar.telemetry.calls.newest(3))


def test_each_break_shows_its_text_and_cost():
    later = replace(BREAK, cost_usd=0.5, excerpt=Excerpt("private 10:02", "private 10:07"))
    output = bill_for(record(cache_break=BREAK), record(cache_break=later, cost_usd=1))

    assert "2 cache breaks cost $0.62, 50% of the total." in output
    assert "system at system[1] in coder: 2 times, 8k tokens, $0.62" in output
    for expected in ("- private 10:01", "+ private 10:07", "2. 4k tokens, $0.50", BREAK.fix):
        assert expected in output


def test_unpriced_and_subscription_calls_are_kept_apart_from_spend():
    assert "An unknown cost for 1 call" in bill_for(record(cost_usd=None))
    assert "≥$0.25 for 2 calls · 1 without a price" in bill_for(record(), record(cost_usd=None))
    assert "$0.00 for 1 call · $0.25 covered by a plan" in bill_for(record(billing=Billing.SUBSCRIPTION))


def test_a_long_name_gives_way_to_the_figures():
    output = bill_for(record(model="m" * 250, cost_usd=1234.5), width=80)

    assert ["1", "162", "62%", "30", "$1,234.50", "0", "-"] in [
        line.split()[1:] for line in output.splitlines()
    ]


def test_hostile_names_stay_text():
    assert_harmless(bill_for(hostile_record(), record()))


@pytest.mark.parametrize(
    ("shown_as", "expected"),
    [
        (usd(0.0042), "$0.0042"), (usd(0.000004), "<$0.0001"), (usd(0), "$0.00"), (tokens(999), "999"),
        (tokens(999_600), "1M"), (tokens(47_940), "47.9k"), (tokens(2e12), "2,000.0B"),
        (duration(0.9999), "1.0 s"), (duration(600), "10 min"),
    ],
)  # fmt: skip
def test_figures_round_without_misleading(shown_as, expected):
    assert shown_as == expected
