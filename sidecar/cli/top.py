"""`sidecar top`: a running sidecar, live in the terminal."""

import os
import select
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from threading import Thread

import click
from rich.console import Console
from rich.live import Live

from sidecar.cli.views.activity import Activity
from sidecar.cli.views.pieces import open_console
from sidecar.cli.views.remote import Listing, Remote, Unavailable, address_options, base_url
from sidecar.cli.views.screen import Frame, draw
from sidecar.core.record import CallRecord
from sidecar.core.status import Status

REFRESH = 0.5  # seconds


@click.command("top")
@address_options
@click.option(
    "--once", is_flag=True, help="Print one frame and exit, as it does when the output is no terminal."
)
def command(url: str, host: str | None, port: int | None, once: bool) -> None:
    """Watch calls, queues, circuits and spend. Press q to quit."""
    remote, activity, console = Remote(base_url(url, host, port)), Activity(), open_console()
    frame = _fetch(remote, activity, console.height)
    if once or not console.is_terminal:
        with console.capture() as padded:
            console.print(draw(frame, *console.size))
        print(*map(str.rstrip, padded.get().split("\n")[:-1]), sep="\n")
        return
    Thread(target=_follow, args=(remote, activity), daemon=True).start()
    with suppress(KeyboardInterrupt):
        _show(frame, remote, activity, console)


def _fetch(remote: Remote, activity: Activity, rows: int) -> Frame:
    status = remote.get("/status", Status)
    finished = remote.get(f"/calls?limit={rows}", Listing[CallRecord]).data
    return Frame(remote.url, status, activity.oldest_first(), finished, time.monotonic())


def _follow(remote: Remote, activity: Activity) -> None:
    while True:
        with suppress(Unavailable):
            for event in remote.events():
                activity.apply(event, time.monotonic())
        activity.clear()
        time.sleep(REFRESH)


def _show(frame: Frame, remote: Remote, activity: Activity, console: Console) -> None:
    with Live(console=console, screen=True, auto_refresh=False) as live, _keyboard() as next_key:
        while True:
            live.update(draw(frame, *console.size), refresh=True)
            if next_key(REFRESH) in (b"q", b"Q"):
                return
            try:
                frame = _fetch(remote, activity, console.height)
            except Unavailable:
                frame = replace(frame, running=[], problem="reconnecting")


@contextmanager
def _keyboard() -> Iterator[Callable[[float], bytes | None]]:
    """Give a function that waits for a key, at most that many seconds."""
    if sys.platform == "win32" or not sys.stdin.isatty():
        yield time.sleep
        return
    import termios
    import tty

    settings = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin)
    try:
        yield lambda seconds: os.read(0, 1) if select.select([0], [], [], seconds)[0] else None
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, settings)
