import pytest

from sidecar.catalog.keyring import Keyring
from sidecar.catalog.snapshot import build_snapshot
from sidecar.config.credentials import Credential, CredentialStore
from sidecar.config.loading import validate_config
from sidecar.core.api import Api


class Workspace:
    def __init__(self, home, config, env):
        self.environ = {"SIDECAR_HOME": str(home), **env}
        self.snapshot = build_snapshot(validate_config(config), self.environ)
        self.now = 0
        self.keyring = Keyring(self.environ, clock=lambda: self.now)

    def route(self, name, api=Api.OPENAI_CHAT):
        return self.snapshot.by_name(name, api, self.keyring)

    def target(self, name, api=Api.OPENAI_CHAT):
        return self.route(name, api)[0]

    def names(self, name):
        return [f"{target.channel.provider}/{target.model}" for target in self.route(name)]

    def key(self, name):
        return self.keyring.key_for(self.target(name).channel)


@pytest.fixture
def workspace(tmp_path):
    def workspace(env=None, stored=None, **config):
        CredentialStore(tmp_path).update({name: Credential(key=key) for name, key in (stored or {}).items()})
        return Workspace(tmp_path, config, env or {})

    return workspace
