"""Rotations and pauses, in the diagnosis and in preflight: what is only written otherwise draws no finding."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from made_up_robots import SPELLINGS, STATE, arm, hand, otherwise
from scipy.spatial.transform import Rotation
from studies import Studies

from probes.analysis.rules import finds_nothing
from probes.checks import preflight
from probes.checks.diagnosis import examine
from probes.record.measurements import policy_record

WRAPPING = ["euler", "degrees", "rotation_vector", "quaternion"]


class Replay:
    """The recorded chunk with a small error. `as_made` changes it before it is spelled, and `as_written` after."""

    noise_shape = (30, 32)

    def __init__(self, robot, as_made=np.array, as_written=np.array, seed=0):
        self.robot, self.as_made, self.as_written, self.seed = robot, as_made, as_written, seed

    def infer(self, obs, *, noise):
        episode, step = map(int, obs[STATE][-2:])
        made = self.robot.made[episode]
        chunk = made[np.minimum(np.arange(step, step + 30), len(made) - 1)]
        error = np.random.RandomState([self.seed, episode, step]).normal(size=chunk.shape[1])
        chunk = chunk + 0.01 * error + 0.003 * noise[:, : chunk.shape[1]]
        return {"actions": self.as_written(self.robot.convert(self.as_made(chunk)))}


def studies_of(robot, folder):
    return Studies(lambda **settings: Replay(robot, **settings), robot.write(folder / "data"), folder / "cache")


@pytest.fixture(scope="module")
def spelled(tmp_path_factory):
    """For a spelling: the hand's names, a maker of studies, and a sound baseline."""

    @cache
    def make(spelling):
        robot = hand(episodes=8).spelled(spelling)
        studies = studies_of(robot, tmp_path_factory.mktemp(spelling))
        return robot.names, studies, policy_record(studies(seed=1))

    return make


def preflights(study):
    return finds_nothing(preflight.other_units(study, 0.1) + preflight.positions(study, 0.5)).findings


@pytest.mark.parametrize("spelling", WRAPPING)
def test_the_same_rotations_in_other_numbers_draw_no_finding(spelled, spelling):
    names, studies, baseline = spelled(spelling)
    for as_written in (np.array, lambda actions: otherwise(actions, names, spelling)):
        study = studies(as_written=as_written)
        assert examine(study) == examine(study, baseline) == []
        assert preflights(study) == ()


def turned(degrees):
    """As if the hand's frame were another."""

    def change(actions):
        rotations = Rotation.from_euler("xyz", actions[:, 3:6]) * Rotation.from_rotvec(np.radians(degrees))
        return np.column_stack([actions[:, :3], rotations.as_euler("xyz"), actions[:, 6:]])

    return change


def mirrored(actions):
    return actions * [1, 1, 1, 1, -1, 1, 1]


@pytest.mark.parametrize("spelling", WRAPPING)
@pytest.mark.parametrize(
    ("as_made", "is_proven"),
    [(turned([0, 0, 90]), True), (turned([120, 120, 0]), True), (turned([10, 10, 0]), False), (mirrored, True)],
    ids=["a quarter turn", "nearly half a turn", "a tilt", "one axis mirrored"],
)
def test_a_wrong_rotation_is_one_finding_that_names_it(spelled, spelling, as_made, is_proven):
    _, studies, baseline = spelled(spelling)
    study = studies(as_made=as_made)
    for against in (None, baseline):
        (finding,) = examine(study, against)
        assert (finding.cause, finding.about, finding.proven) == ("wrong_rotation", SPELLINGS[spelling], is_proven)
    assert {finding.cause for finding in preflights(study)} <= {"wrong_rotation"}


def test_a_wrong_rotation_is_given_in_degrees(spelled):
    _, studies, _ = spelled("quaternion")
    (finding,) = examine(studies(as_made=turned([0, 0, 90])))
    assert finding.what == "The rotation (qx, qy, qz, qw) is wrong: it is 90° from the recorded one on average."


def test_a_quaternion_in_the_other_order_is_a_wrong_rotation_to_preflight_too(spelled):
    _, studies, _ = spelled("quaternion")
    study = studies(as_written=lambda actions: actions[:, [0, 1, 2, 6, 3, 4, 5, 7]])
    assert [finding.cause for finding in (*examine(study), *preflights(study))] == ["wrong_rotation"] * 2


def test_a_hand_that_only_keeps_its_mean_rotation_has_no_proven_fault(spelled):
    _, studies, _ = spelled("quaternion")
    study = studies(as_made=lambda actions: actions * [1, 1, 1, 0, 0, 0, 1] + [0, 0, 0, np.pi, 0, 0, 0])
    assert [finding.cause for finding in examine(study) if finding.proven] == []


def test_a_fault_beside_a_rotation_keeps_its_own_name(spelled):
    names, studies, _ = spelled("quaternion")
    study = studies(
        as_made=lambda actions: actions * [1, -1, 1, 1, 1, 1, 1],
        as_written=lambda actions: otherwise(actions, names, "quaternion"),
    )
    assert [(finding.cause, finding.about) for finding in examine(study)] == [("reversed", ["y"])]


class Eager(Replay):
    """It was trained on takes whose leading pause was trimmed, so it starts at once."""

    def infer(self, obs, *, noise):
        state = np.array(obs[STATE])
        state[-1] = max(state[-1], PAUSE)
        return super().infer(obs | {STATE: state}, noise=noise)


PAUSE = 360  # steps


def test_a_policy_that_does_not_wait_out_a_leading_pause_draws_no_finding(tmp_path):
    robot = arm(episodes=8, steps=120)
    robot = replace(robot, made=[each + np.linspace(0, 3, 120)[:, None] * [1, 1, 1, 1, 1, 0] for each in robot.made])
    robot = replace(robot, made=[np.vstack([np.repeat(each[:1], PAUSE, axis=0), each]) for each in robot.made])
    studies = studies_of(robot, tmp_path)
    study = studies(policy=Eager(robot))
    assert any(state.is_paused for state in study.sample.states)
    assert examine(study) == examine(study, policy_record(studies(seed=1))) == []
