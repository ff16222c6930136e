"""The demo's tabletop with LeRobot's keys, small images and an exterior camera that stands still unless disturbed."""

import math
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from probes.demo.cameras import POSE_RANGES, Pose, exterior_image, wrist_image
from probes.demo.environment import TIME_LIMIT
from probes.demo.tabletop import Scene, State, advance, draw_scene
from probes.support.hashing import seeded

RATE = 15
SIZE = (96, 54)  # width and height
EXTERIOR, WRIST, STATE = "observation.images.exterior", "observation.images.wrist", "observation.state"
NAMES = [*(f"joint_{number}" for number in range(7)), "gripper"]
_POSE = Pose(*np.mean(POSE_RANGES["exterior_1"], axis=0))


def observe(scene: Scene, state: State, pose: Pose = _POSE) -> dict[str, Any]:
    return {
        EXTERIOR: np.array(exterior_image(scene, state, pose, SIZE)),
        WRIST: np.array(wrist_image(scene, state, SIZE)),
        STATE: np.append(state.joints, state.gripper).astype(np.float32),
    }


class Table(gymnasium.Env):
    """The seed sets the scene. A trial ends when either of its two blocks is in the dish."""

    def __init__(self) -> None:
        self.action_space = gymnasium.spaces.Box(-1, 1, (8,), np.float32)
        self.is_seen: Callable[[int], bool] = lambda step: True  # other steps repeat the last observation, for speed
        self._pose = _POSE

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict, dict]:
        self._scene = draw_scene(seeded("bench demo trial", seed))
        self._state, self._steps = self._scene.start, 0
        return self._observation(), {}

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        self._state = advance(self._state, action)
        self._steps += 1
        success = self._scene.is_done(self._state, 0)
        done = success or self._scene.is_done(self._state, 1)
        return self._observation(), float(success), done, self._steps >= TIME_LIMIT, {"success": success}

    def disturb(self, name: str, dose: float, way: int) -> bool:
        """Whether the simulator can really make this disturbance of the sheet. It holds until the next call."""
        pose = self._pose = _POSE
        if name == "exterior.shift":
            right, down = dose * pose.width * np.array([(-1) ** way, (-1) ** (way // 2) / math.sin(pose.elevation)])
            sin, cos = math.sin(pose.azimuth), math.cos(pose.azimuth)
            self._pose = pose._replace(x=pose.x - right * cos - down * sin, y=pose.y - right * sin + down * cos)
        elif name == "exterior.zoom":
            self._pose = pose._replace(width=pose.width / (1 + dose) ** (-1) ** way)
        return name in ("exterior.shift", "exterior.zoom")

    def _observation(self) -> dict[str, Any]:
        if self._steps == 0 or self.is_seen(self._steps):
            self._last = observe(self._scene, self._state, self._pose) | {"prompt": self._scene.instructions(0)[0]}
        return self._last
