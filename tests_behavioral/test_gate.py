"""Is this checkpoint worse than the baseline, on the same states and draws?"""

import pytest

from probes.fixtures import decide, registered


@pytest.mark.gate
@pytest.mark.parametrize("case", registered("gate"))
def test_no_worse_than_the_baseline(study, baseline, case):
    found = baseline.compare(study, case)
    assert decide(found.change, passes=found.within_margin, fails=found.beyond_margin, detail=found.diagnosis)
