"""The benchmark. docs/benchmarks.md has its method and its results."""

import asyncio
import gc
import json
from datetime import date
from pathlib import Path

import click

from tests.bench import commands, features, machine, policies, speed, streams
from tests.bench.cases import CORE, SHAPES
from tests.bench.peers import PEER_TYPES
from tests.bench.provider import CannedProvider
from tests.bench.rig import Rig, Settings
from tests.bench.tables import MANUAL, Table, write_into

SECTIONS = {
    "core": speed.core,
    "shapes": speed.shapes,
    "features": features.features,
    "streams": streams.open_streams,
    "stall": streams.stall,
    "queueing": policies.queueing,
    "priority": policies.priority,
    "pacing": policies.pacing,
    "commands": commands.start_up,
    "report": commands.report,
    "cache": commands.cache,
    "telemetry": commands.telemetry,
}
SECTION_OF = dict.fromkeys(CORE, "core") | dict.fromkeys(SHAPES, "shapes")
FILE = click.Path(dir_okay=False, resolve_path=True, path_type=Path)


@click.command(epilog=f"Sections: {', '.join(SECTIONS)}.\n\nCases: {', '.join(SECTION_OF)}.")
@click.argument("names", nargs=-1, type=click.Choice([*SECTIONS, *SECTION_OF]), metavar="[SECTION|CASE]...")
@click.option("--peer", "peers", multiple=True, type=click.Choice([*PEER_TYPES, "none"]), help="Repeatable.")
@click.option("--quick", is_flag=True, help="One short round, without Portkey and LiteLLM.")
@click.option("--rounds", type=click.IntRange(1), help="The default is 3.")
@click.option("--json", "json_path", type=FILE, help="Write the figures there too, in seconds and bytes.")
@click.option("--write-docs", is_flag=True, help="Put the tables into docs/benchmarks.md.")
@click.option(
    "--profile",
    type=FILE,
    help="Profile the sidecar in one case: FILE.prof with cProfile, FILE.svg or FILE.txt with py-spy.",
)
def main(names, peers, quick, rounds, json_path, write_docs, profile):
    """Measure the sidecar, and print Markdown. With no names, run everything."""
    if write_docs and (quick or peers or profile or set(names) & set(SECTION_OF)):
        raise click.UsageError("--write-docs takes whole sections, measured in full beside every peer.")
    usual_peers = () if profile else ("tensorzero", "aiohttp", "nginx") if quick else PEER_TYPES
    peers = tuple(name for name in peers or usual_peers if name != "none")
    sections = dict.fromkeys(SECTION_OF.get(name, name) for name in names or SECTIONS)
    extras = {"py-spy": profile, "valkey": "features" in sections}
    machine.install([*peers, *(program for program, needed in extras.items() if needed)])
    machine.leave_the_network()
    machine.take_the_load_core()
    gc.freeze()
    gc.disable()

    settings = Settings(peers, names, rounds or (1 if quick else 3), quick, profile)
    tables = asyncio.run(measure(sections, settings, write_docs))
    if json_path:
        json_path.write_text(json.dumps({table.name: table.plain() for table in tables}, indent=1))


async def measure(sections, settings, write_docs):
    tables = [Table("machine", ["Measured on", "Date"], [[machine.describe(), str(date.today())]])]
    print(tables[0].markdown(), end="\n\n")
    provider = CannedProvider()
    async with provider.listening() as url:
        rig = Rig(settings, url, provider)
        for section in sections:
            async for table in SECTIONS[section](rig):
                print(table.markdown(), end="\n\n", flush=True)
                tables.append(table)
                if write_docs:  # at once, so that a later failure loses nothing
                    write_into(MANUAL, [tables[0], table])
    return tables


if __name__ == "__main__":
    main()
