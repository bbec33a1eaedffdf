"""Text that tries to take over a terminal or a page, and a way to see what a terminal is sent."""

import io
import re

from rich.console import Console

from sidecar.core.record import BreakCause, CacheBreak, CacheReport, Excerpt
from tests.telemetry.samples import attempt, record

HOSTILE = "\x1b]0;own\x07\x1b[2J\x9b1m[red]:smile:\r\u202e<img src=x onerror=alert(1)>"
COLOURS = re.compile(r"\x1b\[[0-9;]*m")


def hostile_record(**changes):
    broke = CacheBreak(
        cause=BreakCause.SYSTEM, where=HOSTILE, tokens=9, cost_usd=1, fix=HOSTILE, culprit=HOSTILE,
        excerpt=Excerpt(HOSTILE + "a", HOSTILE + "b"),
    )  # fmt: skip
    names = dict.fromkeys(("agent", "provider", "model", "session", "error"), HOSTILE)
    attempts = [attempt(result=HOSTILE, model=HOSTILE), attempt()]
    return record(**names, cache_break=broke, attempts=attempts, cache=CacheReport(advice=HOSTILE), **changes)


def shown(renderable, width=200):
    """What a terminal is sent, less the colours."""
    console = Console(file=io.StringIO(), force_terminal=True, width=width, height=50)
    console.print(renderable)
    return COLOURS.sub("", console.file.getvalue())


def assert_harmless(output):
    assert all(line.isprintable() for line in output.split("\n"))
    assert r"\x1b]0;own\x07" in output
    assert "[red]:smile:" in output
