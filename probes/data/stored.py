"""Sampled states in the cache: a JSON line an episode, and each frame under the digest of its pixels."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import BaseModel

from probes.data.episodes import Episode, decode_image
from probes.data.states import MOMENTS, EpisodeFacts, Frame, Inputs, State, chosen_steps, idle_steps
from probes.robots.droid_columns import CAMERAS, CHUNK, JOINTS, poses_and_actions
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
    instructions: tuple[str, ...]


class StoredEpisode(BaseModel):
    facts: EpisodeFacts
    states: list[StoredState]

    def is_whole(self, frames: Cache) -> bool:
        return all(frames.get(key) is not None for state in self.states for key in state.frames.values())


def store(episode: Episode, roles: Mapping[str, str], frames: Cache) -> StoredEpisode:
    poses, actions = _numbers(episode, roles)
    steps = chosen_steps(actions)
    by_column = episode.frames([step for _, step in steps])
    encoded = {camera: by_column[roles[camera]] for camera in CAMERAS if camera in roles}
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
                instructions=episode.instructions[step],
            )
        )
    facts = (episode.id, episode.lab, episode.success, _distinct(episode.instructions), episode.feasible)
    return StoredEpisode(facts=EpisodeFacts(*facts, len(actions), idle_steps(actions)), states=states)


def _distinct(instructions: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    """The first annotated step's stay as recorded, even where two are equal: a baseline's digests cover them."""
    first = next(filter(None, instructions), ())
    return (*first, *dict.fromkeys(text for step in instructions for text in step if text not in first))


def _numbers(episode: Episode, roles: Mapping[str, str]) -> tuple[np.ndarray, np.ndarray]:
    poses, actions = poses_and_actions(episode.numbers, roles)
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
    prompt = stored.instructions[0] if stored.instructions else ""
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
        instructions=stored.instructions,
    )


def _frame(key: str, frames: Cache) -> Frame:
    def pixels() -> np.ndarray:
        encoded = frames.get(key)
        if encoded is None:
            raise SetupError(f"{frames.folder} was cleared during this run. Run the same command again.")
        return decode_image(encoded)

    return Frame(key, pixels)
