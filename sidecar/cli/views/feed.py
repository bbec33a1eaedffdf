"""Events as lines of a running commentary, with the spend so far."""

import time

from rich.console import Console
from rich.text import Text

from sidecar.cli.views.activity import MAX_RUNNING
from sidecar.cli.views.figures import duration, share, tokens, usd, words
from sidecar.cli.views.ledger import Ledger
from sidecar.cli.views.pieces import place, text
from sidecar.core.bounded import Recent
from sidecar.core.events import (
    Admitted,
    CacheBroke,
    CircuitChanged,
    Event,
    FellBack,
    Finished,
    Queued,
    Retrying,
)
from sidecar.core.record import CallRecord, Outcome

CIRCUIT_NEWS = {
    "open": ("circuit open: calls skip this model", "red"),
    "half_open": ("circuit half open: one call probes it", "yellow"),
    "closed": ("circuit closed: calls flow again", "green"),
}


class Feed:
    def __init__(self, console: Console) -> None:
        self.ledger = Ledger()
        self._console = console
        self._heading: Text | None = None
        self._started = time.monotonic()
        self._agents: Recent[str, str] = Recent(MAX_RUNNING)

    def heading(self, title: str, sentence: str) -> None:
        """It waits for the next line, so that only the caller of `show` can meet a closed pipe."""
        self._heading = Text.assemble((f"\n{title}. ", "bold cyan"), (sentence, "cyan"))

    def show(self, event: Event) -> None:
        if isinstance(event, Queued | Admitted):
            self._agents.put(event.call_id, event.agent)
        elif isinstance(event, Finished):
            self._agents.put(event.call_id, event.record.agent)
            self.ledger.add(event.record)
        if news := self._news(event):
            if self._heading:
                self._console.print(self._heading)
                self._heading = None
            minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
            agent = self._agents.get(event.call_id, "")
            clock = Text(f"{minutes}:{seconds:02} ", "dim")
            self._console.print(clock + text(f"{agent:<11}", "bold") + text(f"{event.model:<18}") + news)

    def _news(self, event: Event) -> Text | None:
        match event:
            case Queued():
                return Text(f"… queued as {event.priority}", "blue")
            case Retrying():
                return text(f"↻ {words(event.reason)}: retry in {duration(event.delay_ms / 1000)}", "yellow")
            case FellBack():
                return text(f"→ {words(event.reason)}: falls back to {event.to_model}", "magenta")
            case CircuitChanged():
                sentence, colour = CIRCUIT_NEWS[event.state]
                return Text(f"● {sentence}", colour)
            case CacheBroke(cache_break=found):
                return text(f"◆ cache break: {place(found)}, {usd(found.cost_usd)} lost", "bold yellow")
            case Finished():
                return self._result(event.record)
        return None

    def _result(self, record: CallRecord) -> Text:
        usage = record.attempts[-1].usage if record.attempts else None
        if record.outcome is not Outcome.OK or usage is None:
            return text(f"✗ {record.outcome} {words(record.error or '')}", "red")
        figures = f"{tokens(usage.prompt):>5} in {share(usage.cache_read, usage.prompt):>4} cached"
        total = f"  total {usd(self.ledger.total().cost_usd)}"
        return Text.assemble(("✓ ", "green"), f"{figures} {usd(record.cost_usd):>8}", (total, "dim"))
