"""`sidecar demo`: the product in half a minute, with no key and no network."""

import os
import socket
from typing import Any

import click

from sidecar.cli.options import config_errors
from sidecar.cli.serve import PORT


@click.command("demo")
@click.option(
    "--duration",
    type=click.FloatRange(0, 1e9),
    metavar="SECONDS",
    help="End after this long; 0 is never. Default: never in a terminal, else after one round of the scenes.",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="Needs SIDECAR_TOKEN unless loopback.")
@click.option("--port", type=PORT, help="For /ui and the calls. Default: 8787, or any if that is taken.")
@click.option("--ops-host", default="127.0.0.1", show_default=True, help="Safe to expose.")
@click.option("--ops-port", type=PORT, help="For /metrics. Default: 9464, or any if that is taken.")
@click.option("--log", metavar="FILE", help="Append a JSON line for each call; - is standard output.")
def command(duration: float | None, port: int | None, ops_port: int | None, **others: Any) -> None:
    """Watch simulated agents live through retries, a queue, an outage and a cache break.

    It needs no key and no network, and reads none of your settings.
    """
    from sidecar.app import Options
    from sidecar.cli.running import run_async
    from sidecar.cli.views.pieces import open_console
    from sidecar.cli.views.show import show
    from sidecar.demo.story import SECONDS
    from sidecar.server.guard import is_loopback

    options = Options(
        port=_if_free(Options.port) if port is None else port,
        ops_port=_if_free(Options.ops_port) if ops_port is None else ops_port,
        **others,
    )
    token = None if is_loopback(options.host) else os.environ.get("SIDECAR_TOKEN", "").strip()
    console = open_console(stderr=options.log == "-")
    if duration is None:
        duration = 0 if console.is_terminal else SECONDS
    with config_errors():
        run_async(show(options, token, duration, console))


def _if_free(port: int) -> int:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return 0
    return port
