"""Whether today's state is in training's units, and within what training saw."""

from collections.abc import Iterator, Sequence

import numpy as np

from probes.rig.remarks import STATE, Cause, Measure, Remark, Standing, changed, limit_of
from probes.support.text import some_of

_UNITS = {  # today's numbers over training's
    180 / np.pi: "in degrees, where training is in radians",
    np.pi / 180: "in radians, where training is in degrees",
    100: "100 times training's, as from 0 to 100 in place of 0 to 1",
    0.01: "a hundredth of training's, as from 0 to 1 in place of 0 to 100",
    255: "255 times training's, as from 0 to 255 in place of 0 to 1",
    1000: "1000 times training's, as millimetres in place of metres",
    0.001: "a thousandth of training's, as metres in place of millimetres",
}
_LEAST_EXCESS = 0.1  # of a dimension's range
_FAR = 6  # times as large or as small as in any training episode


def ends_of(states: np.ndarray) -> np.ndarray:
    """(2, numbers), without a glitch of a step or two."""
    return np.quantile(states, [0.01, 0.99], axis=0)


class TrainedState:
    def __init__(self, episodes: Sequence[np.ndarray], names: Sequence[str], moving: Sequence[int]) -> None:
        """`moving` has the numbers that show the robot's motion, where those are known."""
        self.names, self._ends = names, np.array([ends_of(states) for states in episodes])
        self.low, self.high = self._ends[:, 0].min(axis=0), self._ends[:, 1].max(axis=0)
        span = self.high - self.low
        self._moving = [index for index in moving or range(len(span)) if span[index] > 0]
        # A number that hardly varies borrows a range from those that do, or from its own size.
        least = 0.1 * np.median(span[self._moving]) if self._moving else 0.1 * np.abs(self.high) + 1e-6
        self.scale = np.where(np.isin(range(len(span)), self._moving), span, np.maximum(span, least))
        self._starts = np.array([states[0] for states in episodes])
        self._sizes = np.abs(self._ends).max(axis=1)
        self._limits = self.scale * limit_of([self._excess_of(place) for place in range(len(episodes))], _LEAST_EXCESS)

    def _excess_of(self, place: int) -> float:
        others, (low, high) = np.delete(self._ends, place, axis=0), self._ends[place]
        excess = np.maximum(others[:, 0].min(axis=0) - low, high - others[:, 1].max(axis=0))
        return float((excess / self.scale).clip(0).max())

    def _excess(self, ends: np.ndarray) -> np.ndarray:
        return np.maximum(self.low - ends[0], ends[1] - self.high).clip(0)

    def poses(self, states: np.ndarray) -> np.ndarray:
        """The numbers that move, in shares of their ranges."""
        return (states / self.scale)[:, self._moving]

    def judge(self, states: np.ndarray) -> tuple[list[Remark], np.ndarray]:
        """With the states in training's units."""
        remarks, is_broken = [], ~np.isfinite(states).all(axis=0)
        if is_broken.any():
            what = f"The state is not a finite number at some steps in {self._named(is_broken)}."
            remarks.append(changed(STATE, Cause.NOT_FINITE, what, "Check the connection to those motors."))
        states = np.where(is_broken, np.median(self._starts, axis=0), states)
        for factor, which in self._factors(states):
            remarks.append(self._other_units(states, factor, which))
            states = np.where(which, states / factor, states)
        return [*remarks, *self._outside(ends_of(states), is_quiet=bool(remarks))], states

    def _factors(self, states: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
        """Each factor with the numbers that it explains. The one that explains the most, and best, is first."""
        left = np.ones(states.shape[1], bool)
        evidence = {factor: self._evidence(states, factor) for factor in _UNITS}
        while options := [factor for factor, (sure, _, _) in evidence.items() if (sure & left).any()]:
            factor = max(options, key=lambda each: evidence[each][2][evidence[each][1] & left].sum())
            yield factor, (which := evidence[factor][1] & left)
            left = left & ~which

    def _evidence(self, states: np.ndarray, factor: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each number: whether it shows this factor by itself, whether it agrees with it, and how well."""
        ends = ends_of(states)
        size, fits = np.abs(ends).max(axis=0), self._excess(ends / factor) <= 2 * self._limits
        smallest, largest = np.quantile(self._sizes, 0.1, axis=0), self._sizes.max(axis=0)
        is_outside = self._excess(ends) > self._limits
        if factor > 1:
            agrees = fits & is_outside
            is_sure = agrees & (size > _FAR * largest) & (size / factor > smallest / 3) & (largest > 0)
        else:  # small numbers may lie inside the range, as those of a robot that rests near 0 do
            agrees = fits & (size > 0) & (_FAR * size < smallest)
            is_sure = agrees & (size / factor > smallest / 3) & (is_outside | self._is_shrunk(states, factor))
        misfit = np.abs(np.log((size / factor + 1e-9) / (np.median(self._sizes, axis=0) + 1e-9)))
        return is_sure, agrees, 1 / (1 + misfit)

    def _is_shrunk(self, states: np.ndarray, factor: float) -> np.ndarray:
        """Whether, once converted, it moves as far as in training and is no jitter, or starts where training starts."""
        travel, usual = np.ptp(states, axis=0), np.median(np.ptp(self._ends, axis=1), axis=0)
        path = np.abs(np.diff(states, axis=0)).sum(axis=0)
        moves = (travel / factor > usual / 2) & (path < 0.1 * len(states) * travel)
        as_it_is, converted = (np.abs(self._starts - states[0] / each).min(axis=0) for each in (1, factor))
        return moves | ((as_it_is > 2 * self._limits) & (converted < self._limits))

    def _other_units(self, states: np.ndarray, factor: float, which: np.ndarray) -> Remark:
        index = int(which.argmax())
        what = f"The state is in other units: {_UNITS[factor]}, in {self._named(which)}. "
        what += f"{self.names[index]} {self._ranges(ends_of(states), index)}."
        check = "Check the units and the normalisation in the robot's driver."
        return Remark((STATE,), Standing.CHANGED, Cause.UNITS, what, check, key=_UNITS[factor])

    def _outside(self, ends: np.ndarray, *, is_quiet: bool) -> Iterator[Remark]:
        excess, check = (
            self._excess(ends),
            "Check its calibration and its sign, and the pose in which the robot starts.",
        )
        for index in np.flatnonzero(excess > self._limits).tolist():
            name, words = self.names[index], f"{excess[index]:.3g} outside what training saw"
            measure = Measure(name, excess[index], self._limits[index], "", words, "the offset may be larger")
            what = f"{name} is {words}: it {self._ranges(ends, index)}."
            yield Remark((STATE,), Standing.CHANGED, Cause.OUTSIDE, what, check, (measure,), key=name)
        if not is_quiet and (excess <= self._limits).all():
            what = "The state stays within or near what training saw. An offset inside that range would not show."
            yield Remark((STATE,), Standing.FITS, Cause.OUTSIDE, what)

    def _ranges(self, ends: np.ndarray, index: int) -> str:
        today, training = ends[:, index], (self.low[index], self.high[index])
        return "runs from {:.3g} to {:.3g} today, and from {:.3g} to {:.3g} in training".format(*today, *training)

    def _named(self, which: np.ndarray) -> str:
        return some_of([self.names[index] for index in np.flatnonzero(which)])
