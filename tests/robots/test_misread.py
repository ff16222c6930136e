"""Robots that are easy to misread, as the gate, `probes inspect` and `probes init` see them."""

from functools import partial

import numpy as np
import pytest
from gating import baseline_of, gated
from made_up_robots import STATE, arm, hand, otherwise, so_101
from studies import Studies

from probes.commands.dispatch import main
from probes.data.recordings import Hints, open_recordings
from probes.registration.files import read_template
from probes.robots.robot import Robot
from probes.support.cache import Cache
from probes.support.errors import SetupError

EPISODES, HORIZON = 6, 30


class Policy:
    """The recorded actions with a little noise. `before` changes them as they were made, and `after` as written."""

    noise_shape = (HORIZON, 32)

    def __init__(self, made, before=np.array, after=np.array):
        self.made, self.before, self.after = made, before, after

    def infer(self, obs, *, noise):
        episode, step = map(int, obs[STATE][-2:])
        recorded = self.made.made[episode]
        actions = recorded[np.minimum(step + np.arange(HORIZON), len(recorded) - 1)]
        return {"actions": self.after(self.made.convert(self.before(actions + 0.01 * noise[:, : actions.shape[1]])))}


def gate_on(made, folder):
    """A function from a candidate's changes to the gate's result against the unchanged policy."""
    studies = partial(Studies(partial(Policy, made), made.write(folder / "data"), folder), episodes=EPISODES)
    baseline = baseline_of(studies())
    return lambda **changes: gated(studies(**changes), baseline)


@pytest.mark.parametrize("spelling", ["degrees", "rotation_vector", "quaternion"])
def test_the_gate_passes_the_same_rotations_spelled_otherwise_and_blocks_a_wrong_one(spelling, tmp_path):
    made = hand().spelled(spelling)
    gate = gate_on(made, tmp_path)
    respelled = gate(after=partial(otherwise, names=made.names, spelling=spelling))
    assert respelled.status == 0, respelled.blocking
    assert gate(before=lambda actions: actions + 0.3 * (np.arange(7) == 3)).status == 1


def test_the_gate_minds_the_working_joints_and_not_a_parked_one_in_other_units(tmp_path):
    gate = gate_on(arm().with_parked(), tmp_path)
    is_parked = np.arange(7) == 6
    nearly_right = gate(after=lambda actions: actions + 0.3 * is_parked)
    assert nearly_right.status == 0, nearly_right.blocking
    assert "idle_parked.pos" in gate(after=lambda actions: actions + 3 * is_parked).failed
    assert "error" in gate(after=lambda actions: actions + np.radians(8) * (np.arange(7) < 5)).failed


@pytest.fixture
def probes_in(tmp_path, capsys, monkeypatch):
    """The output of a command that needs no pytest of its own."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        assert main([*map(str, words), "--prediction-cache", str(tmp_path / "cache")]) == 0
        return " ".join(capsys.readouterr().out.split())

    return run


def test_inspect_says_a_doubt_and_what_init_writes_settles_it(probes_in, tmp_path):
    dataset = hand().spelled("degrees").numbered().write(tmp_path / "data")
    rotation = "Rotation motor_3, motor_4, motor_5: Euler angles in degrees"
    shown = probes_in("inspect", dataset)
    assert (rotation in shown, "may be three joints" in shown, "Grippers motor_6" in shown) == (True, True, True)
    probes_in("init", "--dataset", dataset)
    assert 'axes = "xyz" },  # the data is unclear' in (tmp_path / "preregistration.toml").read_text()
    shown = probes_in("inspect", dataset)
    assert (rotation in shown, "may be three joints" in shown) == (True, False)


def test_inspect_says_so_where_it_finds_no_gripper_and_the_names_do_not_tell(probes_in, tmp_path):
    joints = so_101(episodes=2).in_order([0, 3, 4])
    assert "Grippers none Can run" in probes_in("inspect", joints.write(tmp_path / "named"))
    assert "Grippers none found, and the names" in probes_in("inspect", joints.numbered().write(tmp_path / "numbered"))


def test_a_baseline_from_before_rotations_were_read_keeps_its_robot_and_is_known_to_misread(tmp_path):
    made = hand().spelled("euler")
    dataset, cache = str(made.write(tmp_path / "data")), Cache.at(tmp_path)
    added = {"doubts", "jitter", "idle_scale"}
    released = made.read(rotations=[]).model_dump(exclude={"rotations": True, "dimensions": {"__all__": added}})
    hints = Hints(known=Robot.model_validate(released))
    recordings = open_recordings(dataset, read_template().generic, cache, hints)
    assert (recordings.robot, recordings.misread) == (hints.known, ("roll",))

    (tmp_path / "mine.toml").write_text('robot.rotations = [{ spelling = "angle", dimensions = "roll" }]')
    with pytest.raises(SetupError, match="Record it again"):
        open_recordings(dataset, read_template(tmp_path / "mine.toml").generic, cache, hints)


def test_an_earlier_baseline_whose_range_a_glitch_has_blown_is_refused(tmp_path):
    made = hand()
    released = made.read().model_dump(exclude={"rotations"})
    released["dimensions"][1]["high"] = 4095
    hints = Hints(known=Robot.model_validate(released))
    with pytest.raises(SetupError, match=r"takes y to range from .* to 4095"):
        open_recordings(str(made.write(tmp_path / "data")), read_template().generic, Cache.at(tmp_path), hints)
