import subprocess
import sys

import pytest
from click.testing import CliRunner

from sidecar.cli.main import COMMANDS, main


def test_the_help_imports_no_command():
    script = (
        "import sys, sidecar.cli.main as m; m.main(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    words = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True, text=True).stdout
    assert [word for word in words.split() if word.startswith("sidecar.cli.")] == ["sidecar.cli.main"]
    assert "..." not in words.partition("Commands:")[2]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_its_own_help(name):
    assert CliRunner().invoke(main, [name, "-h"]).output.startswith(f"Usage: sidecar {name} ")


def test_a_misspelt_command_gets_the_nearest_one():
    result = CliRunner().invoke(main, ["modles"])
    assert (result.exit_code, "'models'" in result.output) == (2, True)
