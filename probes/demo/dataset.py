"""The operator's recordings, made when they are read."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from probes.data.episodes import Episode, encode_png
from probes.demo.cameras import draw_poses, exterior_image, wrist_image
from probes.demo.recipe import Cameras, source_digest
from probes.demo.tabletop import LABS, draw_scene
from probes.demo.teleoperation import demonstrate
from probes.support.hashing import digest, seeded

_FAILED = 0.15
_UNANNOTATED = 0.25  # with all the failures among them, as in droid_100


class DemoDataset:
    """Scenes that no demo policy is trained on, each with two feasible tasks."""

    format = "demo"
    name = "demo"
    total = 10_000

    def __init__(self, cameras: Cameras = "varied") -> None:
        self.cameras = cameras
        self.fingerprint = digest(cameras, source_digest())

    def episodes(self, seed: int, wanted: Callable[[str], bool]) -> Iterator[Episode]:
        luck = seeded("demo outcomes").uniform(size=self.total).tolist()
        for index in seeded("demo order", seed).permutation(self.total).tolist():
            lab, success = LABS[index % len(LABS)], luck[index] >= _FAILED
            path = f"{lab}/{'success' if success else 'failure'}/demo/{index:04}"
            if wanted(path):
                yield self._episode(path, lab, success=success, annotated=luck[index] >= _UNANNOTATED)

    def _episode(self, path: str, lab: str, *, success: bool, annotated: bool) -> Episode:
        random = seeded("demo dataset", path)
        scene, poses = draw_scene(random, lab=lab), draw_poses(random, self.cameras)
        states, actions = demonstrate(scene, random, miss=not success)

        def frames(steps: Sequence[int]) -> dict[str, list[bytes]]:
            shown = [states[step] for step in steps]
            images = {name: [exterior_image(scene, state, poses[name]) for state in shown] for name in poses}
            images["wrist"] = [wrist_image(scene, state) for state in shown]
            return {name: [encode_png(np.asarray(image)) for image in images[name]] for name in images}

        return Episode(
            id=path,
            lab=lab,
            success=success,
            instructions=scene.instructions(0) if annotated else (),
            joints=np.array([state.joints for state in states], np.float32),
            gripper=np.array([state.gripper for state in states], np.float32),
            actions=actions,
            frames=frames,
            feasible=scene.instructions(1) if annotated else (),
        )
