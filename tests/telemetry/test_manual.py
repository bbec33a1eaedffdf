"""docs/metrics.md against the code."""

import re

from dashboards.promql import growth, total
from sidecar.core.events import Event
from sidecar.core.record import CallRecord
from sidecar.core.status import Status
from sidecar.telemetry.families import Families
from tests.deploy.files import ROOT

MANUAL = (ROOT / "docs/metrics.md").read_text()


def table(heading):
    section = MANUAL.partition(f"\n## {heading}\n")[2].partition("\n#")[0]
    return [[cell.strip() for cell in row.split("|")] for row in re.findall(r"^\| (`.*) \|$", section, re.M)]


def names(cell):
    return re.findall(r"`(\w+)`", cell)


def test_every_metric_is_listed():
    assert table("Metrics") == [
        [f"`{family.name}`", type(family).__name__.lower(), ", ".join(family.labels), family.meaning]
        for family in Families()
    ]


def test_every_field_of_the_record_is_listed():
    listed = [name for fields, _ in table("The call record") for name in names(fields)]
    assert sorted(listed) == sorted(CallRecord.__struct_fields__)


def test_every_field_of_the_status_is_listed():
    assert set(Status.__struct_fields__) <= set(names(MANUAL.partition("## Status")[2].partition("\n## ")[0]))


def test_every_event_is_listed():
    assert {names(kind)[0]: names(fields) for kind, fields, _ in table("Events")} == {
        event.__struct_config__.tag: list(event.__struct_fields__[len(Event.__struct_fields__) :])
        for event in Event.__subclasses__()
    }


def test_every_alert_links_to_what_to_do():
    links = re.findall(r"runbook_url: docs/metrics.md#(\w+)", (ROOT / "dashboards/rules.yaml").read_text())
    assert links == [heading.lower() for heading in re.findall(r"^### (Sidecar\w+)$", MANUAL, re.M)]


def test_the_query_shown_is_the_dashboards_own():
    assert total(growth("sidecar_cost_usd_total", "1d")) in MANUAL
