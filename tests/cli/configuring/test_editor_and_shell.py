import json
from pathlib import Path

import jsonschema
import pytest
from click.shell_completion import ShellComplete

from sidecar.cli.main import main
from tests.catalog.samples import CORP, model

COMMITTED = Path(__file__).parents[3] / "docs" / "config.schema.json"


def test_the_committed_schema_is_current(home):
    """Otherwise: sidecar schema > docs/config.schema.json"""
    assert json.loads(home.run("schema")) == json.loads(COMMITTED.read_text())


def test_the_schema_accepts_a_good_config_and_marks_mistakes():
    validator = jsonschema.Draft202012Validator(json.loads(COMMITTED.read_text()))
    validator.validate({"providers": CORP, "models": {"m": model("corp/m", fallbacks=["a", model("xai/b")])}})
    for mistake in ({"retrys": {}}, {"retry": {"retries": -1}}, {"providers": {"Corp": CORP["corp"]}}):
        assert not validator.is_valid(mistake)


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_a_shell_gets_its_script(home, shell):
    assert f"_SIDECAR_COMPLETE={shell}_complete" in home.run("completion", shell)


@pytest.mark.parametrize(
    ("words", "typed", "expected"),
    [
        ("models", "re", ["remove"]),
        ("auth set", "cor", ["corp"]),
        ("models edit", "m", ["main"]),
        ("models add", "xai/grok-4.7", ["xai/grok-4.7"]),
    ],
)
def test_commands_and_names_are_completed(home, words, typed, expected):
    home.write({"providers": CORP, "models": {"main": model("corp/a"), "m$(id)": model("corp/b")}})
    completions = ShellComplete(main, {}, "sidecar", "_SIDECAR_COMPLETE").get_completions(
        words.split(), typed
    )
    assert [item.value for item in completions] == expected
