"""The manual names all that the views offer."""

from pathlib import Path

import pytest

from sidecar.cli import env, report, run, top
from sidecar.cli.pointing.sdks import SDKS
from sidecar.cli.views.ledger import Waste
from sidecar.core.status import Spend

DOCS = Path(__file__).parents[3] / "docs"
MANUAL = (DOCS / "watching.md").read_text() + (DOCS / "clients.md").read_text()

OPTIONS = [name for view in (run, env, top, report) for each in view.command.params for name in each.opts]
VARIABLES = [name for sdk in SDKS for name in (*sdk.url_variables, *sdk.key_variables)]


@pytest.mark.parametrize(
    "names",
    [
        [name for name in OPTIONS if name.startswith("--")],
        VARIABLES,
        Spend.__struct_fields__,
        Waste.__struct_fields__,
    ],
    ids=["options", "variables", "totals", "waste"],
)
def test_each_name_is_documented(names):
    assert [name for name in names if f"`{name}" not in MANUAL] == []
