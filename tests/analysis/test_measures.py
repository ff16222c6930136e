"""Per-state measures and their figures, against the protocol's definitions written as loops."""

import dataclasses
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from probes.analysis.distances import distance, floor
from probes.analysis.measures import columns_of
from probes.analysis.table import Table
from probes.predictions.chunks import Chunks
from probes.predictions.noise import draw_noise
from probes.predictions.requests import requests_for
from probes.registration.files import load_registration
from probes.robots import presets
from probes.support.errors import NotApplicableError

REGISTRATION = load_registration()
DROID = presets.default().robot
SCALE = REGISTRATION.actions
chunks = arrays(float, (3, 8), elements=st.integers(-200, 200).map(lambda n: n / 100))


def slowly(a, b, steps=15, dimensions=range(8)):
    terms = [
        ((a[t][d] - b[t][d]) / ((SCALE.high[d] - SCALE.low[d]) / 2)) ** 2
        for t in range(min(steps, len(a), len(b)))
        for d in dimensions
        if not np.isnan(b[t][d])
    ]
    return (sum(terms) / len(terms)) ** 0.5


@given(chunks, chunks, chunks)
def test_the_distance_is_a_metric_in_halves_of_the_range(a, b, c):
    assert distance(a, b, DROID) == distance(b, a, DROID) == pytest.approx(slowly(a, b))
    assert distance(a, c, DROID) <= distance(a, b, DROID) + distance(b, c, DROID) + 1e-9


@given(arrays(float, (2, 4, 3, 8), elements=st.integers(-9, 9)), st.permutations(range(4)))
def test_the_floor_does_not_depend_on_the_order_of_draws(draws, order):
    expected = [np.mean([slowly(a, b) for a, b in combinations(state, 2)]) for state in draws]
    assert floor(draws[:, order], DROID) == pytest.approx(expected)


@pytest.fixture(scope="module")
def predicted(sample):
    random, found = np.random.RandomState(0), {}
    for name in ("unchanged", "moments", "other_wrist"):
        at = np.array(list(requests_for(name, sample, REGISTRATION.study)))[7 if name == "other_wrist" else 0 :]
        found[name] = Chunks(at, random.normal(0.1, 0.25, (len(at), 4, 16, 8)))
    found["moments"].held[1::2, :, :, 7] += 0.8
    found["moments"].held[:3, :, :, 7] = 0.5  # exactly on the threshold is open
    return found


@pytest.mark.parametrize("steps", [15, 10])
def test_each_measure_is_as_defined(sample, predicted, steps):
    columns = columns_of(sample, predicted, steps)
    for index in predicted["other_wrist"].states[:10]:
        state, at = sample.states[index], np.array([index])
        draws, changed = (predicted[name].at(at)[0, :, :steps] for name in ("unchanged", "other_wrist"))

        def error(chunks, state=state, **part):
            return np.mean([slowly(chunk, state.recorded, **part) for chunk in chunks])

        expected = {
            "floor": np.mean([slowly(a, b) for a, b in combinations(draws, 2)]),
            "error": error(draws),
            "error.steps_1": error(draws, steps=1),
            "error.steps_8": error(draws, steps=8),
            "error.gripper": error(draws, dimensions=[7]),
            **{f"error.joint_{j + 1}": error(draws, dimensions=[j]) for j in range(7)},
            **{f"motion.joint_{j + 1}": np.mean([np.mean(d[:, j] ** 2) ** 0.5 for d in draws]) for j in range(7)},
            "other_wrist.effect": np.mean([slowly(a, b) for a, b in zip(changed, draws, strict=True)]),
            "other_wrist.error_change": error(changed) - error(draws),
            "baseline.zero_velocity": error([[[0] * 7 + [state.inputs.gripper]] * steps]),
            "baseline.mean_action": error([[SCALE.mean] * steps]),
            "baseline.previous_action": error([[state.previous] * steps]),
        }
        assert {name: columns[name][index] for name in expected} == pytest.approx(expected)
    assert np.isnan(columns["other_wrist.effect"][sample.studied[:7]]).all()


