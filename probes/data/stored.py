"""Sampled states in the cache: a JSON line an episode, beside its frames."""

from collections.abc import Mapping, Sequence
from functools import partial
from sys import intern

import numpy as np
from pydantic import BaseModel, ConfigDict

from probes.data.episodes import Encoded, Episode, decode_image
from probes.data.excerpts import Excerpt
from probes.data.frames import are_kept, keep_frames, kept_pixels
from probes.data.glitches import Glitches
from probes.data.inputs import Frame, Inputs
from probes.data.pauses import idle_steps, leading_pause
from probes.data.pictures import sketch
from probes.data.states import BETWEEN, PHASES, EpisodeFacts, State, Step
from probes.robots.robot import Robot
from probes.robots.wiring import Wiring
from probes.support.cache import Cache
from probes.support.errors import SetupError, one_line
from probes.support.hashing import digest

# Of how episodes are read and states chosen. Raise it when either gives other results, so that nobody's cache serves
# the old ones. tests/data/test_revision.py holds it to those results. Reading a robot has `recordings.READING` too.
REVISION = 4


class StoredState(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")  # a glitched step is NaN

    step: int
    phase: str
    frames: dict[str, str]
    pictures: dict[str, str]
    state: list[float]
    recorded: list[list[float]]
    previous: list[float]
    view_difference: float | None
    instructions: tuple[str, ...]


class StoredEpisode(BaseModel):
    facts: EpisodeFacts
    states: list[StoredState]

    def is_whole(self, frames: Cache) -> bool:
        return are_kept((key for state in self.states for key in state.frames.values()), frames)


def finite_track(episode: Episode, wiring: Wiring) -> tuple[np.ndarray, np.ndarray]:
    """The episode's states and actions, each (steps, numbers). A number that is not finite is refused by its place."""
    way_out = "Mend it, or leave it out with data.episode_ids in the registration."
    states, actions = wiring.track(episode.numbers)
    if not len(actions):
        raise SetupError(f"Episode {episode.id} has no steps. {way_out}")
    for column, start, stop in (*wiring.state, *wiring.action):
        values = episode.numbers[column][:, start:stop]
        steps, numbers = np.nonzero(~np.isfinite(values))
        if len(steps):
            raise SetupError(
                f"Episode {episode.id} has {values[steps[0], numbers[0]]} in `{column}`[{start + numbers[0]}] at step "
                f"{steps[0]}. That column is not finite at {len(set(steps))} of its {len(values)} steps. {way_out}"
            )
    return states, actions


def store(
    episode: Episode, steps: Sequence[Step], glitches: Glitches, wiring: Wiring, robot: Robot, frames: Cache
) -> StoredEpisode:
    """The episode with its states at these steps. Their frames are put in `frames`."""
    states, actions = glitches.bridged(wiring.track(episode.numbers))
    recorded = glitches.blanked(actions)
    distinct = sorted({step for _, step in steps})
    encoded = episode.frames(distinct) if wiring.images else {}
    stored, kept = [], {}
    for phase, step in steps:
        shown = wiring.images if phase in (BETWEEN, *PHASES.values()) else wiring.cameras
        images = {name: encoded[column][distinct.index(step)] for name, column in shown.items()}
        keys, pictures = {}, {}
        for name, image in images.items():
            keys[name], pictures[name] = _digest_and_sketch(image, episode, name, step)
            kept[keys[name]] = image
        stored.append(
            StoredState(
                step=step,
                phase=phase,
                frames=keys,
                pictures=pictures,
                state=states[step].tolist(),
                recorded=recorded[step : step + robot.window].tolist(),
                previous=(actions[step - 1] if step else robot.standing_still(states[0], actions[0])).tolist(),
                view_difference=_view_difference(images, robot),
                instructions=episode.instructions[step],
            )
        )
    keep_frames(kept, frames)
    facts = EpisodeFacts(
        id=episode.id,
        lab=episode.lab,
        success=episode.success,
        instructions=_distinct(episode.instructions),
        feasible=episode.feasible,
        steps=len(actions),
        idle_steps=idle_steps(recorded, robot),
        pause=leading_pause(actions, robot),
    )
    return StoredEpisode(facts=facts, states=stored)


def _distinct(instructions: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    """The first annotated step's stay as recorded, even where two are equal: a baseline's digests cover them."""
    first = next(filter(None, instructions), ())
    return (*first, *dict.fromkeys(text for step in instructions for text in step if text not in first))


def _digest_and_sketch(image: Encoded, episode: Episode, camera: str, step: int) -> tuple[str, str]:
    if isinstance(image, Excerpt):
        return image.digest, image.sketch
    pixels = decoded(image, episode, camera, step)
    return digest(pixels), sketch(pixels)


def decoded(encoded: Encoded, episode: Episode, camera: str, step: int) -> np.ndarray:
    try:
        return decode_image(encoded)
    except (OSError, SyntaxError, ValueError) as error:
        raise SetupError(
            f"Episode {episode.id} has a damaged {camera} image at step {step} ({one_line(error)}). "
            "Copy the dataset again."
        ) from error


def _view_difference(images: Mapping[str, Encoded], robot: Robot) -> float | None:
    """The mean absolute difference between the two cameras of `camera_swap`, if they are two views of one size."""
    usual, other = images.get(robot.swapped or ""), images.get(robot.views.get("camera_swap", ""))
    if usual is None or other is None:
        return None
    first, second = decode_image(usual), decode_image(other)
    if second.shape != first.shape or np.array_equal(first, second):
        return None
    return float(np.abs(first.astype(np.int16) - second).mean())


def restore(stored: StoredState, slot: int, facts: EpisodeFacts, robot: Robot, frames: Cache) -> State:
    every = {intern(name): Frame(key, partial(kept_pixels, key, frames)) for name, key in stored.frames.items()}
    recorded = np.full((robot.window, len(robot.dimensions)), np.nan, np.float32)
    recorded[: len(stored.recorded)] = stored.recorded
    instructions = tuple(map(intern, stored.instructions))
    cameras = {camera.name: every[camera.name] for camera in robot.cameras}
    usual = every.get(robot.swapped or "")
    views = {name: every[name] for name in robot.views.values() if every.get(name, usual) != usual}
    return State(
        episode=facts,
        slot=slot,
        step=stored.step,
        phase=intern(stored.phase),
        inputs=Inputs(cameras=cameras, state=stored.state, prompt=next(iter(instructions), ""), robot=robot),
        instructions=instructions,
        views=views,
        recorded=recorded,
        previous=np.array(stored.previous, np.float32),
        pictures={intern(name): picture for name, picture in stored.pictures.items() if name in cameras | views},
        view_difference=stored.view_difference,
    )
