"""The operator's recordings, made when they are read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.metadata import version

import numpy as np

from probes.data.episodes import Column, Episode, Holds, Selection, encode_png
from probes.demo.cameras import draw_poses, exterior_image, wrist_image
from probes.demo.recipe import REVISION, Cameras
from probes.demo.tabletop import LABS, draw_scene
from probes.demo.teleoperation import demonstrate
from probes.support.hashing import digest, seeded

_FAILED = 0.15
_UNANNOTATED = 0.25  # with all the failures among them, as in droid_100
_VIEWS = {
    "observation/exterior_image_1_left": "exterior_1",
    "observation/exterior_image_2_left": "exterior_2",
    "observation/wrist_image_left": "wrist",
    "observation/unseen_image": "unseen",
}
_COLUMNS = {
    **dict.fromkeys(_VIEWS, Column(Holds.IMAGES)),
    "observation/joint_position": Column(Holds.NUMBERS, 7),
    "observation/gripper_position": Column(Holds.NUMBERS),
    "action_dict/joint_velocity": Column(Holds.NUMBERS, 7),
    "action_dict/gripper_position": Column(Holds.NUMBERS),
    "episode_metadata/file_path": Column(Holds.TEXT),
}


class DemoDataset:
    """Scenes that no demo policy is trained on, each with two feasible tasks."""

    format = "demo"
    name = "demo"
    total = 10_000
    rate: float | None = 15
    columns: Mapping[str, Column] = _COLUMNS

    def __init__(self, cameras: Cameras = "varied") -> None:
        self.cameras = cameras
        self.fingerprint = digest(cameras, REVISION, version("pillow"))
        self.notes: list[str] = []

    def episodes(self, seed: int, wanted: Callable[[str], bool], selection: Selection) -> Iterator[Episode]:
        luck = seeded("demo outcomes").uniform(size=self.total).tolist()
        for index in seeded("demo order", seed).permutation(self.total).tolist():
            lab, success = LABS[index % len(LABS)], luck[index] >= _FAILED
            path = f"{lab}/{'success' if success else 'failure'}/demo/{index:04}"
            if wanted(path):
                yield self._episode(path, lab, selection, success=success, annotated=luck[index] >= _UNANNOTATED)

    def _episode(self, path: str, lab: str, selection: Selection, *, success: bool, annotated: bool) -> Episode:
        random = seeded("demo dataset", path)
        scene, poses = draw_scene(random, lab=lab), draw_poses(random, self.cameras)
        states, actions = demonstrate(scene, random, miss=not success)

        numbers = {
            "observation/joint_position": [state.joints for state in states],
            "observation/gripper_position": [[state.gripper] for state in states],
            "action_dict/joint_velocity": actions[:, :-1],
            "action_dict/gripper_position": actions[:, -1:],
        }

        def image(view: str, step: int) -> bytes:
            state = states[step]
            drawn = wrist_image(scene, state) if view == "wrist" else exterior_image(scene, state, poses[view])
            return encode_png(np.asarray(drawn))

        def frames(steps: Sequence[int]) -> dict[str, list[bytes]]:
            return {name: [image(_VIEWS[name], step) for step in steps] for name in selection.cameras}

        return Episode(
            id=path,
            lab=lab,
            success=success,
            numbers={name: np.array(numbers[name], np.float32) for name in selection.numbers},
            instructions=[scene.instructions(0) if annotated else ()] * len(actions),
            frames=frames,
            feasible=scene.instructions(1) if annotated else (),
        )
