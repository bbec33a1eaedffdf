import gzip
import json

import msgspec
import pytest
from click.testing import CliRunner

from sidecar.cli.main import main
from sidecar.core.record import Billing, Outcome
from tests.cli.views.samples import assert_harmless, hostile_record
from tests.telemetry.samples import BREAK, record

RECORDS = [
    record(agent="coder", session="one", cost_usd=0.1),
    record(agent="coder", session="one", cost_usd=0.2, cache_break=BREAK),
    record(agent="critic", session="two", provider="openai", model="gpt", cost_usd=0.4),
    record(agent="critic", session="two", billing=Billing.SUBSCRIPTION, cost_usd=5),
]


def lines(records):
    return b"".join(msgspec.json.encode(each) + b"\n" for each in records)


@pytest.fixture
def log(tmp_path):
    def write(content, name="calls.jsonl"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else lines(content))
        return str(tmp_path / name)

    return write


def report(*arguments, stdin=None):
    return CliRunner().invoke(main, ["report", *arguments], input=stdin, catch_exceptions=False)


def summed(*arguments, stdin=None):
    return json.loads(report("--json", *arguments, stdin=stdin).stdout)


def test_it_sums_by_agent_model_session_and_cause(log):
    result = summed(log(RECORDS))

    def costs(kind):
        return {row[kind]: row["cost_usd"] for row in result[f"by_{kind}"]}

    assert (result["total"]["cost_usd"], result["total"]["subscription_usd"]) == (0.7, 5)
    assert costs("agent") == {"coder": 0.3, "critic": 0.4}
    assert costs("model") == {"anthropic/claude": 0.3, "openai/gpt": 0.4}
    assert costs("session") == {"one": 0.3, "two": 0.4}
    assert result["by_cause"] == [{"cause": "system", "breaks": 1, "tokens": 4000, "cost_usd": 0.125}]


def test_the_tables_hold_the_same_figures(log):
    rows = [line.split() for line in report(log(RECORDS), "--limit", "1").stdout.splitlines()]

    assert ["critic", "2", "324", "62%", "60", "$0.40", "$5.00", "0", "-"] in rows
    assert ["(other)", "2", "324", "62%", "60", "$0.30", "$0.00", "1", "$0.12"] in rows
    assert ["system", "1", "4k", "$0.12"] in rows


CLEAN = lines(RECORDS)
MESSY = {
    "a torn last line": CLEAN + CLEAN[:90],
    "no last newline": CLEAN[:-1],
    "a byte order mark and CRLF": b"\xef\xbb\xbf" + CLEAN.replace(b"\n", b"\r\n"),
    "other lines": b'listening\n{"level": "info"}\n\xff\xfe\n[1]\n\n' + CLEAN + b"Traceback {\n",
    "kubectl's prefixes": b"".join(
        b"[pod/a/sidecar] 2027-01-04T10:00:00Z " + line for line in CLEAN.splitlines(True)
    ),
}


@pytest.mark.parametrize("mess", MESSY)
def test_a_messy_log_gives_the_same_report(log, mess):
    assert summed("-", stdin=MESSY[mess]) == summed(log(CLEAN))


def test_it_joins_files_archives_and_standard_input(log):
    parts = log(RECORDS[:1]), log(gzip.compress(lines(RECORDS[1:3])), "old.jsonl.gz"), "-"

    assert summed(*parts, stdin=lines(RECORDS[3:])) == summed(log(RECORDS, "all"))


