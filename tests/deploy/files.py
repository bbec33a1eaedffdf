"""Where the files under test are, and how their programs are run."""

import subprocess
from pathlib import Path

from ruamel.yaml import YAML

ROOT = Path(__file__).parents[2]


def documents(text):
    return [document for document in YAML(typ="safe").load_all(text) if document]


def run(*command, **options):
    """Return the standard output of a command that must succeed."""
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
    return result.stdout
