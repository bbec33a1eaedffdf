"""What each optional feature adds to a call."""

import asyncio
import ssl
import subprocess
from contextlib import asynccontextmanager

import trustme

from tests.bench import machine
from tests.bench.cases import AGENT, SMALL
from tests.bench.tables import Table, seconds, size
from tests.programs.process import TOOLS, eventually, free_port

MANY_MODELS = {
    "models": {
        f"m{n}": {"provider": "openai", "model": f"gpt-{n}", "fallbacks": ["xai/a"]} for n in range(1000)
    }
}
LIMITS = {"admission": {"per_domain": 100, "per_owner": 100}}
BUDGETS = {"budgets": {"per_owner_usd": 1000, "per_day_usd": 100_000}}
REPAIRS = {"cache": {"repair": ["tool_order", "breakpoints", "cache_key", "fan_out"]}}


async def features(rig):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    async with rig.provider.listening(tls) as tls_url, _valkey() as fleet_url:
        with authority.cert_pem.tempfile() as trusted:
            variants = _variants(rig, tls_url, trusted, fleet_url)
            yield await _compare(rig, variants)


def _variants(rig, tls_url, trusted, fleet_url):
    spans = {"OTEL_EXPORTER_OTLP_ENDPOINT": rig.provider_url, "OTEL_BSP_SCHEDULE_DELAY": "50"}
    fleet = {"SIDECAR_FLEET_URL": fleet_url}
    return {
        "Defaults": rig.sidecar(),
        "TLS to the provider": rig.sidecar(tls_url, env={"SSL_CERT_FILE": trusted}),
        "The log": rig.sidecar(options=["--log", "calls.jsonl"]),
        "Spans": rig.sidecar(env=spans),
        "Budgets": rig.sidecar(config=BUDGETS),
        "All cache repairs": rig.sidecar(config=REPAIRS),
        "1,000 configured models": rig.sidecar(config=MANY_MODELS),
        "The fleet": rig.sidecar(env=fleet),
        "The fleet, with shared limits and budgets": rig.sidecar(env=fleet, config=LIMITS | BUDGETS),
    }


async def _compare(rig, variants):
    table = Table("features", ["", "CPU: 1 KB call", "CPU: agent call", "Memory", "Launch to first answer"])
    async with rig.running(*variants.values()) as sidecars:
        small, agent = [await rig.cpu(sidecars, case) for case in (SMALL, AGENT)]
        for title, one in variants.items():
            table.add(
                title, seconds(small[one]), seconds(agent[one]), size(one.memory), seconds(one.start_up)
            )
            assert (await one.metrics())("fleet_connected") == ("fleet" in title)
        assert rig.provider.span_batches
        assert (variants["The log"].folder / "calls.jsonl").stat().st_size
    return table


@asynccontextmanager
async def _valkey():
    port = free_port()
    command = [TOOLS / "bin/valkey-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    server = await asyncio.create_subprocess_exec(
        *machine.on_core(machine.LOAD_CORE, command), stdout=subprocess.DEVNULL
    )

    def listening():
        assert machine.is_listening(port)

    try:
        await eventually(listening)
        yield f"valkey://127.0.0.1:{port}"
    finally:
        server.kill()
        await server.wait()
