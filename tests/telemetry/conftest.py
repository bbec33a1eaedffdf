import threading

import pytest

from sidecar.telemetry.hub import Telemetry
from tests.telemetry.collector import Collector
from tests.telemetry.samples import load


@pytest.fixture
def make_telemetry():
    made = []

    def make(environ=None, log=None, load=load):
        made.append(Telemetry(environ or {}, log and str(log), load))
        return made[-1]

    yield make
    for telemetry in made:
        telemetry.close()


@pytest.fixture
def telemetry(make_telemetry):
    return make_telemetry()


@pytest.fixture
def collector():
    with Collector() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.answering.set()
        server.shutdown()
