"""Grippers, parked joints and glitches, on robots whose truth is known."""

import numpy as np
import pytest
from made_up_robots import MadeUp, arm, hand, so_101, wave

from probes.data import recordings
from probes.robots.glitches import glitched, limits_of
from probes.support.hashing import digest


def doubted(robot, about):
    return [index for index, each in enumerate(robot.dimensions) if about in each.doubts]


def outline(robot):
    return [(each.kind.value, each.moves, bool(each.grip), each.follows) for each in robot.dimensions]


def test_shoulders_that_rest_at_two_poses_are_no_grippers_beside_a_named_one():
    for made in (so_101(), MadeUp([*(f"joint_{i}" for i in range(5)), "gripper"], so_101().made)):
        robot = made.read()
        assert (robot.grippers, doubted(robot, "gripper")) == ([5], [])


def test_on_two_numbered_arms_both_grippers_are_found_and_the_doubt_is_said_until_it_is_settled():
    made = so_101(arms=2).numbered()
    robot = made.read()
    assert (robot.grippers, doubted(robot, "gripper")) == ([5, 11], [1, 2, 5, 7, 8, 11])
    assert "`grippers = [...]`" in robot.dimensions[5].doubt
    settled = made.read(grippers=["motor_1"])
    assert (settled.grippers, doubted(settled, "gripper")) == ([1], [])


def test_a_numbered_gripper_that_switches_is_clear_in_any_place():
    robot = arm().in_order([0, 5, 1, 2, 3, 4]).numbered().read()
    assert (robot.grippers, doubted(robot, "gripper")) == ([1], [])


def jitter_of(style, random, steps):
    """From -1 to 1."""
    if style == "white":
        return random.uniform(-1, 1, steps)
    if style == "ticks":
        return 2.0 * (np.cumsum(random.rand(steps) < 0.08) % 2) - 1
    return np.convolve(random.uniform(-1, 1, steps + 7), np.ones(8) / 4, "valid")


@pytest.mark.parametrize("style", ["white", "ticks", "smoothed"])
@pytest.mark.parametrize("unit", [1, 1000, 0.001])
def test_a_parked_joint_is_idle_in_any_unit_and_may_be_off_by_a_few_of_its_jitters(style, unit):
    plain, random = arm(), np.random.RandomState(0)
    made = [np.column_stack([each, -4.67 + 0.03 * jitter_of(style, random, len(each))]) for each in plain.made]
    robot = MadeUp([*plain.names, "parked"], made).in_unit(6, unit).read()
    assert (robot.idle, robot.grippers) == ([6], [5])
    assert robot.scales[:6] == pytest.approx(plain.read().scales)
    assert 0.3 * unit / robot.scales[6] < 0.2  # what the gate lets an idle dimension be off by


@pytest.mark.parametrize("style", ["white", "ticks"])
@pytest.mark.parametrize("at", [0, 0.03])
def test_a_joint_that_is_parked_at_zero_is_no_rate(style, at):
    plain, random = arm(), np.random.RandomState(0)
    made = [np.column_stack([each, at + 0.03 * jitter_of(style, random, len(each))]) for each in plain.made]
    assert MadeUp([*plain.names, "parked"], made).read().idle == [6]


def test_the_registration_gives_an_idle_joint_its_scale_or_says_that_it_moves():
    made = arm().with_parked()
    assert doubted(made.read(), "moves") == [6]
    assert made.read(dimensions={"parked.pos": {"idle_scale": 0.7}}).scales[6] == 0.7
    moving = made.read(dimensions={"parked.pos": {"moves": True}})
    assert (moving.idle, doubted(moving, "moves")) == ([], [])


