"""Reads the committed dashboards, and fills in their queries as Grafana would."""

import json
from string import Template

from tests.deploy.files import ROOT

DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in sorted(ROOT.glob("dashboards/*.json"))}
PANELS = {
    f"{name}/{panel['title']}": panel for name, board in DASHBOARDS.items() for panel in board["panels"]
}


def queries(title, *, window="1h", **variables):
    """The panel's queries, with every variable at All unless it is given."""
    values = dict.fromkeys(("namespace", "agent", "model"), ".*") | variables
    values |= dict.fromkeys(("__range", "__interval", "__rate_interval"), window)
    return [Template(target["expr"]).substitute(values) for target in PANELS[title]["targets"]]
