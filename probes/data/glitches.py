"""Keeping glitched steps out of a sample. `probes.robots.glitches` tells which they are.

Nothing is compared with such a step, and a state that would fall on one moves to the nearest sound step. An episode
with no sound step is left out.
"""

from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
from pydantic import BaseModel

from probes.robots.glitches import Track, glitched, limits_of
from probes.robots.robot import Robot
from probes.support.text import some_of

_GROUP = 100  # episodes that are judged together
_NAMED = 3  # episodes whose glitches get a note of their own
_IMPOSSIBLE = 5  # ranges outside a preset's own. Only such a value is a glitch, so that published figures stand


class Glitches(BaseModel):
    """The steps of one episode at which a number is no reading."""

    state_steps: list[int] = []
    action_steps: list[int] = []
    about: list[str] = []  # the dimensions of the action, and the numbers of the state
    worst: float = 0  # the value of the largest size among them

    @property
    def steps(self) -> list[int]:
        return sorted({*self.state_steps, *self.action_steps})

    def bridged(self, track: Track) -> Track:
        """The states and actions, with the nearest sound step in the place of each glitched one."""
        states, actions = track
        return (
            states[_nearest_sound(len(states), self.state_steps)],
            actions[_nearest_sound(len(actions), self.action_steps)],
        )

    def blanked(self, actions: np.ndarray) -> np.ndarray:
        """The actions with NaN at each glitched step, so that nothing is compared with them."""
        result = actions.copy()
        result[self.action_steps] = np.nan
        return result

    def avoided(self, chosen: Sequence[tuple[str, int]], length: int, robot: Robot) -> list[tuple[str, int]]:
        """The phases and steps of an episode's states, each moved to the nearest sound step.

        A gripper's move is timed within its state's window, so a glitch there leaves that state out.
        """
        nearest = _nearest_sound(length, self.steps)
        turns = {turn.phase for turn in robot.turns}
        kept = []
        for phase, step in chosen:
            is_clear = set(self.steps).isdisjoint(range(step, step + robot.window))
            if is_clear or phase not in turns:
                kept.append((phase, int(nearest[step])))
        return kept


class GlitchSearch:
    """Takes episodes one by one, and judges each in a group, so that a large sample is never in memory at once."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._group: deque[tuple[str, Track]] = deque(maxlen=_GROUP)
        self._unjudged = 0
        self._found: dict[str, Glitches] = {}

    def add(self, episode: str, track: Track) -> None:
        self._group.append((episode, track))
        self._unjudged += 1
        if self._unjudged == _GROUP:
            self._judge()

    def found(self) -> dict[str, Glitches]:
        """The glitches of those episodes that have any, by id."""
        if self._unjudged:
            self._judge()
        return self._found

    def _judge(self) -> None:
        self._found |= _glitches_among(dict(self._group), self._robot)
        self._unjudged = 0


def _glitches_among(tracks: Mapping[str, Track], robot: Robot) -> dict[str, Glitches]:
    limits = limits_of(list(tracks.values()))
    state_spans = [span for part in robot.state for span in part.spans]
    action_spans = [(dimension.low, dimension.high) for dimension in robot.dimensions]
    state_names = [f"{part.key}[{index}]" for part in robot.state for index in range(len(part.spans))]
    found = {}
    for episode, (states, actions) in tracks.items():
        in_states, in_actions = glitched((states, actions), limits)
        if robot.preset:
            in_states &= _is_impossible(states, state_spans)
            in_actions &= _is_impossible(actions, action_spans)
        values = np.concatenate([actions[in_actions], states[in_states]])
        if len(values):
            about = [robot.dimensions[index].name for index in np.flatnonzero(in_actions.any(axis=0))]
            about += [state_names[index] for index in np.flatnonzero(in_states.any(axis=0))]
            found[episode] = Glitches(
                state_steps=np.flatnonzero(in_states.any(axis=1)).tolist(),
                action_steps=np.flatnonzero(in_actions.any(axis=1)).tolist(),
                about=about,
                worst=float(values[np.abs(values).argmax()]),
            )
    return found


def glitch_notes(glitches: Mapping[str, Glitches], kept: Collection[str]) -> Iterator[str]:
    """A sentence for each of the first few episodes with glitches, and one for the rest. `kept` are still sampled."""
    episodes = list(glitches)
    for episode in episodes[:_NAMED]:
        found = glitches[episode]
        steps = found.steps
        if episode not in kept:
            where = "at every step. The episode is left out"
        elif len(steps) == 1:
            where = f"at step {steps[0]}. That step is left out"
        else:
            where = f"at {len(steps)} steps from {steps[0]} to {steps[-1]}. Those steps are left out"
        yield f"Episode {episode} has a glitch: {some_of(found.about)} reads {found.worst:g} {where}."
    if rest := episodes[_NAMED:]:
        count = sum(len(glitches[episode].steps) for episode in rest)
        yield f"{count} more glitched steps are left out, in episodes {some_of(rest)}."


def _is_impossible(values: np.ndarray, spans: Sequence[tuple[float, float]]) -> np.ndarray:
    low, high = np.reshape(spans, (-1, 2)).T
    reach = _IMPOSSIBLE * (high - low)
    return (values < low - reach) | (values > high + reach)


def _nearest_sound(length: int, glitched_steps: Sequence[int]) -> np.ndarray:
    """For each step, the nearest one that is not glitched. There must be one."""
    nearest = np.arange(length)
    sound = np.setdiff1d(nearest, glitched_steps)
    for step in glitched_steps:
        nearest[step] = sound[np.abs(sound - step).argmin()]
    return nearest
