import base64
import hashlib
import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sidecar.catalog.data import SHIPPED

GROQ = "https://api.groq.com/openai/v1"
LATEST = "/@earendil-works%2Fpi-ai/latest"


def entry(name, base_url=GROQ, **fields):
    cost = {"input": 1, "output": 2, "cacheRead": 0, "cacheWrite": 0}
    return {"id": name, "name": name, "baseUrl": base_url, "input": ["text"], "cost": cost, **fields}


class Mirror(HTTPServer):
    """Stands in for the npm registry and for genai-prices' site."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Download)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.update = f"catalog update --registry {self.url} --prices-url {self.url}/prices"
        listed = {"id": "listed", "match": {"starts_with": "listed"}, "prices": {"input_mtok": 7}}
        prices = [{"id": "groq", "name": "Groq", "api_pattern": "x", "models": [listed]}]
        self.files = {"/prices": json.dumps(prices).encode()}
        self.publish(
            entry("listed-1"), entry("thinker", reasoning=True, thinkingLevelMap={"off": None, "max": "MAX"})
        )

    def publish(self, *entries, generated="2099-01-01T00:00:00Z"):
        data = {".manifest": {"generatedAt": generated}, "newcomer": {}}
        data["groq"] = {"openai-completions": {each["id"]: each for each in entries}, "other-api": [1]}
        files = {f"package/dist/providers/data/{name}.json": content for name, content in data.items()}
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
            for name, content in {**files, "package/package.json": {"version": "9.0.0"}}.items():
                member = tarfile.TarInfo(name)
                member.size = len(text := json.dumps(content).encode())
                archive.addfile(member, io.BytesIO(text))
        self.offer(packed.getvalue())

    def offer(self, tarball):
        integrity = f"sha512-{base64.b64encode(hashlib.sha512(tarball).digest()).decode()}"
        dist = {"tarball": f"{self.url}/pi.tgz", "integrity": integrity}
        self.files |= {"/pi.tgz": tarball, LATEST: json.dumps({"dist": dist}).encode()}


class Download(BaseHTTPRequestHandler):
    def do_GET(self):
        content = self.server.files.get(self.path)
        self.send_response(404 if content is None else 200)
        self.end_headers()
        self.wfile.write(content or b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror():
    with Mirror() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def groq_models(home):
    return {row["id"]: row for row in home.rows("models --provider groq")}


def test_new_models_and_prices_are_merged_with_the_old(home, mirror):
    before = groq_models(home)
    output = home.run(mirror.update)
    assert "2 of them new" in output
    assert "newcomer" in output
    after = groq_models(home)
    assert after.keys() == {*before, "listed-1", "thinker"}
    assert (after["listed-1"]["price"]["input"], after["thinker"]["price"]["cache_read"]) == (7, 1)
    assert after["thinker"]["reasoning_efforts"] == ["minimal", "low", "medium", "high", "max"]
    assert home.rows("models --provider anthropic sonnet-4-6")[0]["price"]["input"] == 3


def test_an_address_changes_only_when_the_user_says_so(home, mirror):
    mirror.publish(entry("new", "https://moved.example/v1", headers={"X-New": "1"}))
    assert f"moves from {GROQ} to https://moved.example/v1" in home.run(mirror.update, stdin="y\n")
    assert home.rows("providers groq")[0].items() >= {"base_url": GROQ, "default_headers": {}}.items()
    assert "new" in groq_models(home)
    home.run(mirror.update, "--accept-addresses")
    assert home.rows("providers groq")[0]["base_url"] == "https://moved.example/v1"


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda mirror: mirror.files.pop(LATEST), "answered 404"),
        (lambda mirror: mirror.files.update({LATEST: b"<html>"}), "models: "),
        (lambda mirror: mirror.files.update({"/pi.tgz": b"other"}), "checksum"),
        (lambda mirror: mirror.offer(mirror.files["/pi.tgz"][:150]), "not a release"),
        (lambda mirror: mirror.publish(), "lists no models"),
        (lambda mirror: mirror.publish(entry("m", cost="free")), "not a release"),
        (lambda mirror: mirror.publish(entry("m"), generated="2020-01-01"), "older than ours"),
        (lambda mirror: mirror.files.pop("/prices"), "prices: "),
        (lambda mirror: mirror.files.update({"/prices": b"[]"}), "prices: "),
    ],
)
def test_any_failure_keeps_the_old_catalog(home, mirror, damage, cause):
    home.write("")
    (home.folder / "catalog.json").write_bytes(SHIPPED.read_bytes())
    before = home.files()
    damage(mirror)
    assert cause in home.run(mirror.update, status=1)
    assert home.files() == before


@pytest.mark.parametrize(("old", "new"), [(b'"2099-', b'"2000-'), (b'"providers":', b"torn")])
def test_an_outdated_or_damaged_copy_gives_way_to_the_shipped_one(home, mirror, old, new):
    home.run(mirror.update)
    copy = home.folder / "catalog.json"
    copy.write_bytes(copy.read_bytes().replace(old, new))
    assert "thinker" not in groq_models(home)
