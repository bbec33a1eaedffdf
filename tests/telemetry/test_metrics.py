import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.openmetrics.parser import text_string_to_metric_families as parse_openmetrics

from sidecar.core.caller import Priority
from sidecar.core.events import Admitted, FellBack, Stalled
from sidecar.core.record import Billing, CacheReport, Outcome
from sidecar.core.refusal import Reason
from sidecar.core.usage import Usage
from sidecar.telemetry.hub import Telemetry
from tests.telemetry.samples import BREAK, USAGE, attempt, domain, load, record
from tests.telemetry.scraping import CURL, PROMETHEUS, Scrape, scraped

CLAUDE = {"provider": "anthropic", "model": "claude"}


def settle(telemetry, **changes):
    telemetry.settled(record(**changes), None, None)


def test_a_call_is_counted_under_exactly_these_labels(telemetry):
    settle(telemetry, cache_break=BREAK, cache=CacheReport(cacheable_tokens=4100))

    samples = [(s.name.removeprefix("sidecar_"), s.labels, s.value) for s in Scrape(telemetry).samples]
    coder = CLAUDE | {"agent": "coder"}
    for expected in [
        ("calls_total", coder | {"outcome": "ok"}, 1),
        ("tokens_total", coder | {"kind": "input"}, 12),
        ("tokens_total", coder | {"kind": "cache_read"}, 100),
        ("tokens_total", coder | {"kind": "cache_write"}, 50),
        ("tokens_total", coder | {"kind": "output"}, 30),
        ("cost_usd_total", coder | {"billing": "api"}, 0.25),
        ("cacheable_tokens_total", coder, 4100),
        ("cache_breaks_total", coder | {"cause": "system"}, 1),
        ("cache_break_cost_usd_total", coder | {"cause": "system"}, 0.125),
        ("call_duration_seconds_sum", CLAUDE, 1),
        ("call_duration_seconds_bucket", CLAUDE | {"le": "0.5"}, 0),
        ("call_duration_seconds_bucket", CLAUDE | {"le": "1.0"}, 1),
        ("call_duration_seconds_bucket", CLAUDE | {"le": "+Inf"}, 1),
        ("first_token_seconds_sum", CLAUDE, 0.3),
        ("unpriced_calls_total", CLAUDE, 0),
    ]:
        assert expected in samples


def test_each_attempt_is_billed_to_its_own_model(telemetry):
    lost = attempt(provider="openai", model="gpt", result="broken", usage=Usage(input=7), cost_usd=0.5)
    settle(telemetry, attempts=[lost, attempt()], usage=USAGE + lost.usage, cost_usd=0.75)

    scrape = Scrape(telemetry)
    assert scrape.total("cost_usd_total", model="gpt") == 0.5
    assert scrape.total("cost_usd_total") == telemetry.status().spend.cost_usd == 0.75
    assert scrape.total("tokens_total", model="gpt") == 7
    assert scrape.total("calls_total") == scrape.total("calls_total", model="claude") == 1


def test_an_unknown_price_is_unpriced_and_not_free(telemetry):
    settle(telemetry, cost_usd=None)
    settle(telemetry, cost_usd=None, usage=None, outcome=Outcome.ERROR)

    assert Scrape(telemetry).total("unpriced_calls_total") == 1
    assert Scrape(telemetry).total("cost_usd_total") is None


def test_a_subscription_is_kept_apart(telemetry):
    settle(telemetry, billing=Billing.SUBSCRIPTION)

    assert Scrape(telemetry).total("cost_usd_total", billing="subscription") == 0.25
    assert Scrape(telemetry).total("cost_usd_total", billing="api") is None


def test_a_repair_that_costs_money_lowers_no_counter(telemetry):
    for saved in (0.5, -0.125):
        settle(telemetry, cache=CacheReport(repairs=("breakpoints",), saved_usd=saved))

    assert Scrape(telemetry).total("cache_repair_saved_usd_total") == 0.5
    assert Scrape(telemetry).total("cache_repair_cost_usd_total") == 0.125


def test_an_incident_shows_before_any_call_has_ended(telemetry):
    telemetry.event(Admitted("1", "anthropic", "claude", "coder", Priority.BACKGROUND, 1, 2500))
    telemetry.attempted(attempt(result="timeout", unmetered=True))
    telemetry.event(FellBack("1", "anthropic", "claude", "openai", "gpt", "timeout"))
    telemetry.event(Stalled("1", "openai", "gpt", 30_000))
    telemetry.refused(Reason.QUEUE_FULL)

    scrape = Scrape(telemetry)
    assert scrape.total("queue_wait_seconds_sum", priority="background") == 2.5
    assert scrape.total("attempts_total", **CLAUDE, result="timeout") == 1
    assert scrape.total("unmetered_attempts_total", **CLAUDE) == 1
    assert scrape.total("fallbacks_total", **CLAUDE, to_provider="openai", to_model="gpt") == 1
    assert scrape.total("stalls_total", model="gpt") == 1
    assert scrape.total("refusals_total") == scrape.total("refusals_total", reason="queue_full") == 1
    assert scrape.total("calls_total") is None


