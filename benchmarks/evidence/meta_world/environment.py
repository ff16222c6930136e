"""A Meta-World task as a policy meets it: one camera, and a state that holds only the hand and the gripper."""

from collections.abc import Callable
from typing import Any

import gymnasium
import mujoco
import numpy as np
from metaworld.env_dict import ALL_V3_ENVIRONMENTS

SIZE = 64  # pixels each way
REPEATS = 2  # simulator steps for each action
RATE = 10  # actions a second, as the dataset declares it; the simulator's own clock would give 40
TIME_LIMIT = 64  # actions; the experts take 30 to 47
IMAGE, STATE = "observation.images.corner", "observation.state"
STATE_NAMES = ["hand_x", "hand_y", "hand_z", "gripper"]


class MetaWorld(gymnasium.Env):
    """The seed places the object."""

    def __init__(self, task: str) -> None:
        self.action_space = gymnasium.spaces.Box(-1, 1, (4,), np.float32)
        self.world = world = ALL_V3_ENVIRONMENTS[f"{task}-v3"]()
        world._partially_observable = world._freeze_rand_vec = False
        world._set_task_called = world.seeded_rand_vec = True
        world.model.vis.quality.offsamples = 0
        self.is_seen: Callable[[int], bool] = lambda step: True  # other frames are not rendered, for speed
        self.camera = world.model.camera("corner4")
        self._renderer = mujoco.Renderer(world.model, SIZE, SIZE)
        for slow in (mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION):
            self._renderer.scene.flags[slow] = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict, dict]:
        self.world.seed(seed)
        self.truth, self.steps = self.world.reset()[0], 0
        return self.observation(), {}

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        for _ in range(REPEATS):
            self.truth, _, _, _, info = self.world.step(action)
        self.steps += 1
        done = bool(info["success"])
        return self.observation(), float(done), done, self.steps >= TIME_LIMIT, {"success": done}

    def observation(self) -> dict[str, np.ndarray]:
        if self.steps == 0 or self.is_seen(self.steps):
            self._image = self.image()
        return {IMAGE: self._image, STATE: self.truth[:4].astype(np.float32)}

    def image(self) -> np.ndarray:
        mujoco.mj_camlight(self.world.model, self.world.data)
        self._renderer.update_scene(self.world.data, self.camera.id)
        return self._renderer.render()[::-1, ::-1].copy()  # the camera is mounted upside down

    def close(self) -> None:
        self._renderer.close()
