"""The report on a ledger, as tables or as JSON."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict
from rich.console import RenderableType, group

from sidecar.cli.views.bill import recoveries
from sidecar.cli.views.figures import tokens, usd
from sidecar.cli.views.ledger import Ledger, Rows
from sidecar.cli.views.pieces import explain, headline, losses, spend_table, table

EXPLAINED = 5
USD_DIGITS = 9  # enough for one token of the cheapest model, and too few for the noise of adding floats


def _breakdowns(ledger: Ledger, limit: int) -> dict[str, Rows]:
    return {
        "agent": ledger.by_agent(limit),
        "model": ledger.by_model(limit),
        "session": ledger.by_session(limit),
    }


@group()
def as_tables(ledger: Ledger, limit: int) -> Iterator[RenderableType]:
    total = ledger.total()
    yield headline(total)
    for kind, rows in _breakdowns(ledger, limit).items():
        yield from ("", spend_table(kind.title(), rows))
    yield ""
    yield from recoveries(ledger)
    yield losses(total)
    if total.cache_breaks:
        causes = table("Cause", "Breaks", "Tokens", "Lost")
        for cause, waste in ledger.by_cause():
            causes.add_row(cause, f"{waste.breaks:,}", tokens(waste.tokens), usd(waste.cost_usd))
        yield from ("", causes)
    for incident in ledger.incidents(min(limit, EXPLAINED)):
        yield from ("", *explain(incident, examples=1))


def as_json(ledger: Ledger, limit: int) -> dict[str, Any]:
    report: dict[str, Any] = {"total": _figures(ledger.total())}
    for kind, rows in _breakdowns(ledger, limit).items():
        report[f"by_{kind}"] = [{kind: label, **_figures(row)} for label, row in rows]
    report["by_cause"] = [{"cause": cause, **_figures(waste)} for cause, waste in ledger.by_cause()]
    return report


def _figures(row: Any) -> dict[str, float | None]:
    return {field: value and round(value, USD_DIGITS) for field, value in asdict(row).items()}
