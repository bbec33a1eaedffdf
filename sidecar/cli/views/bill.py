"""What a run cost, what recovery saved it from, and why its prompt cache broke."""

from collections.abc import Iterator

from rich.console import RenderableType, group
from rich.text import Text

from sidecar.cli.views.figures import plural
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
    if total.recovered_calls:
        yield recoveries(ledger)
    yield losses(total)
    incidents = ledger.incidents(MAX_INCIDENTS)
    for incident in incidents:
        yield from ("", *explain(incident, EXAMPLES))
    if unlisted := total.cache_breaks - sum(incident.breaks for incident in incidents):
        yield from ("", Text(f"And {plural(unlisted, 'cheaper break')} elsewhere."))
    if ledger.advice:
        yield from ("", text(ledger.advice))


def recoveries(ledger: Ledger) -> Text:
    saved = f"Retries saved {plural(ledger.total().recovered_calls, 'call')}"
    kinds = ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind, count in ledger.survived.most_common())
    failures = plural(ledger.survived.total(), "failed attempt")
    fallbacks = f" A fallback answered {ledger.fallback_calls:,} of them." if ledger.fallback_calls else ""
    return Text.assemble((saved, "bold green"), text(f" from {failures} ({kinds}).{fallbacks}"))