def test_the_gates_moments_are_as_defined(sample, predicted):
    columns = columns_of(sample, predicted, 15)
    for index, draws in zip(predicted["moments"].states, predicted["moments"].actions[:, :, :15], strict=True):
        grips = draws[:, :, 7]
        name, value = {
            "start": ("motion.start", np.mean([np.mean(draw[:, :7] ** 2) ** 0.5 for draw in draws])),
            "closing": (
                "gripper.closes",
                np.mean([draw[:, 7].max() > 0.5 for draw in draws]),
            ),
            "opening": (
                "gripper.opens",
                np.mean([draw[:, 7].min() <= 0.5 for draw in draws]),
            ),
        }[sample.states[index].phase]
        in_order = {
            "gripper.closes": np.mean([g.max() > 0.5 and not g[0] > 0.5 >= g[-1] for g in grips]),
            "gripper.opens": np.mean([g.min() <= 0.5 and not g[0] <= 0.5 < g[-1] for g in grips]),
        }
        expected = {name: value} | ({f"{name}.in_order": in_order[name]} if name in in_order else {})
        assert {key: each[index] for key, each in columns.items() if not np.isnan(each[index])} == pytest.approx(
            expected
        )


def test_figures_are_medians_on_the_same_states_and_resample_pairs_where_there_are_partners(sample, predicted):
    columns = columns_of(sample, predicted, 15)
    table, at = Table(sample, columns, REGISTRATION.study), predicted["other_wrist"].states
    ratio = np.median(columns["other_wrist.effect"][at]) / np.median(columns["floor"][at])
    assert table.ratio("", "other_wrist.effect").value == pytest.approx(ratio)
    assert table.median("", "error").value == np.nanmedian(columns["error"])
    gaps = columns["error"] - columns["baseline.mean_action"]
    assert table.error_minus("mean_action").value == np.nanmedian(gaps)
    resampled = [table.resample(name)[1] for name in ("error", "other_wrist.effect")]
    assert [(len(set(each.units)), each.episodes) for each in resampled] == [(40, 40), (20, 39)]
    for phase, steps in {"early": {3, 9}, "middle": {15}, "late": {21, 27}}.items():
        assert {sample.states[index].step for index in np.flatnonzero(table.groups[phase])} == steps
    assert {sample.states[index].episode.lab for index in np.flatnonzero(table.groups["lab.LAB2"])} == {"LAB2"}
    for outcome in ("success", "failure"):
        assert table.groups[outcome].tolist() == [f"/{outcome}/" in state.episode.id for state in sample.states]
    with pytest.raises(NotApplicableError):
        table.median("", "motion.start", table.groups["late"])


def test_noise_depends_on_the_seed_episode_step_and_draw_alone(sample):
    first = [state.episode for state in sample.states].index(sample.episodes[4])
    fewer = dataclasses.replace(sample, episodes=sample.episodes[4:], states=sample.states[first:])
    whole, part = (requests_for(n, s, REGISTRATION.study) for n, s in (("unchanged", sample), ("other_wrist", fewer)))
    np.testing.assert_array_equal(whole[first].noise((15, 32)), part[0].noise((15, 32)))
    assert len({draw.tobytes() for request in whole.values() for draw in request.noise((15, 32))}) == 4 * len(whole)


def test_other_horizons_and_widths_share_their_noise():
    np.testing.assert_array_equal(draw_noise((16, 32), "here")[:10, :8], draw_noise((10, 8), "here"))


def test_the_released_models_recorded_floor(real_data):
    draws = np.load(real_data / "pi05_droid_samples.npz")["actions"]
    assert [round(np.median(floor(draws[:, :count], DROID)), 4) for count in (4, 16)] == [0.1097, 0.1156]
