"""The preconditions, on predictions that are set by hand."""

import numpy as np
import pytest
from constructed import HALF_RANGE

from probes.analysis.preconditions import broken_precondition
from probes.predictions.chunks import Chunks, Predictions
from probes.registration.files import load_registration

REGISTRATION = load_registration()


def chunks(floors, shift=0):
    """Two draws for each of the first states, that far apart. What lies past the 15th step is far off."""
    actions = np.multiply.outer(floors, [0, 1])[..., None, None] * np.ones((16, 8))
    actions[:, 1, 15] = 99 * np.sign(floors)[:, None]
    return Chunks(np.arange(len(floors)), (actions + np.reshape(shift, (-1, 1, 1, 1))) * HALF_RANGE)


def problem(sample, takes_noise=True, **sets):
    return broken_precondition(Predictions(15, sets, takes_noise=takes_noise), sample, REGISTRATION)


@pytest.mark.parametrize(("shift", "holds"), [(0.099, True), (0.101, False)])
def test_each_repeat_must_land_within_5_percent_of_the_median_floor(sample, shift, holds):
    floors = [1, 2, 9]
    assert (problem(sample, glance=chunks(floors), repeat=chunks(floors, [0, shift, 0])) == "") == holds


def test_the_floor_is_the_whole_studys_where_there_is_one_and_the_farthest_repeat_is_named(sample):
    sets = {"glance": chunks([1, 1, 1]), "repeat": chunks([1, 1, 1], [0.2, 0.4, 0.3])}
    assert "a repeat is 0.4 away, against a floor of 1)" in problem(sample, **sets)
    assert problem(sample, unchanged=chunks([10] * 5), **sets) == ""


def test_with_no_floor_only_an_exact_repeat_will_do_unless_the_policy_takes_no_noise(sample):
    assert problem(sample, glance=chunks([0]), repeat=chunks([0])) == ""
    assert "gave other actions" in problem(sample, glance=chunks([0]), repeat=chunks([0], 1e-6))
    assert problem(sample, takes_noise=False, glance=chunks([0]), repeat=chunks([0], 1)) == ""


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_one_number_that_is_not_finite_is_found_in_any_set(sample, bad):
    swapped, state = chunks([1, 1, 1]), sample.states[2]
    swapped.held[2, 1, 15, 7] = bad
    found = problem(sample, glance=chunks([1]), repeat=chunks([1]), camera_swap=swapped)
    assert f"not finite, as for `camera_swap` at step {state.step} of episode {state.episode.id}." in found
