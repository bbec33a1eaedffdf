import json
import os

import pytest
from click.testing import CliRunner

from sidecar.cli.main import main
from sidecar.config.credentials import CredentialStore
from sidecar.config.loading import load_config


class Home:
    """A home folder, and the commands run on it."""

    def __init__(self, folder):
        self.folder = folder
        self.file = folder / "config.yaml"
        self.auth = folder / "auth.json"

    def write(self, content):
        self.folder.mkdir(exist_ok=True)
        self.file.write_text(content if isinstance(content, str) else json.dumps(content))

    def invoke(self, line, *more, stdin=None):
        return CliRunner().invoke(main, [*line.split(), *map(str, more)], input=stdin, catch_exceptions=False)

    def run(self, line, *more, stdin=None, status=0):
        result = self.invoke(line, *more, stdin=stdin)
        assert result.exit_code == status, result.output
        return result.output

    def refused(self, line, *more, stdin=None):
        before = self.files()
        output = self.run(line, *more, stdin=stdin, status=2)
        assert self.files() == before
        return output

    def rows(self, line):
        return json.loads(self.run(f"{line} --json"))["data"]

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.glob("*") if path.name != ".lock"}

    @property
    def config(self):
        return load_config(self.file, required=False)

    @property
    def keys(self):
        return {name: credential.key for name, credential in CredentialStore(self.folder).read().items()}


@pytest.fixture
def home(tmp_path, monkeypatch):
    """No key of the developer's can be seen, and so no real provider can be called."""
    for name in os.environ.keys() - {"PATH"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SIDECAR_HOME", str(tmp_path / "home"))
    return Home(tmp_path / "home")
