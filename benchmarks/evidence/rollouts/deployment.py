"""The tabletop as a LeRobot `Robot` plug-in, and rollouts on it through `lerobot-rollout` and its writer."""

import json
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from lerobot.processor import ObservationProcessorStep, ProcessorStepRegistry
from lerobot.robots import Robot, RobotConfig
from lerobot.scripts import lerobot_rollout
from safetensors.numpy import load_file, save_file

from benchmarks.evidence.rollouts import world
from probes.demo.tabletop import advance

STEPS = 64  # of a rollout; the usual demonstration has about 55
_KEYS = dict.fromkeys(("exit_early", "rerecord_episode", "stop_recording"), False)  # that the operator has pressed
_OPTIONS = f"""--strategy.type=episodic --strategy.reset_to_initial_position=false --return_to_initial_position=false
    --robot.type=tabletop --fps={world.RATE} --dataset.fps={world.RATE} --device=cpu --play_sounds=false
    --dataset.reset_time_s=0 --dataset.episode_time_s=600 --dataset.push_to_hub=false --dataset.no_stamp=true
    --dataset.streaming_encoding=true --dataset.encoder_queue_maxsize={2 * STEPS} --dataset.encoder_threads=1"""


@RobotConfig.register_subclass("tabletop")
@dataclass(kw_only=True)
class TabletopConfig(RobotConfig):
    scenes: str = "rollout"  # their name, which each episode's number follows
    displaced: str = ""  # see `world.scene_of`


class Tabletop(Robot):
    """It also plays the operator, who ends an episode with the right arrow and sets up the next scene."""

    config_class, name = TabletopConfig, "tabletop"
    is_calibrated = supports_command_hold = True
    is_connected = False

    def __init__(self, config: TabletopConfig) -> None:
        super().__init__(config)
        self.config, self.cameras, self._episodes = config, dict.fromkeys(world.CAMERAS), 0
        self._set_up()

    @property
    def action_features(self) -> dict[str, Any]:
        return dict.fromkeys(world.MOTORS, float)

    @property
    def observation_features(self) -> dict[str, Any]:
        return self.action_features | dict.fromkeys(world.CAMERAS, (world.PIXELS, world.PIXELS, 3))

    def connect(self, calibrate: bool = True) -> None:
        self.is_connected = True

    def disconnect(self) -> None:
        self.is_connected = False

    def calibrate(self) -> None:
        """It needs none."""

    def configure(self) -> None:
        """It has no settings."""

    def hold(self) -> None:
        """It moves only when it is sent an action."""

    def get_observation(self) -> dict[str, Any]:
        readings = dict(zip(world.MOTORS, world.readings(self._state).tolist(), strict=True))
        return readings | world.images(self._scene, self._state)

    def send_action(self, action: dict[str, Any]) -> dict[str, Any]:
        target = np.array([action[motor] for motor in world.MOTORS])
        self._state = advance(self._state, np.append((target[:7] - self._state.joints) / world.LEAD, target[7]))
        self._steps += 1
        if self._steps == STEPS:
            _KEYS["exit_early"] = True
            self._set_up()
        return action

    def _set_up(self) -> None:
        self._scene = world.scene_of(f"{self.config.scenes} {self._episodes}", self.config.displaced)
        self._state, self._steps = self._scene.start, 0
        self._episodes += 1


@ProcessorStepRegistry.register("as_opencv_reads")
@dataclass
class AsOpenCvReads(ObservationProcessorStep):
    """Gives the policy its images in BGR."""

    def observation(self, observation: dict[str, Any]) -> dict[str, Any]:
        return {key: value.flip(-3) if ".images." in key else value for key, value in observation.items()}

    def transform_features(self, features: Any) -> Any:
        return features


def in_bgr(checkpoint: Path, copy: Path) -> Path:
    shutil.copytree(checkpoint, copy)
    file = copy / "policy_preprocessor.json"
    pipeline = json.loads(file.read_text())
    pipeline["steps"].insert(0, {"registry_name": "as_opencv_reads", "config": {}})
    file.write_text(json.dumps(pipeline))
    return copy


def with_statistics(checkpoint: Path, copy: Path, statistics: dict[str, dict[str, np.ndarray]]) -> Path:
    shutil.copytree(checkpoint, copy)
    for file in copy.glob("policy_*processor*.safetensors"):
        arrays = load_file(file)
        for column, own in statistics.items():
            arrays |= {f"{column}.{name}": values for name, values in own.items()}
        save_file(arrays, file)
    return copy


def exchanging(one: str, other: str) -> str:
    """The option that gives the policy each of two cameras under the other's name."""
    keys = [f"observation.images.{camera}" for camera in (one, other)]
    return f"--rename_map={json.dumps(dict(zip(keys, reversed(keys), strict=True)))}"


def roll_out(checkpoint: Path, root: Path, episodes: int, options: Sequence[str] = ()) -> None:
    """Run `lerobot-rollout` in this process. The folder's name seeds its scenes."""
    words = ["lerobot-rollout", *_OPTIONS.split(), f"--policy.path={checkpoint}", f"--robot.scenes={root.name}"]
    words += [f"--dataset.repo_id=local/{root.name}", f"--dataset.root={root}", f"--dataset.num_episodes={episodes}"]
    words += [f"--dataset.single_task={world.TASK}", f"--robot.calibration_dir={root.parent}", *options]
    _KEYS["exit_early"] = False
    keyboard = patch("lerobot.rollout.strategies.episodic.init_keyboard_listener", return_value=(None, _KEYS))
    with keyboard, patch.object(sys, "argv", words):
        lerobot_rollout.main()
