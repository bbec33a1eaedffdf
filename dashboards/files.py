"""The generated files, as text. The chart gets its own, since Helm packs only what is in its folder."""

import io
import json
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder
from ruamel.yaml import YAML

from dashboards import boards, rules

FOLDER = Path(__file__).parent
CHART_FOLDER = FOLDER.parent / "helm/files"


def generated() -> dict[Path, str]:
    files = dict.fromkeys((FOLDER / "rules.yaml", CHART_FOLDER / "rules.yaml"), _rules())
    for board in (boards.overview, boards.queueing, boards.cost):
        name, model = f"{board.__name__}.json", board().build()
        files[FOLDER / name] = json.dumps(model, cls=JSONEncoder, indent=2) + "\n"
        files[CHART_FOLDER / name] = json.dumps(model, cls=JSONEncoder, separators=(",", ":")) + "\n"
    return files


def _rules() -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 1000
    yaml.dump({"groups": rules.groups()}, text)
    return f"# Written by `python -m dashboards`.\n{text.getvalue()}"
