"""`sidecar serve`."""

import asyncio
import logging
import os
import signal
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sidecar.cli.options import config_errors, config_option
from sidecar.cli.running import run_async, settle_memory

if TYPE_CHECKING:
    from sidecar.app import Sidecar

PORT = click.IntRange(0, 65535)

log = logging.getLogger(__name__)


@click.command("serve")
@config_option
@click.option("--host", default="127.0.0.1", show_default=True, help="Needs SIDECAR_TOKEN unless loopback.")
@click.option("--port", default=8787, type=PORT, show_default=True, help="Where agents call.")
@click.option("--ops-host", default="127.0.0.1", show_default=True, help="Safe to expose.")
@click.option(
    "--ops-port", default=9464, type=PORT, show_default=True, help="/metrics, /healthz and /readyz."
)
@click.option(
    "--log", "log_path", metavar="FILE", help="Append a JSON line for each call; - is standard output."
)
def command(
    config_path: Path | None, host: str, port: int, ops_host: str, ops_port: int, log_path: str | None
) -> None:
    """Run the proxy."""
    from sidecar.app import Options, Sidecar

    logging.basicConfig(format="sidecar: %(message)s")
    logging.getLogger("sidecar").setLevel(logging.INFO)
    options = Options(
        config=config_path, host=host, port=port, ops_host=ops_host, ops_port=ops_port, log=log_path
    )
    with config_errors():
        run_async(_serve(Sidecar(options, os.environ)))


async def _serve(sidecar: "Sidecar") -> None:
    signals: asyncio.Queue[signal.Signals] = asyncio.Queue()
    for handled in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(handled, signals.put_nowait, handled)

    async def until_stopped() -> None:
        while await signals.get() is signal.SIGHUP:
            await sidecar.reload()

    async with sidecar:
        settle_memory()
        log.info("Serving on %s, with metrics at %s/metrics", sidecar.url, sidecar.ops_url)
        await until_stopped()
        log.info("Letting calls finish. A second signal ends them now.")
        endings = [asyncio.create_task(sidecar.drain()), asyncio.create_task(until_stopped())]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        for ending in endings:
            ending.cancel()
