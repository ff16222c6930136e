"""Are two policies the same policy? If not, where do they differ?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations

import numpy as np
from PIL import Image

from probes.analysis.distances import distance
from probes.analysis.estimates import Estimate
from probes.analysis.study import Study
from probes.conditions import conditions_of
from probes.data.inputs import Frame, Inputs
from probes.predictions.chunks import Noise
from probes.predictions.requests import GLANCED, Request, requests_for, spread
from probes.robots.robot import Robot
from probes.support.errors import NotApplicableError, SetupError

_EXPLAINED = 0.5  # a cause is named if it leaves less than this share of the distance
_UNLIKE = 2  # times the first policy's response to an input, or as small a part of it


@dataclass(frozen=True)
class Agreement:
    first: Study
    second: Study

    @cached_property
    def ratio(self) -> Estimate:
        """The median distance between the two under the same noise, over the first one's median floor."""
        for study in (self.first, self.second):
            study.measured("unchanged")
            if study.predictions.noise is Noise.OWN:
                raise SetupError(
                    f"{study.predictor.source.name} samples on its own, so it cannot be given the other's noise. "
                    "In place of a stock server, use `probes serve`."
                )
        table, theirs = self.first.table, self.second.chunks("unchanged")
        apart = np.full(len(table.sample.states), np.nan)
        for at, ours in self.first.chunks("unchanged").blocks():
            apart[at] = self._apart(ours, theirs.at(at))
        if not (table.columns["floor"] > 0).any():
            raise NotApplicableError("the first policy has no floor to measure against")
        return replace(table, columns=table.columns | {"agreement": apart}).ratio("agreement.ratio", "agreement")

    def differences(self) -> str:
        """In words, the likeliest cause first. It runs each model on a few more inputs."""
        try:
            causes = list(self._altered_inputs()) or list(self._scales())
            self.first.predictor.release()
            return " ".join([*causes, *self._places(), *([] if causes else self._responses())])
        finally:
            self.first.predictor.release()
            self.second.predictor.release()

    @property
    def _robot(self) -> Robot:
        return self.first.sample.robot

    def _cut(self, actions: np.ndarray) -> np.ndarray:
        return actions[:, :, : min(self.first.predictions.horizon, self.second.predictions.horizon)]

    def _apart(self, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        return distance(self._cut(ours), self._cut(theirs), self._robot).mean(axis=1)

    def _few(self, study: Study, name: str) -> dict[int, Request]:
        history = study.predictor.traits.history
        return spread(requests_for(name, study.sample, study.registration.study, history), GLANCED)

    @cached_property
    def _pair(self) -> tuple[np.ndarray, np.ndarray]:
        """Both policies' chunks in up to 200 states."""
        states = self.first.chunks("unchanged").states
        at = states[:: len(states) // 200 + 1]
        return self._cut(self.first.chunks("unchanged").at(at)), self._cut(self.second.chunks("unchanged").at(at))

    def _altered_inputs(self) -> Iterator[str]:
        """Whether the second acts as the first does when its images are mixed up in one of the usual ways."""
        few = self._few(self.first, "unchanged")
        ours, theirs = (study.chunks("unchanged").at(np.array(list(few))) for study in (self.first, self.second))
        left = {}
        for words, alter in _mix_ups(self._robot).items():
            requests = [replace(r, inputs=alter(r.inputs), earlier=tuple(map(alter, r.earlier))) for r in few.values()]
            left[words] = self._apart(self.first.predicted(requests), theirs).mean()
        if left and min(left.values()) < _EXPLAINED * self._apart(ours, theirs).mean():
            yield f"It acts as the first policy does {min(left, key=left.__getitem__)}. Check its images."

    def _scales(self) -> Iterator[str]:
        ours, theirs = (chunks.reshape(-1, chunks.shape[-1]).astype(float) for chunks in self._pair)
        variance = ours.var(axis=0)
        shared = ((ours - ours.mean(axis=0)) * theirs).mean(axis=0)
        slope = np.divide(shared, variance, out=np.ones_like(shared), where=variance > 0)
        offset = theirs.mean(axis=0) - slope * ours.mean(axis=0)
        is_true = np.abs(slope) * ours.std(axis=0) > 0.7 * theirs.std(axis=0)  # a flat line explains nothing
        fitted = np.where(is_true, slope * ours + offset, ours)
        if distance(fitted, theirs, self._robot) < _EXPLAINED * distance(ours, theirs, self._robot):
            index = self._robot.moving[int(self._shares(axis=(0, 1, 2)).argmax())]
            yield (
                f"Its actions are the first policy's under a constant scale and offset: {self._robot.labels([index])} "
                f"is {slope[index]:.3g} times the first's, plus {offset[index]:.3g}. Check its statistics."
            )

    def _shares(self, axis: tuple[int, ...]) -> np.ndarray:
        """Of the squared distance, by dimension or by step."""
        squares = np.square(np.subtract(*self._pair) / self._robot.scales)[..., self._robot.moving].sum(axis=axis)
        return squares / (squares.sum() or 1)

    def _places(self) -> Iterator[str]:
        by_dimension, by_step = self._shares(axis=(0, 1, 2)), self._shares(axis=(0, 1, 3))
        order = np.argsort(-by_dimension)
        most = order[: np.searchsorted(by_dimension[order].cumsum(), 0.8) + 1]
        if len(most) <= len(order) / 2:
            named = self._robot.labels([self._robot.moving[place] for place in sorted(most)])
            yield f"{by_dimension[most].sum():.0%} of the difference is in {named}."
        else:
            yield "The difference is spread over the dimensions."
        late = by_step[len(by_step) // 2 :].sum()
        if len(by_step) > 1 and not 0.2 < late < 0.8:
            steps = f"after step {len(by_step) // 2}" if late > 0.5 else f"in the first {len(by_step) // 2} steps"
            yield f"{max(late, 1 - late):.0%} of it lies {steps} of a chunk."

    def _responses(self) -> Iterator[str]:
        inputs = {f"other_{camera.name}": f"the {camera.name} camera" for camera in self._robot.cameras}
        inputs |= {"other_state": "the state", "no_instruction": "the instruction"}
        inputs = {
            name: words
            for name, words in inputs.items()
            if conditions_of(self.first.sample)[name].apply(self.first.sample)
        }
        effects = []
        for study in (self.first, self.second):
            effects.append({name: self._effect(study, name) for name in inputs})
            study.predictor.release()
        least = 0.1 * np.nanmedian(self.first.table.columns["floor"])
        for name, words in inputs.items():
            ours, theirs = effects[0][name], effects[1][name]
            if max(ours, theirs) > max(least, _UNLIKE * min(ours, theirs)):
                yield f"Changing {words} moves its actions by {theirs:.2g}, and the first policy's by {ours:.2g}."

    def _effect(self, study: Study, name: str) -> float:
        few = self._few(study, name)
        unchanged = study.chunks("unchanged").at(np.array(list(few)))
        return float(self._apart(study.predicted(list(few.values())), unchanged).mean())


def _mix_ups(robot: Robot) -> dict[str, Callable[[Inputs], Inputs]]:
    names = [camera.name for camera in robot.cameras]
    found: dict[str, Callable[[Inputs], Inputs]] = {
        f"with the cameras {a} and {b} exchanged": partial(_exchanged, a, b) for a, b in combinations(names, 2)
    }
    found |= {f"with the {name} image upside down": partial(_mapped, [name], np.s_[::-1, ::-1]) for name in names}
    return found | ({"with red and blue exchanged (BGR)": partial(_mapped, names, np.s_[..., ::-1])} if names else {})


def _exchanged(a: str, b: str, inputs: Inputs) -> Inputs:
    def in_place_of(frame: Frame, other: Frame) -> Frame:
        size = other.pixels().shape[1::-1]
        return frame.map(lambda pixels: np.asarray(Image.fromarray(pixels).resize((size[0], size[1]))))

    one, other = inputs.cameras[a], inputs.cameras[b]
    return inputs.replace(cameras={a: in_place_of(other, one), b: in_place_of(one, other)})


def _mapped(names: list[str], order: tuple, inputs: Inputs) -> Inputs:
    return inputs.replace(cameras={name: inputs.cameras[name].map(lambda pixels: pixels[order]) for name in names})
