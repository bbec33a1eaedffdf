"""How long `sidecar report` takes on big logs, and how much memory. Run: python -m tests.bench.report"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec

from sidecar.core.record import CacheReport
from tests.telemetry.samples import BREAK, attempt, record


def write_log(path, records, turns_per_session):
    call = record(trace_id="0" * 32, requested_model="main", cache=CacheReport(cacheable_tokens=100))
    retried = [attempt(result="overloaded", status=529), attempt()]
    with path.open("wb") as log:
        for number in range(records):
            session = f"{number // turns_per_session:032x}"
            varied = msgspec.structs.replace(
                call, id=f"{number:032x}", session=session, owner=session, agent=f"agent-{number % 7}",
                model=f"model-{number % 5}", cost_usd=number % 997 / 10_000,
                cache_break=BREAK if number % 20 == 0 else None,
                attempts=retried if number % 25 == 0 else call.attempts,
            )  # fmt: skip
            log.write(msgspec.json.encode(varied) + b"\n")


def measure(path):
    started = time.perf_counter()
    child = subprocess.Popen([sys.executable, "-m", "sidecar", "report", path], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "calls.jsonl"
        for records, turns in ((100_000, 1), (1_000_000, 1), (1_000_000, 40)):
            write_log(path, records, turns)
            wall, cpu, megabytes = measure(path)
            print(
                f"{records:,} records, {turns} a session:",
                f"{wall:.1f} s, {cpu:.1f} s of CPU, {megabytes:.0f} MB",
            )
