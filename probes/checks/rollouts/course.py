"""Where a rollout left the demonstrations, and which input took the policy away. It says nothing of success."""

from dataclasses import dataclass

import numpy as np

from probes.analysis.distances import distance
from probes.checks.rollouts.demonstrations import WHOLE, Demonstrations, lasting
from probes.checks.rollouts.episodes import Recorded
from probes.checks.rollouts.limits import Limits
from probes.checks.rollouts.replay import Replaying
from probes.data.inputs import Inputs
from probes.data.likeness import STATE, Moments
from probes.support.sequences import evenly

PROMPT = "prompt"  # among the inputs; no camera has that name
_LATER = 8  # moments after a rollout has left, at which inputs are swapped until one matters
_MOST = 0.5  # of a difference


@dataclass(frozen=True)
class Swaps:
    """What the policy does at one moment, with each input in turn taken from the likest training frame."""

    step: int
    effects: dict[str, float]  # by input: how far the swap moves it, in floors
    shares: dict[str, float]  # by input: how much of the way to what it does on that frame the swap takes it

    def carrier(self, among: list[str], least: float) -> str | None:
        """The one of these inputs whose swap moves the policy by over `least` floors, and most of the way back."""
        name = max(self.shares, key=self.shares.__getitem__)
        if name in among and self.effects[name] > least and self.shares[name] > _MOST:
            return name
        return None


@dataclass(frozen=True)
class Course:
    """One rollout among the demonstrations."""

    rollout: Recorded
    steps: range  # its moments
    alarms: dict[str, np.ndarray]  # as a whole and by input: how far out each moment is, where 1 is the alarm
    likest: list[tuple[Recorded, int]]  # for each moment, a training episode and its step

    @classmethod
    def of(cls, rollout: Recorded, moments: Moments, demonstrations: Demonstrations, limits: Limits) -> "Course":
        alarms = {}
        for name, outside in demonstrations.outside(moments).items():
            alarms[name] = outside / max((1 + limits.margin) * demonstrations.usual[name], limits.least_alarm)
        likest = demonstrations.likest(moments, rollout.prompt(rollout.steps.start))
        return cls(rollout, rollout.steps[:: demonstrations.stride], alarms, likest)

    @property
    def leaves(self) -> int | None:
        """The first of two moments in a row that are past an alarm, or None."""
        is_out = np.max([lasting(values) for values in self.alarms.values()], axis=0) > 1
        return int(is_out.argmax()) if is_out.any() else None

    def outside(self, moment: int) -> list[str]:
        """The inputs that are outside training's range from this moment to the next, the furthest first."""
        sizes = {name: lasting(values)[moment] for name, values in self.alarms.items() if name != WHOLE}
        return [name for name in sorted(sizes, key=sizes.__getitem__, reverse=True) if sizes[name] > 1]

    def carried(self, moment: int, replaying: Replaying, least: float) -> tuple[str | None, Swaps]:
        """The input that took the policy away, if one did, and the swaps that show it, or else those at this moment.

        Where some inputs are outside, it must be one of those: the others differ from the likest frame too, and a
        policy is meant to respond to that. It may come to matter only later in the task.

        A pose inside training's range is not swapped where a camera is outside its own. No training frame has that
        very pose, and the small difference would hide what the cameras do.
        """
        outside = self.outside(moment)
        inputs = [*self.rollout.cameras, PROMPT]
        if STATE in outside or not outside:
            inputs.append(STATE)
        later = evenly(range(moment + 1, len(self.steps)), _LATER) if outside else []
        for each in (moment, *later):
            swaps = self._swaps(each, inputs, replaying)
            if (name := swaps.carrier(outside or inputs, least)) is not None:
                return name, swaps
        return None, self._swaps(moment, inputs, replaying)

    def _swaps(self, moment: int, names: list[str], replaying: Replaying) -> Swaps:
        """Chunks are compared as moves, from where each one's own state stands, and under the same noise."""
        robot, replayer, step = self.rollout.robot, replaying.replayer, self.steps[moment]
        episode, trained_step = self.likest[moment]
        (own,) = self.rollout.histories([step], replayer.history)
        (trained,) = episode.histories([trained_step], replayer.history)
        if STATE not in names:
            trained = [_swapped(STATE, theirs, mine) for mine, theirs in zip(own, trained, strict=True)]
        if own[-1].prompt == trained[-1].prompt:
            names = [name for name in names if name != PROMPT]
        shown = [own, trained]
        for name in names:
            shown.append([_swapped(name, mine, theirs) for mine, theirs in zip(own, trained, strict=True)])
        chunks = replayer.predicted(shown, self.rollout.at([step]) * len(shown))[:, :, : robot.window]
        states = np.array([history[-1].state for history in shown])
        still = robot.standing_still(states, np.tile(self.rollout.actions[step], (len(shown), 1)))
        moves = chunks - (still - still[0])[:, None, None]

        def floors(actions: np.ndarray, one: int, other: int) -> float:
            return float(distance(actions[one], actions[other], robot).mean() / replaying.floor)

        apart, effects, shares = floors(moves, 0, 1), {}, {}
        for place, name in enumerate(names, start=2):
            effects[name] = min(floors(moves, place, 0), floors(chunks, place, 0))  # an ignored state has none
            shares[name] = 1 - floors(moves, place, 1) / apart if apart else 0
        return Swaps(step, effects, shares)


def stored_name(name: str) -> str:
    """What results call an input. No camera is called "state"."""
    return "state" if name == STATE else name


def label_of(name: str) -> str:
    """What a sentence calls an input."""
    return {"state": "the state", PROMPT: "the instruction"}.get(stored_name(name), f"the {name} camera")


def _swapped(name: str, inputs: Inputs, lender: Inputs) -> Inputs:
    if name == STATE:
        return inputs.replace(state=lender.state)
    if name == PROMPT:
        return inputs.replace(prompt=lender.prompt)
    return inputs.replace(cameras={name: lender.cameras[name]})
