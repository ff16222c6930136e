"""How many steps of a chunk the robot runs, and whether that is known or only assumed."""

import pytest

from probes.data.recordings import Hints, open_recordings
from probes.registration.files import read_template
from probes.robots.robot import Robot
from probes.support.cache import Cache


@pytest.fixture
def robot_of(tmp_path):
    def read(dataset, registration="", **hints):
        (tmp_path / "mine.toml").write_text(registration)
        generic = read_template(tmp_path / "mine.toml").generic
        return open_recordings(str(dataset), generic, Cache.at(tmp_path), Hints(**hints)).robot

    return read


def steps(robot):
    return robot.executed, robot.executed_known


def test_the_registration_overrides_the_policy_and_neither_is_cut_to_a_second(robot_of, arm_dataset):
    assumed = robot_of(arm_dataset)
    assert steps(assumed) == ((assumed.window + 1) // 2, False)
    assert steps(robot_of(arm_dataset, executed=100)) == (100, True)
    assert steps(robot_of(arm_dataset, "robot.executed = 70", executed=100)) == (70, True)


def test_a_preset_knows_its_steps_only_at_its_own_rate(robot_of):
    assert steps(robot_of("demo")) == (8, True)
    assert steps(robot_of("demo", "robot.rate = 30")) == (15, False)


def test_a_baseline_keeps_its_number_which_is_not_known_to_cover_a_candidate_that_runs_more(robot_of, arm_dataset):
    known = robot_of(arm_dataset, executed=10)
    assert steps(robot_of(arm_dataset, known=known)) == (10, True)
    assert steps(robot_of(arm_dataset, known=known, executed=100)) == (10, False)
    released = Robot.model_validate(known.model_dump(exclude={"executed_known"}))
    assert steps(robot_of(arm_dataset, known=released)) == (10, False)
    assert steps(robot_of(arm_dataset, known=released, executed=10)) == (10, True)
