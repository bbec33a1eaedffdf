"""A real Prometheus server."""

import json
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.programs.process import free_port, serving


@dataclass(frozen=True)
class Prometheus:
    url: str

    async def api(self, path, **parameters):
        async with httpx.AsyncClient(trust_env=False) as client:
            response = await client.get(f"{self.url}/api/v1/{path}", params=parameters)
        assert response.is_success, response.text
        return response.json()["data"]

    async def query(self, expression) -> list[tuple[dict, float]]:
        """The labels and the value of each series, now."""
        data = await self.api("query", query=expression)
        return [(series["metric"], float(series["value"][1])) for series in data["result"]]

    async def value(self, expression) -> float | None:
        """The value of the only series, if there is one."""
        series = await self.query(expression)
        assert len(series) <= 1, series
        return series[0][1] if series else None


@contextmanager
def prometheus(folder: Path, jobs: dict[str, list[str]], *, interval="1s", **config):
    """Scrape each job's `host:port` or URL targets. `config` is added to the top level of the config file."""
    scrapes = [
        {
            "job_name": job,
            "static_configs": [{"targets": [target.removeprefix("http://") for target in targets]}],
        }
        for job, targets in jobs.items()
    ]
    timing = {"scrape_interval": interval, "evaluation_interval": interval}
    config_file = folder / "prometheus.yml"
    config_file.write_text(json.dumps({"global": timing, "scrape_configs": scrapes, **config}))
    address = f"127.0.0.1:{free_port()}"
    command = [
        "prometheus",
        f"--config.file={config_file}",
        f"--storage.tsdb.path={folder / 'prometheus-data'}",
        f"--web.listen-address={address}",
    ]
    with serving(command, f"http://{address}/-/ready", folder / "prometheus.log"):
        yield Prometheus(f"http://{address}")
