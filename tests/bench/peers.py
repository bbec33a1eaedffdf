"""The other proxies, each set up to be as fast as it can be while it does its usual job."""

import json
import re
import secrets
import subprocess
import sys
from importlib.metadata import distributions, version
from pathlib import Path

from sidecar.core.api import Api
from tests.bench.answers import model_of, path_of
from tests.bench.machine import PEERS
from tests.bench.proxies import HEADERS, Address, Proxy

NGINX_CONFIG = """
daemon off; master_process off; user root; pid nginx.pid; error_log stderr;
events {{ worker_connections 8192; }}
http {{
    access_log off; client_max_body_size 0; client_body_buffer_size 256k; keepalive_requests 1000000;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    upstream provider {{ server {provider}; keepalive 64; keepalive_requests 1000000; }}
    server {{
        listen 127.0.0.1:{port} backlog=2048;
        location / {{
            proxy_pass http://provider; proxy_http_version 1.1; proxy_set_header Connection "";
            proxy_buffering off; proxy_request_buffering off;
        }}
    }}
}}
"""
TENSORZERO_CONFIG = """
[gateway]
disable_pseudonymous_usage_analytics = true
observability.enabled = false
[object_storage]
type = "disabled"
"""
TENSORZERO_MODEL = """
[models.{api}]
routing = ["only"]
providers.only = {{ model_name = "{model}", api_key_location = "env::KEY", {settings} }}
"""
TENSORZERO_HOST = """
import signal, tensorzero
gateway = tensorzero._start_http_gateway(
    config_file="tensorzero.toml", clickhouse_url=None, postgres_url=None, valkey_url=None, async_setup=False
)
print("Serving on", gateway.base_url, flush=True)
signal.pause()
"""


def _installed_version(name):
    folders = [str(folder) for folder in (PEERS / name).glob("lib/*/site-packages")]
    return next(distributions(name=name, path=folders)).version


def _takes(case, targets):
    return case.api is Api.OPENAI_CHAT and case.target in targets


class Relay(Proxy):
    """Reads no body, so it takes whatever needs no translation."""

    def address(self, case):
        return None if case.translated_to else Address(path_of(case.api), model_of(case.api))


class BareAiohttp(Relay):
    """The floor of the sidecar's libraries."""

    name = "bare aiohttp"
    version = version("aiohttp")

    def command(self):
        return [sys.executable, Path(__file__).with_name("bare_relay.py"), self.port, self.provider_url]


class Nginx(Relay):
    """The floor of any proxy."""

    name = "nginx"

    @property
    def version(self):
        return subprocess.getoutput("PATH=$PATH:/usr/sbin nginx -v").rpartition("/")[2]

    def command(self):
        config = NGINX_CONFIG.format(provider=self.provider_url.removeprefix("http://"), port=self.port)
        return ["nginx", "-e", "stderr", "-p", self.folder, "-c", self.write("nginx.conf", config)]


class TensorZero(Proxy):
    name = "TensorZero"

    @property
    def version(self):
        return _installed_version("tensorzero")

    @property
    def _providers(self):
        base = f'api_base = "{self.provider_url}/v1/"'
        return {
            Api.OPENAI_CHAT: f'type = "openai", {base}',
            Api.ANTHROPIC: f'type = "anthropic", {base}',
        }

    def command(self):
        models = [
            TENSORZERO_MODEL.format(api=api, model=model_of(api), settings=settings)
            for api, settings in self._providers.items()
        ]
        self.write("tensorzero.toml", "".join([TENSORZERO_CONFIG, *models]))
        return [PEERS / "tensorzero/bin/python", "-c", TENSORZERO_HOST]

    def environment(self):
        return {"KEY": "key", "TENSORZERO_DISABLE_PSEUDONYMOUS_USAGE_ANALYTICS": "1", "RUST_LOG": "error"}

    def is_listening(self):
        if chosen := re.search(r"Serving on http://[\w.]+:(\d+)", self.output):
            self.port = int(chosen[1])
        return bool(chosen)

    def address(self, case):
        address = Address("/openai/v1/chat/completions", f"tensorzero::model_name::{case.target}")
        return address if _takes(case, self._providers) else None


class Portkey(Proxy):
    name = "Portkey"
    _package = PEERS / "portkey/node_modules/@portkey-ai/gateway"

    @property
    def version(self):
        return json.loads((self._package / "package.json").read_text())["version"]

    def command(self):
        return ["node", self._package / "build/start-server.js", f"--port={self.port}", "--headless"]

    def environment(self):
        return {"NODE_ENV": "production"}

    def address(self, case):
        providers = {Api.OPENAI_CHAT: "openai", Api.ANTHROPIC: "anthropic"}
        if not _takes(case, providers):
            return None
        routing = {
            "x-portkey-provider": providers[case.target],
            "x-portkey-custom-host": f"{self.provider_url}/v1",
        }
        return Address(path_of(case.api), model_of(case.target), HEADERS | routing)


class LiteLLM(Proxy):
    name = "LiteLLM"
    _key = f"sk-{secrets.token_hex(32)}"  # it does not start without one

    @property
    def version(self):
        return _installed_version("litellm")

    @property
    def _providers(self):
        url = self.provider_url
        return {Api.OPENAI_CHAT: ("openai", f"{url}/v1"), Api.ANTHROPIC: ("anthropic", url)}

    def command(self):
        models = [
            {
                "model_name": api,
                "litellm_params": {"model": f"{provider}/{model_of(api)}", "api_base": url, "api_key": "key"},
            }
            for api, (provider, url) in self._providers.items()
        ]
        settings = {"callbacks": ["prometheus"], "telemetry": False}
        config = self.write("litellm.yaml", json.dumps({"model_list": models, "litellm_settings": settings}))
        return [PEERS / "litellm/bin/litellm", "--config", config, "--host", "127.0.0.1", "--port", self.port]

    def environment(self):
        return {
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "LITELLM_MODE": "PRODUCTION",
            "LITELLM_LOG": "ERROR",
            "LITELLM_MASTER_KEY": self._key,
        }

    def address(self, case):
        address = Address(path_of(case.api), case.target, HEADERS | {"authorization": f"Bearer {self._key}"})
        return address if _takes(case, self._providers) else None


PEER_TYPES = {
    "tensorzero": TensorZero,
    "portkey": Portkey,
    "litellm": LiteLLM,
    "aiohttp": BareAiohttp,
    "nginx": Nginx,
}
