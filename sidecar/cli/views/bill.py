"""What a run cost, what recovery saved it from, and why its prompt cache broke."""

from collections.abc import Iterator

from rich.console import RenderableType, group
from rich.text import Text

from sidecar.cli.views.figures import plural, words
from sidecar.cli.views.ledger import EXAMPLES, Ledger
from sidecar.cli.views.pieces import explain, headline, losses, spend_table, text

MAX_ROWS = 10
MAX_INCIDENTS = 20


@group()
def bill(ledger: Ledger) -> Iterator[RenderableType]:
    total = ledger.total()
    yield Text.assemble(("sidecar: ", "bold blue"), headline(total))
    yield from ("", spend_table("Model", ledger.by_model(MAX_ROWS)))
    if len(agents := ledger.by_agent(MAX_ROWS)) > 1:
        yield from ("", spend_table("Agent", agents))
    yield ""
    yield from recoveries(ledger)
    yield losses(total)
    incidents = ledger.incidents(MAX_INCIDENTS)
    for incident in incidents:
        yield from ("", *explain(incident, EXAMPLES))
    if unlisted := total.cache_breaks - sum(incident.breaks for incident in incidents):
        yield from ("", Text(f"And {plural(unlisted, 'cheaper break')} elsewhere."))
    if ledger.advice:
        yield from ("", text(ledger.advice))


def recoveries(ledger: Ledger) -> Iterator[Text]:
    if saved := ledger.total().recovered_calls:
        kinds = ", ".join(f"{count:,} {words(kind)}" for kind, count in ledger.survived.most_common())
        failures = f" from {plural(ledger.survived.total(), 'failed attempt')} ({kinds})."
        yield Text.assemble((f"Retries saved {plural(saved, 'call')}", "bold green"), text(failures))
    if ledger.fallback_calls:
        yield Text(f"A fallback answered {plural(ledger.fallback_calls, 'call')}.", "green")