def test_gauges_follow_the_load(make_telemetry):
    domains = [
        domain(in_flight=2, circuit="open"),
        domain(in_flight=1),
        domain(model="haiku", in_flight=4, circuit="half_open"),
    ]
    loads = [
        load(domains=domains, queued={Priority.INTERNAL: 3}, held_bytes=9, fleet_connected=False),
        load(),
    ]
    telemetry = make_telemetry(load=lambda: loads.pop(0))

    busy, idle = Scrape(telemetry), Scrape(telemetry)

    assert busy.total("in_flight", provider="anthropic") == 7
    assert (busy.total("circuit_state", model="claude"), busy.total("circuit_state", model="haiku")) == (2, 1)
    assert busy.total("queue_depth", priority="internal") == 3
    assert (busy.total("held_bytes"), busy.total("fleet_connected")) == (9, 0)
    assert (idle.total("in_flight"), idle.total("queue_depth"), idle.total("fleet_connected")) == (0, 0, None)


def test_a_refused_reload_shows_until_a_good_one(telemetry):
    telemetry.reloaded(ok=False)
    assert Scrape(telemetry).total("config_current") == 0
    telemetry.reloaded(ok=True)
    assert Scrape(telemetry).total("config_current") == 1
    assert Scrape(telemetry).total("config_reload_failures_total") == 1


def test_names_that_clients_choose_cannot_multiply_the_series(make_telemetry):
    telemetry = make_telemetry(load=lambda: load(domains=[domain(model=f"d{n}") for n in range(500)]))
    for n in range(2000):
        model = f"{n}{'m' * 1000}"
        telemetry.attempted(attempt(model=model))
        telemetry.event(Stalled("1", "anthropic", model, 1))
        telemetry.event(FellBack("1", "anthropic", model, "anthropic", model, "timeout"))
        settle(telemetry, model=model, agent=f"agent-{n}", cache_break=BREAK)

    scrape = Scrape(telemetry)
    assert len(scrape.values_of("model")) == len(scrape.values_of("to_model")) == 51
    assert len(scrape.values_of("agent")) == 21
    assert max(map(len, scrape.values_of("model"))) == 128
    assert scrape.total("calls_total", model="other", agent="other") == 1950
    assert scrape.total("cost_usd_total") == 500


def test_misspelt_models_leave_room_for_real_ones(telemetry):
    for n in range(100):
        settle(telemetry, model=f"typo-{n}", attempts=[], outcome=Outcome.REFUSED, error="unknown_model")
    settle(telemetry)

    assert Scrape(telemetry).values_of("model") == {"other", "claude"}


@given(name=st.text(st.characters() | st.sampled_from('"\\\n{},\udcff'), max_size=20))
def test_any_name_stays_one_label_value(name):
    telemetry = Telemetry({}, None, load)
    settle(telemetry, agent=name)

    [sample] = Scrape(telemetry).matching("calls_total")
    assert sample.labels["agent"] == (name.encode(errors="replace").decode() or "unknown")


def test_histograms_are_small_and_nothing_is_created(telemetry):
    telemetry.event(Admitted("1", "anthropic", "claude", "coder", Priority.FOREGROUND, 1, 0))
    settle(telemetry)

    scrape = Scrape(telemetry)
    for name in ("call_duration", "first_token", "queue_wait"):
        assert len(scrape.matching(f"{name}_seconds_bucket")) == 12
    assert b"_created" not in scraped(telemetry, PROMETHEUS)[0]


def test_a_scraper_gets_true_values_in_series_that_no_other_run_shares(make_telemetry):
    def first_scrape():
        telemetry = make_telemetry()
        settle(telemetry)
        body, content_type = scraped(telemetry, PROMETHEUS)
        assert content_type.startswith("application/openmetrics-text")
        [cost] = next(f for f in parse_openmetrics(body.decode()) if f.name == "sidecar_cost_usd").samples
        return cost

    before, after = first_scrape(), first_scrape()

    assert before.value == after.value == 0.25
    assert before.labels["run"] != after.labels["run"]


@pytest.mark.parametrize(
    ("earlier", "last", "ends"),
    [(PROMETHEUS, PROMETHEUS, True), (CURL, PROMETHEUS, True), (CURL, CURL, True), (PROMETHEUS, CURL, False)],
)
async def test_lingering_ends_with_the_last_scrape(telemetry, earlier, last, ends):
    await telemetry.metrics.render(*earlier)
    lingering = asyncio.create_task(telemetry.linger(3600))
    await asyncio.sleep(0)
    assert not lingering.done()

    await telemetry.metrics.render(*last)
    await asyncio.sleep(0)

    assert lingering.done() == ends
    lingering.cancel()


async def test_calls_go_on_during_a_scrape_which_neither_shows_them_nor_ends_the_lingering(telemetry):
    settle(telemetry)
    scrape = asyncio.create_task(telemetry.metrics.render(*CURL))
    await asyncio.sleep(0)
    assert not scrape.done()

    settle(telemetry)
    lingering = asyncio.create_task(telemetry.linger(3600))
    body, _ = await scrape
    await asyncio.sleep(0)

    assert b'outcome="ok",provider="anthropic"} 1.0' in body
    assert b'duration_seconds_count{model="claude",provider="anthropic"} 1.0' in body
    assert not lingering.done()
    lingering.cancel()


@pytest.mark.parametrize("seconds", [0, 0.01])
async def test_lingering_gives_up_when_nobody_scrapes(telemetry, seconds):
    done, _ = await asyncio.wait([asyncio.create_task(telemetry.linger(seconds))], timeout=30)
    assert [task.exception() for task in done] == [None]
