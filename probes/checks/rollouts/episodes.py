"""A recorded episode whose every step can be shown to the policy again: a rollout, or a demonstration."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from probes.data.episodes import Dataset, Episode
from probes.data.glitches import Glitches
from probes.data.inputs import Inputs
from probes.data.likeness import thumbnail
from probes.data.recordings import Recordings, selection_of
from probes.data.states import COURSE, State
from probes.data.stored import decoded, restore, store
from probes.predictions.predictor import Predictor
from probes.predictions.requests import Request
from probes.registration.schema import Design
from probes.robots.wiring import Wiring
from probes.support.cache import Cache
from probes.support.errors import BrokenPolicyError, LacksDataError
from probes.support.sequences import runs

_INTERVENTION = "intervention"  # LeRobot's column for the steps at which a person had taken over


class Recorded:
    """Its frames are read when a step is first asked for, and then kept in the cache."""

    def __init__(self, episode: Episode, training: Recordings, cache: Cache) -> None:
        self.id, self.robot = episode.id, training.robot
        self._episode, self._wiring, self._frames = episode, wiring_of(training), cache / "states" / "rollouts"
        self._read: dict[int, State] = {}
        self.readings, self.actions = self._wiring.track(episode.numbers)
        is_usable = np.isfinite(self.readings).all(axis=1) & np.isfinite(self.actions).all(axis=1)
        is_taken_over = episode.numbers.get(_INTERVENTION, np.zeros((len(is_usable), 1))).any(axis=1)
        self.has_interventions = bool(is_taken_over.any())
        self.steps = _longest_run(is_usable & ~is_taken_over)  # in which the policy drove, and every number is finite

    @property
    def cameras(self) -> list[str]:
        return list(self._wiring.cameras)

    def prompt(self, step: int) -> str:
        return next(iter(self._episode.instructions[step]), "")

    def thumbnails(self, steps: Sequence[int]) -> np.ndarray:
        """(cameras, steps, numbers). The frames themselves are not kept."""
        frames, found = self._episode.frames(steps), []
        for camera, column in self._wiring.cameras.items():
            shown = zip(frames[column], steps, strict=True)
            found.append([thumbnail(decoded(frame, self._episode, camera, step)) for frame, step in shown])
        return np.array(found)

    def at(self, steps: Iterable[int]) -> list[State]:
        """The states at these steps. Before the first, the first stands in, as it does in a policy's history."""
        wanted = [max(int(step), self.steps.start) for step in steps]
        if new := sorted(set(wanted) - self._read.keys()):
            phases = [(COURSE, step) for step in new]
            stored = store(self._episode, phases, Glitches(), self._wiring, self.robot, self._frames)
            for state in stored.states:
                self._read[state.step] = restore(state, 0, stored.facts, self.robot, self._frames)
        return [self._read[step] for step in wanted]

    def histories(self, steps: Sequence[int], length: int) -> list[list[Inputs]]:
        """For each of these steps, the inputs of the last `length`, oldest first."""
        states = self.at(step - back for step in steps for back in reversed(range(length)))
        return [[state.inputs for state in states[start : start + length]] for start in range(0, len(states), length)]


@dataclass(frozen=True)
class Replayer:
    """The policy, to be shown recorded inputs."""

    predictor: Predictor
    design: Design

    @property
    def history(self) -> int:
        return self.predictor.traits.history

    def chunks(self, rollout: Recorded, steps: Sequence[int], edit: Callable[[Inputs], Inputs]) -> np.ndarray:
        """(steps, draws, steps of a chunk, dimensions) for a rollout's inputs after `edit`."""
        histories = [list(map(edit, history)) for history in rollout.histories(steps, self.history)]
        return self.predicted(histories, rollout.at(steps))

    def predicted(self, histories: Sequence[Sequence[Inputs]], states: Sequence[State]) -> np.ndarray:
        """The chunks for these inputs, each under the noise of its state."""
        requests = []
        for (*earlier, now), state in zip(histories, states, strict=True):
            requests.append(Request(now, state, self.design, earlier=tuple(earlier)))
        with self.predictor.turn():
            self.predictor.predict(requests)
        chunks = np.stack([self.predictor.read(request.key) for request in requests]).astype(float)
        for state, draws in zip(states, chunks, strict=True):
            if not np.isfinite(draws).all():
                raise BrokenPolicyError(
                    f"Its actions at step {state.step} of episode {state.episode.id} are not finite."
                )
        return chunks


def wiring_of(training: Recordings) -> Wiring:
    """The columns that the policy is given, and no others."""
    return replace(training.wiring, views={}, success=None)


def read_rollouts(dataset: Dataset, training: Recordings, cache: Cache) -> list[Recorded]:
    """Every episode, in order, read as training's are. Raises LacksDataError if it has other columns."""
    selection = replace(selection_of(wiring_of(training)), path=None)
    for name in (*selection.cameras, *selection.numbers):
        column, trained = dataset.columns.get(name), training.dataset.columns[name]
        if column is None or column.holds is not trained.holds:
            raise LacksDataError(f"the recording has no column {name}")
        if name in selection.numbers and column.width != trained.width:
            raise LacksDataError(f"{name} has {column.width} numbers, and in training {trained.width}")
        if name in selection.numbers and column.names != trained.names and set(column.names) == set(trained.names):
            raise LacksDataError(f"{name} has training's numbers in another order")
    if _INTERVENTION in dataset.columns:
        selection = replace(selection, numbers=(*selection.numbers, _INTERVENTION))
    episodes = sorted(dataset.episodes(0, lambda _: True, selection), key=lambda each: (len(each.id), each.id))
    return [Recorded(episode, training, cache) for episode in episodes]


def _longest_run(flags: np.ndarray) -> range:
    return max((range(start, stop) for start, stop in runs(flags)), key=len, default=range(0))
