import os
import subprocess

import pytest

from sidecar.cli.pointing.shells import SHELLS, Reference, as_script

VALUES = [
    "",
    "it's",
    '"$(echo no)" `echo no` $HOME',
    "back\\slash\\",
    "\\'",
    "two\nlines; #",
    "\u2019; exit; \u2018",
    "*",
]
programs = pytest.mark.programs


@pytest.mark.parametrize(
    ("shell", "program"),
    [
        ("sh", "sh"),
        pytest.param("fish", "fish", marks=programs),
        pytest.param("powershell", "pwsh", marks=programs),
    ],
)
def test_the_real_shell_reads_each_value_back(shell, program, tmp_path):
    variables = {f"V{index}": value for index, value in enumerate(VALUES)}
    script = as_script(variables | {"COPY": Reference("SECRET")}, SHELLS[shell])
    environ = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "SECRET": "a b*", "LANG": "C.UTF-8"}
    environ |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}

    output = subprocess.check_output([program, "-c", f"{script}\nenv -0"], env=environ, text=True)

    seen = dict(entry.split("=", 1) for entry in output.split("\0") if "=" in entry)
    assert {name: seen.get(name, "") for name in variables} == variables
    assert seen["COPY"] == "a b*"
