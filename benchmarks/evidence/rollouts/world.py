"""The demo's tabletop as a robot that takes joint targets, with a camera on each half of it and one on the wrist.

The block lies in the left half and the dish in the right one, both towards the front. So an object at the back is
where no demonstration had one, and only one fixed camera sees it.
"""

from dataclasses import replace

import numpy as np

from probes.demo.cameras import Pose, exterior_image, wrist_image
from probes.demo.tabletop import RADIANS_A_STEP, Scene, State, joints_at
from probes.demo.teleoperation import demonstrate
from probes.support.hashing import seeded

RATE, PIXELS = 15, 64
TASK = "Put the red block on the plate"
MOTORS = [*(f"joint_{number}.pos" for number in range(1, 8)), "gripper.pos"]
CAMERAS = ("left", "right", "wrist")
SEEN_BY = {"block": "left", "dish": "right"}
LEAD = 3 * RADIANS_A_STEP  # how far ahead of a joint its target is, at full speed

_POSES = {"left": Pose(0, 1.2, 1.5, -0.65, 0.05), "right": Pose(0, 1.1, 1.5, 0.65, 0.05)}


def scene_of(name: str, displaced: str = "") -> Scene:
    """The scene of this name. `displaced` is "block" or "dish", which then lies at the back."""
    random = seeded("rollout scene", name)
    places = {
        "block": random.uniform([-0.8, -0.5, 0], [-0.4, 0.05, 0]),
        "dish": random.uniform([0.45, -0.45, 0], [0.75, 0, 0]),
    }
    hand = random.uniform([-0.1, -0.45, 0.5], [0.1, -0.3, 0.6])
    joints = joints_at(hand) + random.normal(0, 0.03, 7)
    if displaced:
        places[displaced][1] = random.uniform(0.4, 0.6)
    return Scene("ASH", ("red",), "on the plate", places["dish"], State(joints, 0.0, places["block"][None]))


def readings(state: State) -> np.ndarray:
    return np.append(state.joints, state.gripper).astype(np.float32)


def images(scene: Scene, state: State) -> dict[str, np.ndarray]:
    size = (PIXELS, PIXELS)
    fixed = {name: np.array(exterior_image(scene, state, pose, size)) for name, pose in _POSES.items()}
    return fixed | {"wrist": np.array(wrist_image(scene, state, size))}


def demonstration(scene: Scene, name: str) -> tuple[list[State], np.ndarray]:
    """The operator's states, and the targets that lead through them."""
    states, actions = demonstrate(scene, seeded("rollout operator", name))
    targets = actions.copy()
    targets[:, :7] = np.array([state.joints for state in states]) + LEAD * actions[:, :7]
    return states, targets


def statistics_elsewhere(name: str) -> dict[str, dict[str, np.ndarray]]:
    """Those of another dataset of this robot, in which the block and the dish lay elsewhere."""
    random = seeded("rollout statistics", name)
    block, dish = random.uniform([-0.3, -0.6, 0], [0.3, 0.6, 0], (2, 3))
    states, actions = [], []
    for episode in range(10):
        scene = scene_of(f"{name} {episode}")
        start = scene.start._replace(blocks=scene.start.blocks + block)
        visited, targets = demonstration(replace(scene, start=start, dish_position=scene.dish_position + dish), name)
        states += map(readings, visited)
        actions += list(targets)
    statistics = {}
    for column, rows in (("observation.state", np.array(states)), ("action", np.array(actions))):
        statistics[column] = {"mean": rows.mean(0), "std": rows.std(0), "min": rows.min(0), "max": rows.max(0)}
    return statistics
