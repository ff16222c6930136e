"""How far may each camera, and the state, be disturbed before the actions move by much of what people's differ by?"""

import pytest

from probes.fixtures import decide, finds_nothing, registered
from probes.gate.tolerances import shrunk


@pytest.mark.tolerance
@pytest.mark.parametrize("case", registered("tolerance"))
def test_the_needed_dose_is_within_the_noise(sheet, case):
    found = sheet.tolerance(case)
    passes, fails = found.within >= found.needed, found.beyond <= found.needed
    assert decide(found.estimate, passes=passes, fails=fails, detail=found.detail)


@pytest.mark.tolerance
@pytest.mark.parametrize("case", registered("tolerance_kept"))
def test_no_tolerance_has_shrunk(study, baseline, case):
    assert finds_nothing(shrunk(study, baseline, case))
