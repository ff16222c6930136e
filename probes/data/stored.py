"""Sampled states in the cache: a JSON line an episode, and each frame under the digest of its pixels."""

import numpy as np
from pydantic import BaseModel

from probes.data.episodes import CHUNK, JOINTS, Episode, decode_image
from probes.data.states import MOMENTS, EpisodeFacts, Frame, Inputs, State, chosen_steps, idle_steps
from probes.support.cache import Cache
from probes.support.errors import SetupError, one_line
from probes.support.hashing import digest


class StoredState(BaseModel):
    step: int
    phase: str
    frames: dict[str, str]
    pose: list[float]  # the joints, then the gripper
    recorded: list[list[float]]
    previous: list[float]
    brightness: tuple[float, float]
    view_difference: float | None


class StoredEpisode(BaseModel):
    facts: EpisodeFacts
    states: list[StoredState]

    def is_whole(self, frames: Cache) -> bool:
        return all(frames.get(key) is not None for state in self.states for key in state.frames.values())


def store(episode: Episode, frames: Cache) -> StoredEpisode:
    poses, actions = _numbers(episode)
    steps = chosen_steps(actions)
    encoded = episode.frames([step for _, step in steps])
    states = []
    for slot, (phase, step) in enumerate(steps):
        cameras = ("exterior_1", "wrist") if phase in MOMENTS else encoded
        pixels = {camera: _decoded(encoded[camera][slot], episode, camera, step) for camera in cameras}
        keys = {camera: digest(image) for camera, image in pixels.items()}
        for camera, key in keys.items():
            frames.put(key, encoded[camera][slot])
        states.append(
            StoredState(
                step=step,
                phase=phase,
                frames=keys,
                pose=poses[step].tolist(),
                recorded=actions[step : step + CHUNK].tolist(),
                previous=actions[step - 1].tolist() if step else [0.0] * JOINTS + [float(poses[0, -1])],
                brightness=(pixels["exterior_1"].mean(), pixels["wrist"].mean()),
                view_difference=_difference(pixels["exterior_1"], pixels.get("exterior_2")),
            )
        )
    facts = (episode.id, episode.lab, episode.success, episode.instructions, episode.feasible)
    return StoredEpisode(facts=EpisodeFacts(*facts, len(actions), idle_steps(actions)), states=states)


def _numbers(episode: Episode) -> tuple[np.ndarray, np.ndarray]:
    poses = np.column_stack([episode.joints, episode.gripper]).astype(np.float32)
    actions = episode.actions.astype(np.float32)
    if not len(actions) or not poses.shape == actions.shape == (len(actions), JOINTS + 1):
        raise SetupError(
            f"Episode {episode.id} has states of shape {poses.shape} and actions of shape {actions.shape}. "
            "DROID's are (steps, 8): 7 joints and a gripper."
        )
    if not (np.isfinite(poses).all() and np.isfinite(actions).all()):
        raise SetupError(
            f"Episode {episode.id} has joints or actions that are not finite. "
            "Mend it, or leave it out with data.episode_ids in the registration."
        )
    return poses, actions


def _decoded(encoded: bytes, episode: Episode, camera: str, step: int) -> np.ndarray:
    try:
        return decode_image(encoded)
    except (OSError, SyntaxError, ValueError) as error:
        raise SetupError(
            f"Episode {episode.id} has a damaged {camera} image at step {step} ({one_line(error)}). "
            "Copy the dataset again."
        ) from error


def _difference(first: np.ndarray, second: np.ndarray | None) -> float | None:
    if second is None or second.shape != first.shape or np.array_equal(first, second):
        return None
    return float(np.abs(first.astype(np.int16) - second).mean())


def restore(stored: StoredState, slot: int, facts: EpisodeFacts, frames: Cache) -> State:
    views = {camera: _frame(key, frames) for camera, key in stored.frames.items()}
    exterior, wrist = views.pop("exterior_1"), views.pop("wrist")
    recorded = np.full((CHUNK, JOINTS + 1), np.nan, np.float32)
    recorded[: len(stored.recorded)] = stored.recorded
    prompt = facts.instructions[0] if facts.instructions else ""
    return State(
        episode=facts,
        slot=slot,
        step=stored.step,
        phase=stored.phase,
        inputs=Inputs(exterior, wrist, tuple(stored.pose[:JOINTS]), stored.pose[JOINTS], prompt),
        views={camera: frame for camera, frame in views.items() if frame != exterior},
        recorded=recorded,
        previous=np.array(stored.previous, np.float32),
        brightness=stored.brightness,
        view_difference=stored.view_difference,
    )


def _frame(key: str, frames: Cache) -> Frame:
    def pixels() -> np.ndarray:
        encoded = frames.get(key)
        if encoded is None:
            raise SetupError(f"{frames.folder} was cleared during this run. Run the same command again.")
        return decode_image(encoded)

    return Frame(key, pixels)
