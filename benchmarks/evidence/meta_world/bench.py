"""Meta-World's side of the proof: its training runs, and a camera and lights that can really be disturbed."""

from pathlib import Path

import mujoco
import numpy as np

from benchmarks.evidence.meta_world.environment import MetaWorld

WORKSPACE = np.array([0, 0.75, 0.15])  # between the hand's start and the objects, in metres


class Simulator(MetaWorld):
    def __init__(self, policy: str) -> None:
        super().__init__(policy.partition(".")[0])
        model, lamp = self.world.model, self.world.model.vis.headlight
        self._lights = [model.light_ambient, model.light_diffuse, model.light_specular]
        self._lights += [lamp.ambient, lamp.diffuse, lamp.specular]
        settings = (self.camera.pos, self.camera.quat, self.camera.fovy, *self._lights)
        self._usual = [(setting, setting.copy()) for setting in settings]

    def disturb(self, name: str, dose: float, way: int) -> bool:
        """The doses and the ways are those of the sheet. A shift is as large as the dose at the workspace's depth."""
        for setting, usual in self._usual:
            setting[:] = usual
        camera, sign, half_view = self.camera, (-1) ** way, np.tan(np.radians(self.camera.fovy[0]) / 2)
        match name:
            case "corner.shift":
                mujoco.mju_quat2Mat(axes := np.empty(9), camera.quat)
                right, up, back = axes.reshape(3, 3).T
                width = 2 * half_view * (camera.pos - WORKSPACE) @ back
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


def checkpoints(policy: str, folder: Path, plan: dict) -> tuple[list[str], str]:
    """Each as for --policy, in the order of training, and their dataset. What is not in the folder yet is made."""
    from benchmarks.evidence.meta_world.training import record, train

    task, kind = policy.split(".")
    dataset, run = folder / "datasets" / task, folder / "runs" / policy
    if not dataset.exists():
        record(task, dataset)
    if not (run / "checkpoints" / f"{(steps := plan['meta_world']['steps'][kind]):06}").exists():
        train(kind, dataset, run, steps, steps // plan["checkpoints"])
    return [str(each) for each in sorted(run.glob("checkpoints/[0-9]*"))], str(dataset)
