"""Distances are between rotations, however they are spelled."""

import numpy as np
import pytest
from made_up_robots import SPELLINGS, MadeUp, arm, hand, otherwise
from pydantic import ValidationError
from scipy.spatial.transform import Rotation

from probes.robots.choices import RobotChoices
from probes.support.errors import SetupError

READ_AS = {"euler": "euler", "degrees": "euler", "rotation_vector": "rotation_vector", "quaternion": "quaternion"}


def rotations(robot):
    return [(each.spelling, each.dimensions) for each in robot.rotations]


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("spelling", READ_AS)
def test_a_rotation_that_flips_is_one_rotation_that_follows_the_state_and_no_gripper(spelling, named):
    made = hand().spelled(spelling)
    robot = (made if named else made.numbered()).read()
    last = len(made.names) - 1
    assert rotations(robot) == [(READ_AS[spelling], tuple(range(3, last)))]
    assert robot.grippers == [last]
    assert [(each.kind, each.moves, each.follows) for each in robot.dimensions] == [
        ("position", True, index) for index in range(last + 1)
    ]


@pytest.mark.parametrize("spelling", READ_AS)
def test_the_same_rotations_spelled_otherwise_differ_by_nothing_and_have_the_same_ranges(spelling):
    made = hand().spelled(spelling)
    robot, actions = made.read(), made.episodes[0]
    other = otherwise(actions, made.names, spelling)
    assert np.abs(other - actions).max() > 1
    assert robot.difference(other, actions) == pytest.approx(0 * actions, abs=1e-9)
    assert robot.respelled(other, near=actions) == pytest.approx(actions)
    assert robot.difference(actions[::-1], other) == pytest.approx(robot.difference(other[::-1], actions), abs=1e-9)

    declared = [{"spelling": READ_AS[spelling], "dimensions": SPELLINGS[spelling]}]
    again = MadeUp(made.names, [otherwise(each, made.names, spelling) for each in made.episodes])
    for ours, theirs in zip(robot.dimensions, again.read(rotations=declared).dimensions, strict=True):
        assert (theirs.low, theirs.high, theirs.mean) == pytest.approx((ours.low, ours.high, ours.mean), abs=1e-3)


@pytest.mark.parametrize("spelling", READ_AS)
def test_a_turn_is_as_far_in_any_spelling(spelling):
    plain = hand(about=(np.pi, 0.7, 1))
    made, actions = plain.spelled(spelling), plain.made[0]
    turned = actions.copy()
    turn = Rotation.from_rotvec(0.3 * np.array([0.6, 0, 0.8]))
    turned[:, 3:6] = (turn * Rotation.from_euler("xyz", actions[:, 3:6])).as_euler("xyz")
    robot, pair = made.read(), (made.convert(turned), made.convert(actions))
    assert robot.rotations[0].angle(*pair) == pytest.approx(0.3)
    in_scales = np.linalg.norm(robot.difference(*pair) / robot.scales, axis=-1)
    assert in_scales == pytest.approx(0.3 / plain.spelled("euler").read().scales[3], rel=0.01)


def test_at_gimbal_lock_roll_and_yaw_are_one_and_a_step_past_the_end_stays_nan():
    robot = hand().spelled("euler").read()
    first, second = np.zeros((2, 7)), np.zeros((2, 7))
    first[:, 3:6], second[0, 3:6], second[1] = (0.2, np.pi / 2, 0.5), (0.9, np.pi / 2, 1.2), np.nan
    difference = robot.difference(first, second)
    assert (np.abs(difference[0]).max() < 1e-6, np.isnan(difference[1]).all()) == (True, True)


def test_a_quaternion_is_its_direction_unless_its_length_is_far_from_one():
    made = hand().spelled("quaternion")
    robot, actions = made.read(), made.episodes[0]
    off = [
        np.abs(robot.difference(made.in_unit([3, 4, 5, 6], factor).episodes[0], actions) / robot.scales).max()
        for factor in (0.9, 0, 100)
    ]
    assert (off[0] < 1e-9, off[1] > 1, off[2] > 1) == (True, True, True)


