"""The tabletop in closed loop."""

import string
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from probes.demo.cameras import SIZE, draw_poses, exterior_image, wrist_image
from probes.demo.recipe import Cameras
from probes.demo.tabletop import advance, draw_scene
from probes.support.hashing import seeded

TIME_LIMIT = 150  # steps
_VIEWS = {"trained": "exterior_1", "unseen": "unseen"}

Observation = dict[str, Any]


class Tabletop(gymnasium.Env):
    """Scenes that no demo policy is trained on. A trial ends when either of a scene's two tasks is done.

    `reset` takes the option "view", "trained" or "unseen", which changes only the exterior camera's pose.
    """

    def __init__(self, cameras: Cameras = "varied") -> None:
        self.cameras = cameras
        image = spaces.Box(0, 255, (SIZE[1], SIZE[0], 3), np.uint8)
        self.action_space = spaces.Box(-1, 1, (8,), np.float32)
        self.observation_space = spaces.Dict(
            {
                "observation/exterior_image_1_left": image,
                "observation/wrist_image_left": image,
                "observation/joint_position": spaces.Box(-np.inf, np.inf, (7,), np.float32),
                "observation/gripper_position": spaces.Box(0, 1, (1,), np.float32),
                "prompt": spaces.Text(100, charset=string.ascii_letters + " "),
            }
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, bool]]:
        super().reset(seed=seed)
        view = (options or {}).get("view", "trained")
        if view not in _VIEWS:
            raise ValueError(f"The view is 'trained' or 'unseen', not {view!r}.")
        random = seeded("demo trial", int(self.np_random.integers(2**63) if seed is None else seed))
        self.scene = draw_scene(random)
        self._pose = draw_poses(random, self.cameras)[_VIEWS[view]]
        self._prompt = str(random.choice(self.scene.instructions(0)))
        self._state, self._steps = self.scene.start, 0
        return self._observation(), self._outcome()

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, bool]]:
        self._state = advance(self._state, np.asarray(action))
        self._steps += 1
        outcome = self._outcome()
        done, late = any(outcome.values()), self._steps >= TIME_LIMIT
        return self._observation(), float(outcome["is_success"]), done, late, outcome

    def _observation(self) -> Observation:
        scene, state = self.scene, self._state
        return {
            "observation/exterior_image_1_left": np.array(exterior_image(scene, state, self._pose)),
            "observation/wrist_image_left": np.array(wrist_image(scene, state)),
            "observation/joint_position": state.joints.astype(np.float32),
            "observation/gripper_position": np.array([state.gripper], np.float32),
            "prompt": self._prompt,
        }

    def _outcome(self) -> dict[str, bool]:
        return {"is_success": self.scene.is_done(self._state, 0), "other_task_done": self.scene.is_done(self._state, 1)}
