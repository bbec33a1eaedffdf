"""docs/config.md is true. `python -m tests.config.test_manual` prints its table of settings."""

import json
import re
import shlex
from pathlib import Path

from click.testing import CliRunner

from sidecar.catalog.aliases import FAMILIES
from sidecar.cli.main import main
from sidecar.config.schema import Config, ModelConfig, ProviderConfig, Section

MANUAL = (Path(__file__).parents[2] / "docs" / "config.md").read_text()
ENTRIES = {"providers": ProviderConfig, "models": ModelConfig}


def rows(section, prefix=""):
    for name, field in section.model_fields.items():
        if isinstance(field.default, Section):
            yield from rows(type(field.default), f"{name}.")
            continue
        unset = field.default in (None, {}, ())
        default = "required" if field.is_required() else "" if unset else f"`{json.dumps(field.default)}`"
        yield f"| `{prefix}{name}` | {default} | {field.description} |".replace('"', "")
        if name in ENTRIES:
            yield from rows(ENTRIES[name], f"{name}.ID.")


def table():
    return "\n".join(["| setting | default | meaning |", "|---|---|---|", *rows(Config)])


def example(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


def test_the_table_of_settings_and_the_aliases_are_current():
    assert table() in MANUAL
    assert ", ".join(f"`{alias}`" for alias in FAMILIES) in " ".join(MANUAL.split())


def test_the_example_commands_work_on_the_example_config(tmp_path):
    (tmp_path / "config.yaml").write_text(example("yaml"))
    for line in example("sh").splitlines():
        result = CliRunner().invoke(main, shlex.split(line)[1:], env={"SIDECAR_HOME": str(tmp_path)})
        assert result.exit_code == 0, result.output
    assert "reasoning_effort=high" in result.output


if __name__ == "__main__":
    print(table())
