"""What a large config costs a call and the listing commands. Run: python -m tests.bench.catalog"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

from sidecar.catalog.keyring import Keyring
from sidecar.catalog.pricing import Pricer
from sidecar.catalog.snapshot import load_snapshot
from sidecar.core.api import Api
from sidecar.core.usage import Metering, Usage

CALLS = 20_000


def write_config(home, count):
    models = {f"m{n}": {"provider": "openai", "model": "gpt-5", "fallbacks": ["xai/a"]} for n in range(count)}
    (home / "config.yaml").write_text(json.dumps({"models": models}))


def per_call(environ):
    """Microseconds to route a call, find its key and price it: the first time, and after that."""
    snapshot, keyring, pricer = load_snapshot(None, environ), Keyring(environ), Pricer(environ)
    metering = Metering(usage=Usage(input=100, cache_read=9000, output=300))

    def call():
        target = snapshot.by_name("m0", Api.OPENAI_CHAT, keyring)[0]
        keyring.key_for(target.channel)
        pricer.cost(target, metering)

    timer = timeit.Timer(call, timer=time.process_time)
    return timer.timeit(1) * 1e6, min(timer.repeat(5, CALLS)) / CALLS * 1e6


def command_cpu(line, environ):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [sys.executable, "-m", "sidecar", *line.split()], env=environ, capture_output=True, check=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    with tempfile.TemporaryDirectory() as home:
        environ = {**os.environ, "SIDECAR_HOME": home, "OPENAI_API_KEY": "k"}
        for count in (1, 1000):
            write_config(Path(home), count)
            print(
                "{:,} models: first call {:,.0f} us, later ones {:.1f} us".format(count, *per_call(environ))
            )
            for line in ("models", "models sonnet", "providers", "auth list"):
                seconds = statistics.median(command_cpu(line, environ) for _ in range(3))
                print(f"  sidecar {line}: {seconds:.2f} s of CPU")


if __name__ == "__main__":
    main()
