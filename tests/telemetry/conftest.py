import pytest

from sidecar.telemetry.hub import Telemetry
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
