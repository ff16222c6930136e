"""Stillness is told from motion in any unit, through a sensor's noise."""

import arm
import numpy as np
import pytest

from probes.data.pauses import idle_steps, leading_pause
from probes.robots.droid import DROID
from probes.robots.robot import Dimension, Kind, Robot

TAKE = arm.recorded(0)[:90, [0, 1, 2, 4]].astype(float)


def robot_of(actions, kind=Kind.POSITION):
    dimensions = []
    for index, column in enumerate(actions.T):
        dimensions.append(Dimension(name=f"j{index}", kind=kind, low=column.min(), high=column.max(), mean=0))
    return Robot(rate=30, cameras=(), state=(), dimensions=dimensions, executed=15)


def still(rest, steps, seed=0, noise=0.03):
    return rest + np.random.RandomState(seed).normal(scale=noise, size=(steps, len(rest)))


@pytest.mark.parametrize("units", [1, 1e-4, [1, 1e-3, 57.3, 4096]])
def test_a_noisy_pause_is_found_in_any_unit(units):
    robot = robot_of(TAKE * units)
    for seed, steps in enumerate(range(60, 121, 2)):
        actions = np.vstack([still(TAKE[0], steps, seed), TAKE]) * units
        assert steps <= leading_pause(actions, robot) <= steps + 2
        assert 0.9 * steps <= idle_steps(actions, robot) <= steps + 2
    assert (leading_pause(TAKE * units, robot), idle_steps(TAKE * units, robot)) == (0, 0)


def test_only_a_pause_before_the_motion_is_a_leading_one():
    robot = robot_of(TAKE)
    within = np.vstack([TAKE[:40], still(TAKE[40], 60, noise=0), TAKE[41:]])
    assert (leading_pause(within, robot), idle_steps(within, robot)) == (0, 60)
    assert leading_pause(still(TAKE[0], 60), robot) == 0
    assert leading_pause(np.vstack([still(TAKE[0], 10), TAKE]), robot) == 0
    assert (leading_pause(TAKE[:2], robot), idle_steps(TAKE[:2], robot)) == (0, 0)


def test_a_gripper_that_acts_alone_ends_the_pause_and_an_idle_joint_does_not():
    actions, robot = np.vstack([still(TAKE[0], 90), TAKE]), robot_of(TAKE)
    actions[40:, 3] = 0
    assert leading_pause(actions, robot) == 40
    parked = robot.dimensions[3].model_copy(update={"moves": False})
    assert leading_pause(actions, robot.model_copy(update={"dimensions": (*robot.dimensions[:3], parked)})) == 91


def test_steps_that_are_left_out_keep_their_place():
    actions = np.vstack([still(TAKE[0], 90), TAKE])
    actions[5:25] = np.nan
    assert leading_pause(actions, robot_of(TAKE)) == 91


def test_a_steady_speed_is_no_pause():
    speeds = np.repeat([[0.02, 0], [0.8, 0], [-1, 1], [1, -1]], 30, axis=0)
    robot = robot_of(speeds, Kind.RATE)
    assert (leading_pause(speeds, robot), idle_steps(speeds, robot)) == (30, 30)
    assert (leading_pause(speeds[30:], robot), idle_steps(speeds[30:], robot)) == (0, 0)


def test_actions_that_jump_about_are_no_sensors_noise():
    actions = np.random.RandomState(0).random((90, 6))
    actions[:, 5] = np.arange(90) > 45
    assert (leading_pause(actions, robot_of(actions)), idle_steps(actions, robot_of(actions))) == (0, 0)


def test_droid_keeps_openpis_filter():
    actions = np.arange(40.0)[:, None] * np.ones(8)
    actions[2:9], actions[20:29] = 0.9, 0  # 7 equal steps are 6 idle ones, and 9 are 8
    assert idle_steps(actions, DROID) == 8
