"""Is this checkpoint worse than the baseline, on the same states and draws?"""

import pytest

from probes.fixtures import decide, registered


@pytest.mark.gate
@pytest.mark.parametrize("case", registered("gate"))
def test_no_worse_than_the_baseline(study, baseline, case):
    change = baseline.change(study, case)
    assert decide(change, passes=change.inside(case.margin), fails=change.outside(case.margin))
