"""Meta-World's button-press as a policy meets it: one camera, and a state that holds only the hand and the gripper.

The button stands anywhere along 65 cm of the table, where Meta-World's own task has 20, so it must be seen to be found.
"""

from collections.abc import Callable
from typing import Any

import gymnasium
import mujoco
import numpy as np
from metaworld.env_dict import ALL_V3_ENVIRONMENTS

SIZE = 64  # pixels each way
REPEATS = 2  # simulator steps for each action
RATE = 10  # actions a second, as the dataset declares it; the simulator's own clock would give 40
TIME_LIMIT = 80  # actions
IMAGE, STATE = "observation.images.corner", "observation.state"
STATE_NAMES = ["hand_x", "hand_y", "hand_z", "gripper"]
_BUTTON_PLACES = (np.array([-0.35, 0.85, 0.115]), np.array([0.3, 0.9, 0.115]))  # the least and the most, in metres
_WORKSPACE = np.array([0, 0.75, 0.15])  # between the hand's start and the button


class ButtonPress(gymnasium.Env):
    """The seed places the button. `truth` is Meta-World's own observation, which holds that place."""

    def __init__(self) -> None:
        self.action_space = gymnasium.spaces.Box(-1, 1, (4,), np.float32)
        self.world = world = ALL_V3_ENVIRONMENTS["button-press-v3"]()
        world._partially_observable = world._freeze_rand_vec = False
        world._set_task_called = world.seeded_rand_vec = True
        world._random_reset_space = gymnasium.spaces.Box(*_BUTTON_PLACES, dtype=np.float64)
        world.model.vis.quality.offsamples = 0

        self.is_seen: Callable[[int], bool] = lambda step: True  # other steps repeat the last frame, for speed
        self._camera = world.model.camera("corner4")
        self._renderer = mujoco.Renderer(world.model, SIZE, SIZE)
        for slow in (mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION):
            self._renderer.scene.flags[slow] = 0

        model, lamp = world.model, world.model.vis.headlight
        self._lights = [model.light_ambient, model.light_diffuse, model.light_specular]
        self._lights += [lamp.ambient, lamp.diffuse, lamp.specular]
        settings = (self._camera.pos, self._camera.quat, self._camera.fovy, *self._lights)
        self._usual = [(setting, setting.copy()) for setting in settings]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict, dict]:
        self.world.seed(seed)
        self.truth, self.steps = self.world.reset()[0], 0
        return self._observation(), {}

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        for _ in range(REPEATS):
            self.truth, _, _, _, info = self.world.step(action)
        self.steps += 1
        done = bool(info["success"])
        return self._observation(), float(done), done, self.steps >= TIME_LIMIT, {"success": done}

    def disturb(self, name: str, dose: float, way: int) -> bool:
        """Whether the simulator can really make this disturbance of the sheet. It holds until the next call.

        A shift moves the camera by as much as the dose at the workspace's depth.
        """
        for setting, usual in self._usual:
            setting[:] = usual
        camera, sign = self._camera, (-1) ** way
        half_view = np.tan(np.radians(camera.fovy[0]) / 2)
        match name:
            case "corner.shift":
                axes = np.empty(9)
                mujoco.mju_quat2Mat(axes, camera.quat)
                right, up, back = axes.reshape(3, 3).T
                width = 2 * half_view * (camera.pos - _WORKSPACE) @ back
                camera.pos[:] += dose * width * (sign * right - (-1) ** (way // 2) * up)
            case "corner.rotation":
                half = sign * np.radians(dose) / 2
                mujoco.mju_mulQuat(camera.quat, camera.quat.copy(), np.array([np.cos(half), 0, 0, -np.sin(half)]))
            case "corner.zoom":
                camera.fovy[:] = 2 * np.degrees(np.arctan(half_view / (1 + dose) ** sign))
            case "corner.brightness":
                for light in self._lights:
                    light *= 1 - dose
            case _:
                return False
        return True

    def close(self) -> None:
        self._renderer.close()

    def _observation(self) -> dict[str, np.ndarray]:
        if self.steps == 0 or self.is_seen(self.steps):
            mujoco.mj_camlight(self.world.model, self.world.data)
            self._renderer.update_scene(self.world.data, self._camera.id)
            self._image = self._renderer.render()[::-1, ::-1].copy()  # the camera is mounted upside down
        return {IMAGE: self._image, STATE: self.truth[:4].astype(np.float32)}
