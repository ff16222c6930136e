"""The proof's arithmetic and its disturbed trials, on made-up policies."""

import gymnasium
import numpy as np
import pytest

from benchmarks.evidence import tolerance_figures as figures
from benchmarks.evidence.bench.trials import successes
from probes.robots.droid import DROID

EXTERIOR, WRIST, JOINTS, GRIPPER = DROID.keys


class Clock(gymnasium.Env):
    """Its frames show 100 plus the step, or 0 where it was told that they are not seen. It can dim its own lights."""

    def disturb(self, name, dose, way):
        return name == "exterior.brightness"

    def reset(self, **_):
        self.now = -1
        return self.step(None)[0], {}

    def step(self, action):
        self.now += 1
        frame = np.full((4, 4, 3), (100 + self.now) * self.is_seen(self.now), np.uint8)
        observation = {EXTERIOR: frame, WRIST: frame, JOINTS: np.zeros(7), GRIPPER: np.zeros(1)}
        return observation, 0, False, self.now == 20, {"success": True}


class Watcher(list):
    def infer(self, obs, noise=None):
        self.append((obs[EXTERIOR].mean(), obs[WRIST].mean(), obs[JOINTS][1]))
        return {"actions": np.zeros((15, 8))}


@pytest.mark.parametrize(
    ("name", "dose", "seen"),
    [
        ("", 0, [(100, 100, 0), (108, 108, 0), (116, 116, 0)] * 2),
        ("wrist.delay", 0.2, [(100, 100, 0), (108, 105, 0), (116, 113, 0)] * 2),
        ("wrist.brightness", 0.5, [(100, 50, 0), (108, 54, 0), (116, 58, 0)] * 2),
        ("exterior.brightness", 0.5, [(100, 100, 0), (108, 108, 0), (116, 116, 0)] * 2),
        ("state.joint_2", 0.5, [(step, step, offset) for offset in (0.5, -0.5) for step in (100, 108, 116)]),
    ],
)
def test_the_policy_meets_each_disturbance_once(name, dose, seen):
    assert successes(policy := Watcher(), Clock(), DROID, 2, name, dose) == [True, True]
    assert policy == seen


def row(line, loss, is_tolerated):
    return figures.Dosed("it", line, loss, loss / 10, is_tolerated, -loss, is_within_floor=True, pixels=None)


def test_the_shares_count_a_dose_as_harmful_only_past_15_points():
    rows = [row("a", 0, True), row("a", 15, True), row("b", 16, True), row("b", 3, False), row("c", 60, False)]
    assert figures.harmful_of_tolerated(rows).value == pytest.approx(1 / 3)
    assert figures.harmful_of_tolerated(rows, "is_within_floor").value == pytest.approx(2 / 5)
    assert figures.tolerated_of_harmless(rows).value == pytest.approx(2 / 3)
    assert [figures.correlation(rows, each).value for each in ("ratio", "to_floor")] == pytest.approx([1, -1])


def test_only_policies_that_succeed_count_against_a_refusal():
    asked = [figures.Asked(10, True), figures.Asked(50, True), figures.Asked(90, False)]
    assert (figures.refused_of(asked, 50).value, figures.refused_of(asked, 0, 50).value) == (0.5, 1)
