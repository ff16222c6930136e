"""Do the actions depend on what each camera shows?"""

import pytest

from probes.fixtures import decide, registered


@pytest.mark.scene
@pytest.mark.parametrize("case", registered("scene"))
def test_another_scene_is_larger_than_sampling_noise(study, case):
    ratio = study.ratio_to_floor(case.condition)
    assert decide(ratio, passes=ratio.above(case.pass_above), fails=ratio.below(case.fail_below))
