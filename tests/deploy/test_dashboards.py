import json
from itertools import combinations

import pytest

from tests.deploy.files import ROOT, run
from tests.deploy.grafana import DASHBOARDS
from tests.programs.process import TOOLS

PANEL_TYPES = {"stat": "Stat", "bargauge": "BarGauge", "timeseries": "TimeSeries"}


@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")  # only the newest Grafana reads that format
def test_the_committed_files_are_what_the_code_generates():
    from dashboards.files import generated

    stale = [path for path, text in generated().items() if path.read_text() != text]
    assert not stale, "run `python -m dashboards`"


@pytest.mark.parametrize("board", DASHBOARDS.values(), ids=DASHBOARDS)
def test_panels_fit_the_grid_without_overlapping(board):
    def cells(x, y, w, h):
        return {(column, row) for column in range(x, x + w) for row in range(y, y + h)}

    areas = [cells(**panel["gridPos"]) for panel in board["panels"]]
    assert max(column for area in areas for column, _ in area) == 23
    assert not any(one & other for one, other in combinations(areas, 2))


@pytest.mark.programs
def test_the_rules_pass_their_unit_tests():
    run("promtool", "check", "rules", ROOT / "dashboards/rules.yaml")
    run("promtool", "test", "rules", ROOT / "tests/deploy/rules_test.yaml")


def typescript(boards):
    """Each dashboard, and each panel's own options, as a literal of Grafana's type for it."""
    source = [
        'import type { Dashboard } from "@grafana/schema";',
        "// JSON holds the values of enums, not their members.",
        "type Json<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]: Json<T[K]> } : T;",
        *(
            f'import type * as {kind} from "@grafana/schema/dist/esm/raw/composable/{kind}/panelcfg/x/'
            f'{name}PanelCfg_types.gen";'
            for kind, name in PANEL_TYPES.items()
        ),
    ]
    for board in boards:
        source.append(f"({json.dumps(board)}) satisfies Json<Dashboard>;")
        for panel in board["panels"]:
            source.append(f"({json.dumps(panel['options'])}) satisfies Json<{panel['type']}.Options>;")
            if custom := panel["fieldConfig"]["defaults"].get("custom"):
                source.append(f"({json.dumps(custom)}) satisfies Json<{panel['type']}.FieldConfig>;")
    return "\n".join(source)


@pytest.mark.programs
def test_the_dashboards_have_grafanas_types(tmp_path):
    (tmp_path / "node_modules").symlink_to(TOOLS / "grafana/node_modules")

    def check(boards):
        (tmp_path / "dashboards.ts").write_text(typescript(boards))
        options = ["--noEmit", "--strict", "--skipLibCheck", "--module", "preserve", "--target", "es2022"]
        run("node", "node_modules/typescript/bin/tsc", *options, "dashboards.ts", cwd=tmp_path)

    check(DASHBOARDS.values())
    with pytest.raises(AssertionError, match="bras"):
        check([json.loads(json.dumps(DASHBOARDS["cost"]).replace('"bars"', '"bras"'))])