@pytest.mark.parametrize("turn", [2 * np.pi, 360])
def test_one_joint_that_wraps_is_an_angle_with_the_range_that_it_really_has(turn):
    plain = arm(joints=3).in_unit([1], turn / (2 * np.pi))
    wrapped = [each - [0, plain.read().dimensions[1].mean, 0, 0] for each in plain.episodes]
    for each in wrapped:
        each[:, 1] %= turn
    robot = MadeUp(plain.names, wrapped).read()
    assert (rotations(robot), robot.grippers, robot.dimensions[1].kind) == ([("angle", (1,))], [3], "position")
    assert robot.scales == pytest.approx(plain.read().scales, rel=0.05)


def test_a_rate_is_still_followed_when_the_state_wraps():
    made = hand()
    tracks = []
    for wrapped, plain in zip(made.spelled("euler").episodes, made.episodes, strict=True):
        tracks.append((wrapped[:-1], np.diff(plain, axis=0)))
    robot = made.read(tracks)
    roll = robot.dimensions[3]
    assert (robot.rotations, roll.kind, roll.follows, "kind" in roll.doubts) == ((), "rate", 3, False)


@pytest.mark.parametrize("degrees", [10, 3])
def test_small_angles_in_degrees_are_not_taken_for_radians(degrees):
    made = hand(about=(0, 0, 0), sizes=np.radians([degrees] * 3)).spelled("degrees")
    assert [each.turn for each in made.read().rotations] == [360]


@pytest.mark.parametrize(
    "made",
    [
        hand().spelled("6d"),
        hand(about=(0, 0, 0), sizes=(0, 0, 2)).spelled("6d").numbered(),
        MadeUp(["wrist_roll", "wrist_pitch", "wrist_yaw", "grip"], arm(joints=3).made),  # three motors
        arm(joints=3).in_unit([0, 1, 2], 0.01).in_unit(3, 2).from_origin(3, -1).numbered(),  # nearly of length 1
        arm().in_unit(5, 6).from_origin(5, -3).numbered(),  # a gripper that jumps by nearly a turn
        arm().in_unit(range(5), 600).numbered(),  # steps of several turns
    ],
)
def test_what_only_looks_like_a_rotation_is_left_alone(made):
    robot = made.read()
    assert (robot.rotations, robot.grippers) == ((), [len(made.names) - 1])


def test_a_rotation_that_stands_still_is_idle_on_a_scale_of_its_own_unit():
    for spelling, scale in (("degrees", np.degrees(0.5)), ("quaternion", 0.25)):
        robot = hand(sizes=(0.001, 0.001, 0.001)).spelled(spelling).read()
        assert (robot.idle, robot.scales[3]) == (list(robot.rotations[0].dimensions), pytest.approx(scale))


def test_the_registration_settles_a_doubt_either_way():
    made = hand().spelled("euler").numbered()
    assert "`rotations` under [robot]" in made.read().dimensions[3].doubt
    settled = made.read(rotations=[{"spelling": "euler", "dimensions": made.names[3:6], "axes": "XYZ"}])
    assert (settled.rotations[0].axes, settled.dimensions[3].doubt) == ("XYZ", "")
    assert made.read(rotations=[]).rotations == ()


@pytest.mark.parametrize(
    ("listed", "words"),
    [
        ([("angle", ["rol"])], "names `rol`"),
        ([("angle", ["roll"]), ("euler", ["roll", "pitch", "yaw"])], "in two rotations"),
        ([("quaternion", ["z", "roll", "pitch", "yaw"])], "not always 1"),
    ],
)
def test_a_wrong_rotation_in_the_registration_is_named(listed, words):
    with pytest.raises(SetupError, match=words):
        hand().read(rotations=[{"spelling": spelling, "dimensions": names} for spelling, names in listed])


def test_a_rotation_has_as_many_dimensions_as_its_spelling():
    with pytest.raises(ValidationError, match="takes 4 different dimensions"):
        RobotChoices(rotations=[{"spelling": "quaternion", "dimensions": ["a", "b", "c"]}])
