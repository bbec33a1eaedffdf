"""The demo as its user sees it: where to look, the commentary, and the bill."""

import asyncio
import signal
from collections.abc import AsyncIterator

from rich.console import Console
from rich.live import Live
from rich.text import Text

from sidecar.app import Options, Sidecar
from sidecar.cli.views.bill import bill
from sidecar.cli.views.feed import Feed
from sidecar.cli.views.pieces import headline
from sidecar.cli.views.remote import events_in
from sidecar.demo.stage import set_stage
from sidecar.demo.story import Story

INVITATION = "None of that money was real. To see your own agent's bill: "


async def show(options: Options, token: str | None, duration: float, console: Console) -> None:
    loop, stop, feed = asyncio.get_running_loop(), asyncio.Event(), Feed(console)
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(signal_number, stop.set)
    async with set_stage(options, token) as (sidecar, provider, http):
        if duration > 0:
            loop.call_later(duration, stop.set)
        page = f"{sidecar.url}/ui" + ("?key=$SIDECAR_TOKEN" if token else "")
        console.print(_welcome(sidecar, page, duration))
        story = asyncio.create_task(Story(provider, http, feed.heading, stop).play())
        story.add_done_callback(lambda _: sidecar.telemetry.events.close())
        try:
            with sidecar.telemetry.events.subscribe() as frames:
                await _follow(frames, feed, page, console)
        finally:
            stop.set()
            await story
    console.print(
        "", bill(feed.ledger), "", Text.assemble(INVITATION, ("sidecar run -- claude", "bold")), sep="\n"
    )


def _welcome(sidecar: Sidecar, page: str, duration: float) -> Text:
    ending = f"It ends after {duration:g} s." if duration > 0 else "Ctrl-C ends it, and shows the bill."
    return Text.assemble(
        ("sidecar demo", "bold blue"),
        ": a real sidecar between simulated agents and a fake provider.\n\n",
        *("  Live page  ", (page, "underline"), "\n"),
        *("  Metrics    ", (f"{sidecar.ops_url}/metrics", "underline"), "\n"),
        f"  Terminal   sidecar top --url {sidecar.url}\n\n",
        (ending, "dim"),
    )


async def _follow(frames: AsyncIterator[bytes], feed: Feed, page: str, console: Console) -> None:
    """In a terminal, the totals and the page's address stay in view below the lines."""
    with Live(console=console, auto_refresh=False, transient=True) as footer:
        async for batch in frames:
            for event in events_in(batch):
                feed.show(event)
            footer.update(
                Text("\n") + headline(feed.ledger.total()) + Text(f" · {page}", "dim"), refresh=True
            )
