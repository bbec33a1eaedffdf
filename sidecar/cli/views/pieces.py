"""The tables and sentences that the bill, the report and `top` have in common."""

import re
from collections.abc import Iterator
from io import TextIOWrapper
from itertools import takewhile

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from sidecar.cli.terminal import printable
from sidecar.cli.views.figures import plural, share, tokens, usd, words
from sidecar.cli.views.ledger import Incident, Rows
from sidecar.core.record import CacheBreak, Excerpt
from sidecar.core.status import Spend

UNWRAPPED = 200  # columns, where the output is a file or a pipe


def open_console(*, stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if isinstance(console.file, TextIOWrapper):
        console.file.reconfigure(errors="replace")  # not every locale can spell every name
    if not console.is_terminal:
        console.width = UNWRAPPED
    return console


def text(untrusted: str, style: str = "") -> Text:
    return Text(printable(untrusted), style)


def name(untrusted: str, style: str = "") -> Text:
    """Text for a table's cell. Its column gives way when the terminal is narrow."""
    return Text(printable(untrusted), style, no_wrap=True, overflow="ellipsis")


def table(*headings: str, names: int = 1) -> Table:
    """A table whose first columns hold names, and the others figures."""
    result = Table(box=None, pad_edge=False, header_style="bold dim")
    for heading in headings[:names]:
        result.add_column(heading, max_width=60)
    for heading in headings[names:]:
        result.add_column(heading, justify="right", no_wrap=True)
    return result


def cost(spend: Spend) -> str:
    """Real spend. Calls without a price are never shown as free."""
    if not spend.unpriced_calls:
        return usd(spend.cost_usd)
    return f"≥{usd(spend.cost_usd)}" if spend.cost_usd else usd(None)


def spend_table(heading: str, rows: Rows) -> Table:
    plan = ["Plan"] if any(row.subscription_usd for _, row in rows) else []
    result = table(heading, "Calls", "Prompt", "Cached", "Output", "Cost", *plan, "Breaks", "Lost")
    for label, row in rows:
        result.add_row(
            name(label),
            f"{row.calls:,}",
            tokens(row.prompt_tokens),
            share(row.cache_read_tokens, row.prompt_tokens),
            tokens(row.output_tokens),
            cost(row),
            *(usd(row.subscription_usd) for _ in plan),
            f"{row.cache_breaks:,}",
            Text(usd(row.cache_break_usd), "yellow") if row.cache_break_usd else "-",
        )
    return result


def headline(spend: Spend) -> Text:
    amount = "An unknown cost" if spend.unpriced_calls and not spend.cost_usd else cost(spend)
    parts = [Text.assemble((amount, "bold"), f" for {plural(spend.calls, 'call')}")]
    if spend.subscription_usd:
        parts.append(Text(f"{usd(spend.subscription_usd)} covered by a plan"))
    if spend.unpriced_calls:
        parts.append(Text(f"{spend.unpriced_calls:,} without a price", "yellow"))
    if spend.failed_calls:
        parts.append(Text(f"{spend.failed_calls:,} failed", "red"))
    if spend.prompt_tokens:
        parts.append(Text(f"{share(spend.cache_read_tokens, spend.prompt_tokens)} of input cached", "green"))
    return Text(" · ").join(parts)


def losses(spend: Spend) -> Text:
    if not spend.cache_breaks:
        return Text("No cache breaks.", "green")
    breaks = plural(spend.cache_breaks, "cache break")
    if not spend.cache_break_usd:
        return Text(f"{breaks}.", "bold yellow")
    part = share(spend.cache_break_usd, spend.cost_usd + spend.subscription_usd)
    return Text(f"{breaks} cost {usd(spend.cache_break_usd)}, {part} of the total.", "bold yellow")


def place(cache_break: CacheBreak) -> str:
    where = f" at {cache_break.where}" if cache_break.where else ""
    culprit = f" ({words(cache_break.culprit)})" if cache_break.culprit else ""
    return f"{cache_break.cause}{where}{culprit}"


def explain(incident: Incident, examples: int) -> Iterator[RenderableType]:
    """What broke and what that cost, the text that changed in the first few breaks, and the fix."""
    first = incident.examples[0]
    times = f"{incident.breaks:,} times, " if incident.breaks > 1 else ""
    figures = f": {times}{tokens(incident.tokens)} tokens, {usd(incident.cost_usd)}"
    yield Text.assemble(("◆ ", "yellow"), text(place(first), "bold"), text(f" in {incident.agent}"), figures)
    for number, each in enumerate(incident.examples[:examples], start=1):
        if each.excerpt:
            if incident.breaks > 1:
                yield Text(f"  {number}. {tokens(each.tokens)} tokens, {usd(each.cost_usd)}", "dim")
            yield from (Padding.indent(line, 2) for line in _difference(each.excerpt))
    if first.fix:
        yield Padding.indent(text(first.fix), 2)


def _difference(excerpt: Excerpt) -> Iterator[Text]:
    """The two texts, with the words that differ in colour."""
    before, after = (re.split(r"\b", printable(side)) for side in (excerpt.before, excerpt.after))
    head = _in_common(before, after)
    tail = _in_common(before[head:][::-1], after[head:][::-1])
    for sign, parts, colour in (("- ", before, "red"), ("+ ", after, "green")):
        end = len(parts) - tail
        start, changed, rest = map("".join, (parts[:head], parts[head:end], parts[end:]))
        yield Text.assemble((sign, colour), (start, "dim"), (changed, f"bold {colour}"), (rest, "dim"))


def _in_common(first: list[str], second: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second)))