@pytest.mark.parametrize(
    ("records", "gate", "status", "complaint"),
    [
        (RECORDS, "--max-cost=0.7", 0, ""),
        (RECORDS, "--max-cost=$0.699", 1, "cost $0.70, more than $0.699"),
        (RECORDS, "--max-cost=0", 1, "more than $0.00"),
        ([record(cost_usd=None)], "--max-cost=100", 1, "the cost is unknown"),
        ([record(cost_usd=None, usage=None, outcome=Outcome.REFUSED)], "--max-cost=0", 0, ""),
        (RECORDS, "--fail-on-cache-break", 1, "broke in 1 call"),
        (RECORDS[:1], "--fail-on-cache-break", 0, ""),
        (b"", "--fail-on-cache-break", 2, "holds no call records"),
        (CLEAN.decode().encode("utf-16"), "--max-cost=100", 2, "UTF-8"),
        (RECORDS, "--max-cost=nan", 2, "not an amount"),
        (RECORDS, "--max-cost=1,50", 2, "not an amount"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_gates(log, records, gate, status, complaint):
    result = report(log(records), gate)

    assert result.exit_code == status
    assert complaint in result.stderr
    assert bool(result.stderr) == bool(status)


def test_a_failed_gate_still_prints_valid_json(log):
    assert summed(log(RECORDS), "--fail-on-cache-break")["total"]["cache_breaks"] == 1


def test_without_a_gate_an_empty_log_is_only_remarked_on(log):
    result = report(log(b""), "--json")

    assert (result.exit_code, json.loads(result.stdout)["total"]["calls"]) == (0, 0)
    assert "holds no call records" in result.stderr


def test_a_log_that_cannot_be_read_is_named(log, tmp_path):
    for path in (str(tmp_path / "missing"), str(tmp_path), log(gzip.compress(CLEAN)[:-20], "torn.gz")):
        result = report(path)

        assert result.exit_code == 2
        assert f"Cannot read {path}" in result.stderr


def test_hostile_names_stay_text(log):
    assert_harmless(report(log([hostile_record()])).stdout)


def test_an_output_that_is_not_utf_8_gets_the_figures_all_the_same(log):
    result = CliRunner(charset="ascii").invoke(main, ["report", log(RECORDS)], catch_exceptions=False)

    assert "$0.70 for 4 calls" in result.stdout


def test_damaged_records_are_counted_aloud(log):
    result = report(log(CLEAN.replace(b'"ok"', b'"OK"', 2) + b"listening\n" + CLEAN[:90]), "--max-cost=9")

    assert result.exit_code == 0
    assert "skipped 2 torn or damaged records" in result.stderr


def test_a_terminal_is_shown_the_progress_of_a_long_log():
    arguments, terminal = ["report", "--json", "-"], {"TTY_COMPATIBLE": "1", "TERM": "xterm"}
    result = CliRunner().invoke(main, arguments, input=CLEAN * 2500, env=terminal, catch_exceptions=False)

    assert "10,000 records" in result.stderr
    assert json.loads(result.stdout)["total"]["calls"] == 10_000


SPARSE = {
    "id": "…", "time": "…", "api": "anthropic", "provider": "anthropic", "model": "claude", "outcome": "ok",
    "usage": {"input": 12}, "cost_usd": 0.5,
    "cache_break": {"cause": "ttl", "where": None, "tokens": 9, "cost_usd": None},
}  # fmt: skip


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"attempts": [{"status": 529, "result": "overloaded"}, {"…": "…"}]},
        {"agent": None, "provider": None, "model": None, "queue_ms": None, "attempts": None},
        {"usage": {"input": 12, "reasoning": None}},
        {"cache_break": {"cause": "ttl", "tokens": 9}},
    ],
    ids=["required fields", "bare attempts", "nulls", "null counts", "nulls left out"],
)
def test_a_record_counts_though_a_log_pipeline_thinned_it(changes):
    total = summed("-", stdin=json.dumps(SPARSE | changes))["total"]

    assert (total["cost_usd"], total["prompt_tokens"], total["cache_breaks"]) == (0.5, 12, 1)


@pytest.mark.parametrize("changes", [{"attempts": 2}, {"attempts": [2]}, {"cache_break": 2}, {"id": None}])
def test_a_record_of_another_shape_is_damaged(changes):
    assert "skipped 1 torn or damaged record" in report("-", stdin=json.dumps(SPARSE | changes)).stderr


def test_without_a_name_it_reads_what_is_piped_in(log):
    assert summed(stdin=CLEAN) == summed(log(CLEAN))


def test_the_log_of_an_idle_pod_fails_no_gate(log):
    result = report(log(CLEAN), log(b"Serving\n", "idle"), "--max-cost=1")

    assert result.exit_code == 0
    assert "idle holds no call records" in result.stderr
