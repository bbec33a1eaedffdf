"""One frame of `top`."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from sidecar.cli.views.activity import RunningCall
from sidecar.cli.views.figures import duration, plural, share, tokens, usd
from sidecar.cli.views.pieces import headline, losses, name, place, table, text
from sidecar.core.record import CallRecord
from sidecar.core.status import DomainStatus, Status

MAX_DOMAINS = 6
WIDE = 110  # columns from which a call's row has room for its tokens
STYLES = {
    "ok": "green", "closed": "green", "running": "bold blue", "queued": "cyan", "cancelled": "dim",
    "retrying": "bold yellow", "stalled": "bold yellow", "half_open": "bold yellow",
}  # fmt: skip
WORST_FIRST = ("open", "half_open", "closed")


@dataclass(frozen=True)
class Frame:
    url: str
    status: Status
    running: list[RunningCall]
    finished: list[CallRecord]
    now: float
    problem: str | None = None  # why the rest is out of date


def draw(frame: Frame, width: int, height: int) -> RenderableType:
    lines = list(_summary(frame))
    for line in lines:
        line.no_wrap, line.overflow = True, "ellipsis"
    parts: list[RenderableType] = [*lines, ""]
    room = height - len(parts) - 1
    if frame.status.domains:
        domains = _domains(frame.status.domains)
        parts += [domains, ""]
        room -= domains.row_count + 2
    if frame.running or frame.finished:
        return Group(*parts, _calls(frame, max(room, 1), wide=width >= WIDE))
    return Group(*parts, text(f'No calls yet. To point agents here: eval "$(sidecar env --url {frame.url})"'))


def _state(state: str) -> Text:
    return Text(state.replace("_", "-"), STYLES.get(state, "bold red"))


def _summary(frame: Frame) -> Iterator[Text]:
    status, spend = frame.status, frame.status.spend
    about = text(f" {status.version} · {frame.url} · up {duration(status.uptime)}", "dim")
    alarms = [
        frame.problem,
        status.draining and "draining",
        status.fleet_connected is False and "fleet unreachable",
    ]
    yield Text.assemble(
        ("sidecar", "bold blue"), about, *(text(f"  {alarm}", "bold red") for alarm in alarms if alarm)
    )
    yield Text.assemble(("Spend  ", "dim"), headline(spend))
    yield Text.assemble(("Cache  ", "dim"), losses(spend))
    queued = ", ".join(f"{depth:,} {priority}" for priority, depth in status.queued.items() if depth)
    saved = f"{plural(spend.recovered_calls, 'call')} saved by retries"
    yield Text.assemble(
        ("Load   ", "dim"), f"{status.in_flight:,} in flight · queued: {queued or 'none'} · {saved}"
    )


def _domains(domains: list[DomainStatus]) -> Table:
    result = table("Model", "In flight", "Queued", "Paced", "Circuit")
    ranked = sorted(
        domains, key=lambda each: (WORST_FIRST.index(each.circuit), -each.queued, each.provider, each.model)
    )
    for domain in ranked[:MAX_DOMAINS]:
        paced = duration(domain.paced_for) if domain.paced_for else "-"
        route = name(f"{domain.provider}/{domain.model}")
        result.add_row(route, f"{domain.in_flight:,}", f"{domain.queued:,}", paced, _state(domain.circuit))
    if len(domains) > MAX_DOMAINS:
        result.add_row(Text(f"and {len(domains) - MAX_DOMAINS:,} more", "dim"))
    return result


def _calls(frame: Frame, room: int, *, wide: bool) -> Table:
    """Running calls, then the latest finished ones, which keep at least a third of the rows."""
    running = frame.running[: room - min(len(frame.finished), room // 3)]
    rows = [_running_row(call, frame.now) for call in running]
    rows += map(_finished_row, frame.finished[: room - len(rows)])
    result = Table(box=None, pad_edge=False, header_style="bold dim", expand=True)
    result.add_column("State", width=9)
    result.add_column("Agent", no_wrap=True, max_width=18 if wide else 11)
    result.add_column("Model", no_wrap=True, max_width=32 if wide else 20)
    figures = ["Time", "Prompt", "Cached", "Output", "Cost"] if wide else ["Time", "Cost"]
    for heading in figures:
        result.add_column(heading, justify="right", no_wrap=True, min_width=6)
    result.add_column("", no_wrap=True, ratio=1)
    for row in rows:
        result.add_row(*(row.get(str(column.header), "") for column in result.columns))
    return result


def _running_row(call: RunningCall, now: float) -> dict[str, Text | str]:
    return {
        "State": _state(call.state),
        "Agent": name(call.agent),
        "Model": name(call.route),
        "Time": duration(now - call.since),
        "": name(call.note, "dim"),
    }


def _finished_row(record: CallRecord) -> dict[str, Text | str]:
    row: dict[str, Text | str] = {
        "State": _state(record.outcome),
        "Agent": name(record.agent),
        "Model": name(f"{record.provider}/{record.model}"),
        "Time": duration(record.duration_ms / 1000),
        "": Text(" · ").join(_notes(record)),
    }
    if usage := record.usage:
        row |= {"Prompt": tokens(usage.prompt), "Cached": share(usage.cache_read, usage.prompt)}
        row |= {"Output": tokens(usage.output), "Cost": usd(record.cost_usd)}
    return row


def _notes(record: CallRecord) -> Iterator[Text]:
    if record.cache_break:
        yield text(f"◆ {place(record.cache_break)}", "yellow")
    if record.error:
        yield text(record.error, "red")
    if len(record.attempts) > 1:
        yield Text(plural(len(record.attempts), "attempt"), "dim")
    if record.queue_ms >= 100:
        yield Text(f"queued {duration(record.queue_ms / 1000)}", "dim")
