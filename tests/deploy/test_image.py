import json
import tempfile
from pathlib import Path

import psutil
import pytest

from sidecar.demo.provider.script import GREETING
from sidecar.telemetry.log import read_records
from tests.deploy.files import ROOT, run
from tests.programs.process import TOOLS, free_port, serving

pytestmark = [pytest.mark.programs, pytest.mark.timeout(900)]

USER = 65532
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


@pytest.fixture(scope="module")
def in_image():
    """Build the image, and give the start of a command line that runs a program in it."""
    with tempfile.TemporaryDirectory() as storage:
        Path(storage).chmod(0o755)
        buildah = ["buildah", "--storage-driver=vfs", f"--root={storage}/root", f"--runroot={storage}/run"]
        base = run(*buildah, "from", "scratch").strip()
        run(*buildah, "add", base, TOOLS / "debian-root", "/")
        run(*buildah, "config", f"--env=SSL_CERT_FILE={CERTIFICATES}", f"--env=PIP_CERT={CERTIFICATES}", base)
        run(*buildah, "commit", "--rm", base, "base")
        build = ["build", "--isolation=chroot", "--pull-never", "--build-arg=BASE_IMAGE=localhost/base"]
        run(*buildah, *build, "--tag=sidecar", ROOT)
        yield [*buildah, "run", "--isolation=chroot"], run(*buildah, "from", "sidecar").strip()


async def test_the_image_serves_a_call_as_its_own_user(in_image, provider, http, tmp_path):
    buildah_run, container = in_image
    config = tmp_path / "config.yaml"
    config.write_text(json.dumps({"endpoints": {"openai": f"{provider.url}/v1"}}))
    port, ops_port = free_port(), free_port()
    serve = ["sidecar", "serve", "--port", port, "--ops-port", ops_port, "--log", "-"]
    command = [*buildah_run, f"--volume={config}:/etc/sidecar/config.yaml:ro", container, *serve]

    with serving(command, f"http://127.0.0.1:{ops_port}/readyz", tmp_path / "output") as buildah:
        sidecar = psutil.Process(buildah.pid).children(recursive=True)[-1]
        try:
            assert set(sidecar.uids()) == {USER}
            answer = await http.post(
                f"http://127.0.0.1:{port}/openai/v1/chat/completions",
                json={"model": "gpt-5", "messages": [{"role": "user", "content": "Hello"}]},
                headers={"authorization": "Bearer the-clients-key"},
            )
            assert (await answer.json())["choices"][0]["message"]["content"] == GREETING
        finally:
            sidecar.terminate()
        assert buildah.wait() == 0

    with (tmp_path / "output").open("rb") as output:
        [record] = read_records(output)
    assert record.cost_usd > 0


def test_its_code_is_compiled_and_cannot_be_changed_and_no_tools_came_along(in_image):
    buildah_run, container = in_image

    def find(*conditions):
        return run(*buildah_run, container, "find", *conditions).split()

    assert find("/opt", "-writable") == []
    assert find("/opt", "-name", "hub.*.pyc") != []
    assert find("/opt", "-path", "*/llm_sidecar-*/NOTICE") != []
    assert find("/opt", "-name", "uv", "-o", "-name", "pytest") == []


def test_the_compose_file_is_valid_and_all_that_it_mounts_exists():
    services = json.loads(run("docker-compose", "config", "--format=json", cwd=ROOT))["services"]

    mounted = [Path(volume["source"]) for each in services.values() for volume in each.get("volumes", ())]
    assert [path.exists() for path in mounted] == [True] * 5
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", ())} == {"127.0.0.1"}
    assert "rules found" in run("promtool", "check", "config", ROOT / "compose/prometheus.yaml")
