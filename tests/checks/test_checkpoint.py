"""Statistics that are kept by column, as LeRobot's are, and transforms that change the data's width."""

import arm
import numpy as np
import pytest

from probes.checks import preflight
from probes.policies.protocol import CheckpointFacts, RelativeActions


@pytest.fixture
def examined(study_of):
    def study(**facts):
        found = CheckpointFacts(
            **{"statistics": None, "dropped_weights": []} | facts, statistics_path="", cut_prompts=[]
        )
        return study_of(None, examine=lambda *_: found)

    return study


@pytest.mark.parametrize(
    ("used", "problem"),
    [
        ([], None),
        (["min", "max"], None),
        (["mean", "std"], "are degenerate for joint 1"),
        (["q01", "q99"], "are missing"),
    ],
)
def test_a_column_is_judged_by_the_statistics_that_scale_it(examined, sample, used, problem):
    column = sample.recordings.wiring.action[0].column
    statistics = {"min": [-1] * 8, "max": [1] * 8, "mean": [0] * 8, "std": [0] + [0.5] * 7}
    found = preflight.bad_statistics(examined(statistics={column: statistics}, scaling={column: used}), 0.5)
    assert [f"{column} {problem}" in each for each in found] == ([True] if problem else [])


@pytest.mark.parametrize(("last", "name"), [(0, "joint 2"), (1, "transformed number 1")])
def test_transformed_numbers_keep_their_names_only_under_padding(examined, last, name):
    rows = np.c_[np.linspace([-1] * 8, [1] * 8, 5), np.full(5, last)].tolist()
    statistics = {"mean": [0] * 9, "std": [1, 0, 1, 1, 1, 1, 1, 1, 0]}
    found = preflight.bad_statistics(examined(statistics={"state": statistics}, transformed={"state": rows}), 0.5)
    assert found == [f"the statistics of state are degenerate for {name}"]
    assert found[0].finding.about == ([] if last else ["joint_2"])


def ends(low, high):
    return {"min": list(low), "max": list(high)}


@pytest.mark.parametrize(
    ("of_actions", "has_state", "problem"),
    [
        ("moves", True, None),
        ("moves", False, None),
        ("positions", True, "are those of absolute actions"),
        ("positions", False, "are far from the data"),
        ("other moves", True, "are far from the data"),
    ],
)
def test_relative_actions_are_judged_by_the_statistics_of_their_moves(
    arm_study, monkeypatch, of_actions, has_state, problem
):
    study = arm_study([])
    positions = np.array([state.recorded for state in study.sample.states]).reshape(-1, 5)
    states = np.repeat([state.inputs.state for state in study.sample.states], 30, axis=0)
    is_recorded = ~np.isnan(positions[:, 0])
    positions, states = positions[is_recorded], states[is_recorded]
    moves = positions - states[:, :5] * [1, 1, 1, 1, 0]
    values = {"moves": moves, "positions": positions, "other moves": moves + np.array([500, 0, 0, 0, 0])}[of_actions]
    statistics = {"action": ends(values.min(axis=0), values.max(axis=0))}
    if has_state:
        statistics[arm.STATE] = ends(states.min(axis=0), states.max(axis=0))
    facts = CheckpointFacts(
        statistics=statistics,
        statistics_path="",
        dropped_weights=[],
        cut_prompts=[],
        scaling={"action": ["min", "max"]},
        relative=RelativeActions(column="action", origin=arm.STATE, dimensions=[0, 1, 2, 3], rows=moves.tolist()),
    )
    monkeypatch.setattr(study.predictor, "checkpoint_facts", lambda *_: facts)
    found = preflight.bad_statistics(study, 0.5)
    assert [f"action {problem}" in each for each in found] == ([True] if problem else [])
    assert any("recompute_stats" in each.finding.check for each in found) == (of_actions == "positions" and has_state)


@pytest.mark.parametrize(("std", "is_absolute"), [(0.65, True), (0.4, False)])
def test_moves_that_end_where_the_state_does_are_told_by_their_spread(arm_study, monkeypatch, std, is_absolute):
    study, swing = arm_study([]), ends([-1] * 7, [1] * 7)
    rows = np.linspace([-1] * 5, [1] * 5, 9).tolist()
    facts = CheckpointFacts(
        statistics={"action": swing | {"std": [std] * 5}, arm.STATE: swing | {"std": [0.7] * 7}},
        statistics_path="",
        dropped_weights=[],
        cut_prompts=[],
        scaling={"action": ["min", "max"]},
        relative=RelativeActions(column="action", origin=arm.STATE, dimensions=[0, 1, 2], rows=rows),
    )
    monkeypatch.setattr(study.predictor, "checkpoint_facts", lambda *_: facts)
    assert ["absolute actions" in each for each in preflight.bad_statistics(study, 0.5)] == [True] * is_absolute


def test_weights_that_are_unused_missing_or_not_loaded_are_named(examined):
    study = examined(dropped_weights=["a"], missing_weights=["b"], unloaded_weights=["the adapter is not loaded"])
    found = preflight.dropped_weights(study)
    assert found == ["the config has no place for a", "the checkpoint lacks b", "the adapter is not loaded"]
