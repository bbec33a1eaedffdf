"""`sidecar run`."""

from pathlib import Path

import click

from sidecar.cli.options import config_errors, config_option
from sidecar.cli.serve import PORT


@click.command("run", context_settings={"allow_interspersed_args": False})
@config_option
@click.option("--port", type=PORT, default=0, help="The data port. Default: a free one.")
@click.option("--ops-port", type=PORT, default=0, help="For /metrics. Default: a free one.")
@click.option("--log", type=click.Path(dir_okay=False), help="Append the call records to this file.")
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True)
@config_errors()
def command(
    config_path: Path | None, port: int, ops_port: int, log: str | None, words: tuple[str, ...]
) -> None:
    """Run an agent, or any program that uses an SDK, through a sidecar. Then print the bill.

    \b
    sidecar run -- claude
    sidecar run --log calls.jsonl -- python agent.py
    """
    if log == "-":
        raise click.BadParameter("standard output belongs to the command; name a file", param_hint="--log")
    from sidecar.app import Options
    from sidecar.cli.wrapping import wrap

    wrap(words, Options(config=config_path, port=port, ops_port=ops_port, log=log))
