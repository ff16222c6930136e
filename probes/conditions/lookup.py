"""The conditions that one sample has: those that are registered, and one for each of its robot's cameras."""

from dataclasses import replace

from probes.conditions import swaps
from probes.conditions.registry import CONDITIONS, Condition
from probes.data.sample import Sample
from probes.support.errors import SetupError


def conditions_of(sample: Sample) -> dict[str, Condition]:
    cameras = {each.name: each for each in (swaps.other_camera(camera.name) for camera in sample.robot.cameras)}
    if taken := cameras.keys() & CONDITIONS.keys():
        raise SetupError(f"There is already a condition called {min(taken)}. Give yours another name.")
    found = {name: CONDITIONS[name] for name in ("camera_swap", "unseen_camera")} | cameras | CONDITIONS
    if any(episode.wrong for episode in sample.episodes):
        found |= {name: replace(found[name], partner=None) for name in ("wrong_instruction", "feasible_instruction")}
    return found


def named(name: str, sample: Sample) -> Condition:
    if name not in (found := conditions_of(sample)):
        raise SetupError(f"There is no condition called {name!r}. There are: {', '.join(found)}.")
    return found[name]
