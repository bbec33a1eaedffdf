"""The endurance trials, against a real `sidecar serve`. docs/benchmarks.md says what each does."""

import sys

import click
import uvloop

from tests.bench import machine
from tests.bench.tables import MANUAL, Table, write_into
from tests.endurance.trials import TRIALS

VERDICTS = {True: "yes", False: "**no**", None: "too short to tell"}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(TRIALS)))
@click.option("--short", is_flag=True, help="Thousands of calls, as in CI.")
@click.option("--write-docs", is_flag=True, help="Put the tables into docs/benchmarks.md.")
def main(names, short, write_docs):
    """Run the trials, print Markdown, and exit 1 if a claim does not hold. With no names, run them all."""
    if short and write_docs:
        raise click.UsageError("--write-docs takes the full form.")
    machine.leave_the_network()
    machine.take_the_load_core()
    failed = False
    for name in names or TRIALS:
        findings = uvloop.run(TRIALS[name](short))
        rows = [[claim, measured, VERDICTS[holds]] for claim, measured, holds in findings]
        table = Table(f"endurance-{name}", [f"`{name}`", "Measured", "Holds"], rows)
        print(table.markdown(), end="\n\n", flush=True)
        failed |= any(finding.holds is False for finding in findings)
        if write_docs:
            write_into(MANUAL, [table])
    sys.exit(failed)


if __name__ == "__main__":
    main()