@pytest.mark.parametrize("fellows", ["rates", "positions"])
@pytest.mark.parametrize("rough", [False, True])
def test_a_velocity_250_times_smaller_than_its_fellows_draws_a_doubt(fellows, rough):
    random, tracks = np.random.RandomState(0), []
    for _ in range(6):
        actions = np.column_stack([wave(random, 150) for _ in range(3)])
        if rough:
            actions[:, 2] = random.uniform(-1, 1, 150)
        actions[:, 2] /= 250
        states = np.cumsum(actions, axis=0)
        if fellows == "positions":
            states[:, :2] = actions[:, :2]
        tracks.append((states[:, :2] if rough else states, actions))
    robot = MadeUp(["a", "b", "base.vel"], []).read(tracks)
    assert doubted(robot, "moves") == [2]


def with_glitch(made, dimension, value=4095, episodes=(1,)):
    tracks = made.tracks
    for episode in episodes:
        for side in tracks[episode]:
            side[60:80, dimension] = value
    return tracks


@pytest.mark.parametrize(
    ("made", "dimension", "value"),
    [
        (so_101(), 0, 4095),
        (so_101(), 1, -4095),
        (so_101(), 5, 4095),
        (arm(), 5, 4095),
        (arm(), 2, 30.5),
        (arm().with_parked(), 6, 4095),
        (arm().in_unit(range(5), 1500).from_origin(range(5), 2000), 2, 4095),  # in a servo's own ticks
        (hand().spelled("euler"), 3, 4095),
        (hand().spelled("quaternion"), 4, 4095),
    ],
)
def test_a_glitch_is_told_and_changes_neither_a_scale_nor_a_kind(made, dimension, value):
    clean, tracks = made.read(), with_glitch(made, dimension, value)
    robot, limits = made.read(tracks), limits_of(tracks)
    assert outline(robot) == outline(clean)
    assert robot.scales == pytest.approx(clean.scales, rel=0.1)
    assert np.array(robot.state[0].spans) == pytest.approx(np.array(clean.state[0].spans), rel=0.1, abs=0.1)
    for side in (0, 1):
        told = np.argwhere([glitched(track, limits)[side] for track in tracks]).tolist()
        assert told == [[1, step, dimension] for step in range(60, 80)]


def test_what_is_rare_but_real_is_no_glitch():
    tracks = arm().in_unit(5, 100).tracks
    for _, actions in tracks[1:]:
        actions[:, 5] = 0  # the gripper closes in one episode alone
    tracks[2][1][:, 0] += 20 * np.sin(np.linspace(0, np.pi, 150))  # a long reach
    tracks[3][1][:, 1] += 20  # an episode somewhere else
    tracks[4][1][:, 2] = (tracks[4][1][:, 2] - tracks[4][1][:, 2].mean()) % (2 * np.pi)  # an angle that wraps
    limits = limits_of(tracks)
    assert not any(glitched(track, limits)[1].any() for track in tracks)


@pytest.mark.parametrize("seed", range(1, 9))
def test_the_reading_does_not_change_with_units_origins_places_or_a_parked_joint(seed):
    random = np.random.RandomState(seed)
    made = arm(seed, episodes=4) if seed % 2 else so_101(seed, episodes=4)
    plain, factors, order = made.read(), 10 ** random.uniform(-2, 2, 6), random.permutation(6)
    for index, factor in enumerate(factors):
        made = made.from_origin(index, random.uniform(-5, 5) * plain.scales[index]).in_unit(index, factor)
    robot = made.in_order(order).with_parked(jitter=10 ** random.uniform(-3, 1)).read()
    assert (robot.idle, robot.grippers) == ([6], [order.tolist().index(5)])
    assert [each.follows for each in robot.dimensions[:6]] == list(range(6))
    assert robot.scales[:6] == pytest.approx((plain.scales * factors)[order], rel=1e-3)


def test_the_revision_of_the_reading():
    """Cached robots are kept under it. When the digest changes, raise the number."""
    robots = [each.read() for each in (so_101(arms=2).numbered(), hand().spelled("quaternion").with_parked())]
    found = digest([(outline(robot), robot.scales.round(2).tolist()) for robot in robots])[:12]
    assert (recordings.READING, found) == (2, "b4f1fef7e84f")
