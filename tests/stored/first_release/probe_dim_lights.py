import pytest

from probes import Inputs, State, condition
from probes.fixtures import decide, registered


@condition("exterior", "wrist")
def dim_lights(state: State) -> Inputs:
    exterior, wrist = (frame.map(lambda pixels: pixels // 2) for frame in (state.inputs.exterior, state.inputs.wrist))
    return state.inputs.replace(exterior=exterior, wrist=wrist)


@pytest.mark.lighting
@pytest.mark.parametrize("case", registered("lighting"))
def test_dim_lights_are_almost_free(study, case):
    ratio = study.ratio_to_floor(case.condition)
    assert decide(ratio, passes=ratio.below(case.pass_below), fails=ratio.above(case.fail_above))
