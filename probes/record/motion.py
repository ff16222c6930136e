"""How abruptly a policy moves beside the demonstrations, and how that changes with the steps that are run."""

from typing import Literal

import numpy as np

from probes.analysis.blocks import Block
from probes.analysis.distances import distance
from probes.analysis.smoothness import jumps, lurches, of_the_worst_joint, steps_within
from probes.analysis.study import Study
from probes.data.states import COURSE
from probes.predictions.requests import NEXT, OTHER_NEXT, WHOLE_COURSE, parse_set
from probes.record.schema import BySteps, Motion
from probes.robots.robot import Robot

_MOST_STATES = 400  # of the course, whose chunks are read at once


def motion_of(study: Study) -> list[Motion]:
    """Each joint's lurch, jump and largest step, as far as the predictions go."""
    moves = any(state.phase == COURSE and not state.is_paused for state in study.sample.states)
    if study.problem or WHOLE_COURSE not in study.predictions.sets or not moves:
        return []
    robot, course = study.sample.robot, _block(study, WHOLE_COURSE)
    recorded = course.recorded_over(course.run_steps)
    found = _by_joint("lurch", lurches(course.chunks, course), lurches(recorded, course), robot)
    for name in study.predictions.sets:
        if parse_set(name).kind == NEXT:
            following = _block(study, name)
            found += _by_joint("jump", jumps(following), _recorded_jumps(following), robot)
    if course.run_steps > 1:
        predicted_steps = steps_within(course.run, robot).max(axis=2)
        recorded_steps = np.fmax.reduce(steps_within(recorded, robot), axis=2)
        found += _by_joint("largest_step", predicted_steps, recorded_steps, robot)
    return found


def by_steps_of(study: Study) -> list[BySteps]:
    """The error and the jump for each number of steps after which a next chunk was predicted."""
    robot, rows = study.sample.robot, []
    for name in study.predictions.sets:
        kind, argument = parse_set(name)
        if study.problem or kind not in (NEXT, OTHER_NEXT):
            continue
        steps, following = int(argument), _block(study, name)
        recorded_jumps = of_the_worst_joint(_recorded_jumps(following), robot)
        if np.isnan(recorded_jumps).all():
            continue
        run = study.predictions.sets[WHOLE_COURSE].at(following.at)[:, :, :steps]
        rows.append(
            BySteps(
                steps=steps,
                error=distance(run, following.recorded_over(steps), robot).mean(),
                jump=of_the_worst_joint(jumps(following), robot).mean(),
                recorded_jump=np.nanmean(recorded_jumps),
            )
        )
    return sorted(rows, key=lambda row: row.steps)


def _block(study: Study, name: str) -> Block:
    chunks = study.predictions.sets[name]
    at = np.array([index for index in chunks.states if not study.sample.states[index].is_paused][:_MOST_STATES])
    return Block(
        study.sample, study.predictions.sets, name, at, chunks.at(at), study.predictions.horizon, study.run_steps
    )


def _recorded_jumps(following: Block) -> np.ndarray:
    """The demonstrations' own move over the step at which the next chunk takes over."""
    steps = int(parse_set(following.name).argument)
    return steps_within(following.recorded_over(steps + 1), following.robot)[:, :, -1]


def _by_joint(
    measure: Literal["lurch", "jump", "largest_step"], predicted: np.ndarray, recorded: np.ndarray, robot: Robot
) -> list[Motion]:
    """From sizes of (states, draws, dimensions). A recorded one is NaN where its episode has ended."""
    if np.isnan(recorded).all():
        return []
    rows = []
    for joint in robot.joints or robot.moving:
        rows.append(
            Motion(
                measure=measure,
                dimension=robot.dimensions[joint].name,
                mean=predicted[..., joint].mean(),
                largest=predicted[..., joint].max(),
                recorded_mean=np.nanmean(recorded[..., joint]),
                recorded_largest=np.nanmax(recorded[..., joint]),
            )
        )
    return rows
