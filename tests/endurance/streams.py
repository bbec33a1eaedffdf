"""A thousand open streams take under 100 KB each."""

from tests.bench.provider import CannedProvider
from tests.bench.rig import Rig, Settings
from tests.bench.streams import STEADY_CROWDS, memory_per_stream
from tests.bench.tables import size
from tests.endurance.stage import Finding


async def open_streams():
    provider, findings = CannedProvider(), []
    async with provider.listening() as url:
        rig = Rig(Settings(peers=(), cases=(), rounds=1, quick=True), url, provider)
        for title, case, at_once in STEADY_CROWDS:
            held = await memory_per_stream(rig, rig.sidecar(), case, at_once)
            findings.append(Finding(f"Under 100 KB each: {title}", size(held).text, held < 100_000))
    return findings
