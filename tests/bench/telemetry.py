"""The CPU time of all telemetry for one call, and of reading a record back.

python -m tests.bench.telemetry
"""

import tempfile
import threading
import time
from pathlib import Path

from sidecar.core.events import Admitted
from sidecar.telemetry.hub import Telemetry
from sidecar.telemetry.log import read_records
from tests.telemetry.collector import Collector
from tests.telemetry.samples import load, record

CALLS = 2000  # few enough that no queue overflows


def observe(environ, log):
    telemetry = Telemetry(environ, log, load)
    calls = [record(id=str(number)) for number in range(CALLS)]
    started = time.process_time()
    for call in calls:
        telemetry.event(Admitted(call.id, call.provider, call.model, call.agent, call.priority, 1, 0))
        telemetry.attempted(call.attempts[0])
        telemetry.settled(call, None, None)
    telemetry.close()
    return time.process_time() - started


def read(log):
    with log.open("rb") as file:
        started = time.process_time()
        assert sum(1 for _ in read_records(file)) == CALLS
        return time.process_time() - started


def main():
    with tempfile.TemporaryDirectory() as folder, Collector() as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        log = Path(folder, "calls.jsonl")
        seconds = {
            "metrics alone": observe({}, None),
            "with the log": observe({}, str(log)),
            "with spans, and their receiver": observe(collector.environ, None),
            "reading a record": read(log),
        }
        collector.shutdown()
    for name, total in seconds.items():
        print(f"{name:32}{total / CALLS * 1e6:6.1f} µs")


if __name__ == "__main__":
    main()
