"""The catalogue of faults does what its names say, since other tests rest on it."""

import json

import arm
import numpy as np
import pytest
from constructed import as_json

from benchmarks.faults import fault

NOISE = np.random.RandomState(0).normal(size=(30, 32))


def actions(given=None, episode=2, step=40):
    columns = arm.columns(episode)
    obs = {key: columns[key][step] for key in (arm.TOP, arm.SIDE, arm.STATE)} | {"prompt": columns["task"]}
    return arm.Policy(fault=given).infer(obs, noise=NOISE)["actions"]


def doubled_in_episode_2(call):
    return call.actions * (2 if call.episode == 2 else 1)


def test_a_fault_strikes_only_its_dimensions_and_steps():
    expected = np.zeros((30, 5))
    expected[27:29, [1, 4]] = 4
    assert actions(fault("offset", by=4, dims=[1, 4], steps=(27, 29))) - actions() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("where", "struck"),
    [
        ({"course": (0.9, 1)}, [(1, 81), (2, 81)]),
        ({"episodes": [1]}, [(1, 80), (1, 81)]),
        ({"episodes": [2], "at": [80]}, [(2, 80)]),
    ],
)
def test_a_fault_strikes_only_its_states(where, struck):
    states = [(episode, step) for episode in (1, 2) for step in (80, 81)]
    assert [state for state in states if np.isnan(actions(fault("not_finite", **where), *state)).any()] == struck


def test_a_share_of_the_states_is_about_that_share_and_always_the_same():
    def struck():
        return [np.isnan(actions(fault("not_finite", share=0.3), step=step)).any() for step in range(90)]

    assert struck() == struck()
    assert 18 <= sum(struck()) <= 36


def test_faults_apply_in_order_and_one_of_the_inputs_reaches_the_policy_through_the_others():
    faults = [fault("offset", by=1), fault("negated"), fault("blind", cameras=[arm.TOP])]
    assert actions(faults) == pytest.approx(-(actions() + 0.3 * arm.SIZES + 1))


def test_a_fault_and_a_tests_own_function_pass_to_another_process():
    faults = [fault("offset", by=arm.SIZES, steps=(3, 5)), fault(doubled_in_episode_2, dims=[0])]
    assert (actions(json.loads(as_json(faults))) == actions(faults)).all()
    assert actions(faults)[0, 0] == 2 * actions()[0, 0]


def test_a_fault_that_is_misspelt_or_cannot_travel_is_refused_at_once():
    with pytest.raises(TypeError, match="argument"):
        fault("offset", size=4)
    with pytest.raises(TypeError, match="top level"):
        as_json(fault(lambda call: call.actions))
