"""Whether today's state is in training's units, and within what training saw."""

from collections.abc import Iterator

import numpy as np

from probes.checks.rig.ranges import TrainedState, ends_of
from probes.checks.rig.remarks import STATE, Cause, Measure, Remark, Standing, changed
from probes.checks.rig.units import UNITS, other_units
from probes.support.text import some_of


def judge_state(states: np.ndarray, trained: TrainedState) -> tuple[list[Remark], np.ndarray]:
    """With the states in training's units. A number in other units is not also said to be outside its range."""
    remarks, is_broken = [], ~np.isfinite(states).all(axis=0)
    if is_broken.any():
        what = f"The state is not finite: some steps have no number for {_named(is_broken, trained)}."
        remarks.append(changed(STATE, Cause.NOT_FINITE, what, "Check the connection to those motors."))
    states = np.where(is_broken, np.median(trained.starts, axis=0), states)
    for factor, which in list(other_units(states, trained)):
        index, check = int(which.argmax()), "Check the units and the normalisation in the robot's driver."
        what = f"The state is in other units: {UNITS[factor]}. That holds for {_named(which, trained)}. "
        what += f"{trained.names[index]} {_ranges(states, index, trained)}."
        remarks.append(Remark((STATE,), Standing.CHANGED, Cause.UNITS, what, check, key=UNITS[factor]))
        states = np.where(which, states / factor, states)
    fits = "The state stays within or near what training saw. An offset inside that range would not show."
    return [*remarks, *_outside(states, trained)] or [Remark((STATE,), Standing.FITS, None, fits)], states


def _outside(states: np.ndarray, trained: TrainedState) -> Iterator[Remark]:
    excess, check = trained.excess(states), "Check its calibration and its sign, and the robot's starting pose."
    for index in np.flatnonzero(excess > trained.limits).tolist():
        name, words = trained.names[index], f"outside what training saw, by {excess[index]:.3g}"
        measure = Measure(name, excess[index], trained.limits[index], "", words, "the true offset may be larger")
        what = f"{name} is {words}: it {_ranges(states, index, trained)}."
        yield Remark((STATE,), Standing.CHANGED, Cause.OUTSIDE, what, check, (measure,), key=name)


def _ranges(states: np.ndarray, index: int, trained: TrainedState) -> str:
    today, training = ends_of(states[:, index]), (trained.low[index], trained.high[index])
    return "runs from {:.3g} to {:.3g} today, and from {:.3g} to {:.3g} in training".format(*today, *training)


def _named(which: np.ndarray, trained: TrainedState) -> str:
    return some_of([trained.names[index] for index in np.flatnonzero(which).tolist()])
