"""What is read from the numbers of robots that are made up, each with another way to mislead."""

import numpy as np
import pytest

from probes.robots.choices import RobotChoices
from probes.robots.columns import Column, Holds
from probes.robots.dimensions import read_dimensions
from probes.robots.evidence import Evidence
from probes.robots.wiring import camera_names, wire
from probes.support.errors import SetupError

STEPS = np.arange(200)


def wave(random, size=1.0):
    return size * sum(np.sin(STEPS / random.uniform(8, 25) + random.uniform(0, 6)) for _ in range(2))


def lagging(values):
    return values[np.maximum(STEPS - 4, 0)]


def read(make, names=None):
    """`make` gives one episode's state and action, each as a list of numbers over time."""
    episodes = [make(np.random.RandomState(episode)) for episode in range(8)]
    tracks = [(np.array(state).reshape(-1, len(STEPS)).T, np.array(action).T) for state, action in episodes]
    found = read_dimensions(Evidence(tracks, 30), names or [f"action_{i}" for i in range(tracks[0][1].shape[1])])
    return [(each.kind.value + " gripper" * bool(each.grip)) if each.moves else "idle" for each in found], found


def grasp(random):
    return (abs(STEPS - random.randint(80, 120)) < 40).astype(float)


def test_positions_in_mixed_units_all_move_and_follow_their_own_number_in_any_order():
    def make(random):
        action = [wave(random, 0.05), wave(random, 60), 1000 + wave(random, 300)]
        return [lagging(each) for each in action[::-1]], action

    kinds, found = read(make)
    assert (kinds, [each.follows for each in found]) == (["position"] * 3, [2, 1, 0])


def test_deltas_are_rates_whatever_their_names_and_a_gripper_on_its_own_scale_is_a_command():
    def make(random):
        deltas, grip = [wave(random, 0.002), wave(random, 0.3)], grasp(random)
        return [*(5 + 20 * np.cumsum(each) for each in deltas), 0.04 * lagging(grip)], [*deltas, 1 - 2 * grip]

    kinds, found = read(make, ["joint_0.pos", "joint_1.pos", "motor_2"])
    assert (kinds, found[2].grip.rests_low) == (["rate", "rate", "command gripper"], False)


def test_velocities_are_rates_though_the_state_holds_them_too():
    def make(random):
        speeds = [wave(random), wave(random)]
        return [*(np.cumsum(each) / 30 for each in speeds), *speeds], speeds

    assert read(make)[0] == ["rate", "rate"]


def test_what_is_constant_or_only_jitters_or_differs_only_between_episodes_is_idle():
    def make(random):
        ticks, parked = 0.001 * random.randint(2, size=len(STEPS)), random.uniform(-1, 1) + wave(random, 0.01)
        action = [wave(random), 0 * STEPS + 3.0, 2 + ticks, parked, grasp(random)]
        return [lagging(each) for each in action[:2]] + action[2:], action

    assert read(make)[0] == ["position", "idle", "idle", "idle", "position gripper"]


def test_the_pose_of_a_hand_is_no_gripper_and_a_finger_is():
    def make(random):
        action = [wave(random), wave(random)]
        return [lagging(each) for each in action], action

    assert read(make, ["left_hand.x", "left_finger"])[0] == ["position", "position gripper"]


def test_with_no_state_the_evidence_is_weak_and_the_key_that_settles_it_is_named():
    _, (found,) = read(lambda random: ([], [3 + wave(random)]))
    assert (found.kind, 'dimensions."action_0".kind' in found.doubt) == ("command", True)


def numbers(**widths):
    return {name.replace("__", "."): Column(Holds.NUMBERS, width) for name, width in widths.items()}


@pytest.mark.parametrize(
    ("columns", "state", "names"),
    [
        (
            numbers(action=2, observation__state=2, observation__effort=2),
            ["observation.state"],
            ("action_0", "action_1"),
        ),
        (
            numbers(action__arm=2, action__grip=1, observation__state__arm=2, observation__state__grip=1),
            ["observation.state.arm", "observation.state.grip"],
            ("arm_0", "arm_1", "grip"),
        ),
        (numbers(actions=1, state=3, reward=1), ["state"], ("action_0",)),
        ({"action": Column(Holds.NUMBERS, 3, ("x", "x", "ratio"))}, [], ("action_0", "action_1", "action_2")),
    ],
)
def test_the_state_and_the_action_are_found_among_the_columns(columns, state, names):
    wiring = wire(columns, 30, RobotChoices(), None)
    assert ([piece.column for piece in wiring.state], wiring.names) == (state, names)


def test_a_camera_has_as_much_of_its_columns_name_as_tells_it_from_the_others():
    columns = ["observation.images.top", "observation.images.left.rgb", "observation.images.right.rgb", "images.state"]
    assert list(camera_names(columns)) == ["top", "left_rgb", "right_rgb", "images_state"]


@pytest.mark.parametrize(
    ("choices", "words"),
    [
        ({"action": "act"}, "robot.action names `act`"),
        ({"cameras": ["nose"]}, "robot.cameras names `nose`"),
        ({"interchangeable": ["top", "top"]}, "must name two cameras"),
    ],
)
def test_a_wrong_choice_names_its_key(choices, words):
    with pytest.raises(SetupError, match=words):
        wire(numbers(action=2) | {"top": Column(Holds.IMAGES)}, 30, RobotChoices(**choices), None)


def test_a_rate_that_sits_at_its_limits_is_no_gripper_unless_it_is_named_as_one():
    def make(random):
        clipped = np.clip(20 * wave(random), -1, 1)
        return [np.cumsum(clipped) / 100], [clipped]

    assert [read(make, [name])[0] for name in ("move_y", "gripper")] == [["rate"], ["command gripper"]]
