import pytest

from tests.bench import machine
from tests.endurance.trials import TRIALS

pytestmark = pytest.mark.programs


@pytest.mark.parametrize("name", TRIALS)
async def test_every_claim_of_the_trial_holds(name):
    machine.allow_many_files()
    findings = await TRIALS[name](short=True)
    assert findings
    assert [finding for finding in findings if finding.holds is False] == []
