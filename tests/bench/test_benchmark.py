"""The benchmark's own checks must be able to fail, and the command must keep working."""

import json
import subprocess
import sys

import pytest

from sidecar.core.api import Api
from sidecar.core.usage import Usage
from tests.bench.answers import Canned, is_whole
from tests.bench.cases import AGENT, SMALL
from tests.bench.load import Exchange
from tests.bench.tables import Table, seconds, write_into


@pytest.mark.parametrize("api", Api)
def test_only_a_whole_answer_is_accepted(api):
    answer = Canned(api, Usage(input=1, output=1), events=20)
    head, *chunks = answer.writes

    def accepted(chunks):
        return is_whole(api, Exchange(0, head=head, framed=b"".join(chunks)).body, answer.text)

    assert accepted(chunks)
    assert not accepted(chunks[:10] + chunks[11:])
    assert not accepted(chunks[:11] + chunks[10:])
    assert not accepted(chunks[:-4])


@pytest.mark.parametrize(("case", "size"), [(SMALL, 1000), (AGENT, 200_000)])
def test_bodies_never_repeat_and_have_the_size_that_their_case_names(case, size):
    bodies = case.lane("seed", "model")
    assert len(set(bodies)) == len(bodies)
    assert sum(map(len, bodies)) / len(bodies) == pytest.approx(size, rel=0.05)


def test_a_table_replaces_only_what_stands_between_its_markers(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("Before\n<!-- a -->\nold\n<!-- /a -->\nAfter\n")
    write_into(page, [Table("a", ["Case", "CPU"], [["one", seconds(0.0123)]])])
    table = "| Case | CPU |\n| --- | --: |\n| one | 12.3 ms |"
    assert page.read_text() == f"Before\n<!-- a -->\n{table}\n<!-- /a -->\nAfter\n"


@pytest.mark.programs
def test_the_command_measures_the_sidecar_beside_its_peers(tmp_path):
    results = tmp_path / "results.json"
    subprocess.run([sys.executable, "-m", "tests.bench", "core", "--quick", "--json", results], check=True)
    tables = json.loads(results.read_text())
    for row in tables["core"][:3]:
        assert all(row[proxy] > 0 for proxy in ("sidecar", "TensorZero", "bare aiohttp", "nginx"))
    assert len(tables["targets"]) == 5
