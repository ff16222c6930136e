"""What is stored of rollouts that were checked: the figures, and the frames that the page shows."""

from collections.abc import Sequence

import numpy as np

from probes.analysis.estimates import Estimate
from probes.checks.rig.episodes import as_shown
from probes.checks.rig.results import jpeg_of
from probes.checks.rollouts.course import Course, stored_name
from probes.checks.rollouts.replay import Replay
from probes.checks.rollouts.rollouts import Departure, Rollouts
from probes.data.inputs import Frame
from probes.record import Outcome
from probes.record.rollouts import (
    REPLAY,
    DepartureRecord,
    Frames,
    Ratio,
    ReplayRecord,
    RolloutRecord,
    RolloutsRecord,
    Swap,
    Trace,
)

_ILLUSTRATED = 20  # rollouts


def rollouts_record(rollouts: Rollouts, policy: str, tests: Sequence[Outcome]) -> RolloutsRecord:
    """`tests` are those of the rollouts. Nothing is predicted here: what no test got to is left out."""
    is_replayed = any(test.case == REPLAY and test.figures for test in tests)
    replays = rollouts.replays if is_replayed else {}
    episodes, illustrated = [], list(rollouts.departures)[:_ILLUSTRATED]
    for episode in rollouts.episodes:
        record = RolloutRecord(id=episode, replay=None, steps=[], outside=[], departure=None)
        if replay := replays.get(episode):
            record.replay = _replay_record(replay, rollouts)
        if course := rollouts.courses.get(episode):
            record.steps = list(course.steps)
            record.outside = np.max(list(course.alarms.values()), axis=0).round(3).tolist()
            if departure := rollouts.departures.get(episode):
                record.departure = _departure_record(course, departure, episode in illustrated)
        episodes.append(record)
    demonstrations = rollouts.demonstrations if rollouts.courses else None
    return RolloutsRecord(
        policy=policy,
        demonstrations=len(demonstrations.episodes) if demonstrations else 0,
        ratio=_ratio(rollouts.ratio) if is_replayed else None,
        findings=[finding for test in tests for finding in test.findings],
        episodes=episodes,
    )


def _ratio(estimate: Estimate) -> Ratio:
    if estimate.doubt:
        return Ratio(value=estimate.value, low=None, high=None, chunks=estimate.states)
    return Ratio(value=estimate.value, low=estimate.low, high=estimate.high, chunks=estimate.states)


def _replay_record(replay: Replay, rollouts: Rollouts) -> ReplayRecord:
    robot, steps = rollouts.robot, replay.schedule.steps
    index = robot.moving[int(np.square(replay.misses[:, robot.moving]).sum(axis=0).argmax())]
    recorded = rollouts.episodes[replay.episode].actions[steps, index]
    trace = Trace(
        dimension=robot.dimensions[index].name,
        steps=steps.tolist(),
        recorded=_rounded(recorded),
        replayed=_rounded(recorded + replay.misses[:, index] * robot.scales[index]),
    )
    return ReplayRecord(ratio=_ratio(replay.ratio), floor=replay.floor, schedule=replay.schedule.name, trace=trace)


def _rounded(values: np.ndarray) -> list[float]:
    return [float(f"{value:.5g}") for value in values]


def _departure_record(course: Course, departure: Departure, with_frames: bool) -> DepartureRecord:
    step, (episode, trained_step) = course.steps[departure.moment], course.likest[departure.moment]
    frames, swaps = [], []
    if with_frames:
        (own,), (trained,) = course.rollout.at([step]), episode.at([trained_step])
        for camera, frame in own.inputs.cameras.items():
            frames.append(Frames(camera=camera, rollout=_jpeg(frame), training=_jpeg(trained.inputs.cameras[camera])))
    if departure.swaps:
        for name, effect in departure.swaps.effects.items():
            swaps.append(Swap(input=stored_name(name), effect=effect, share=departure.swaps.shares[name]))
    return DepartureRecord(
        step=step,
        outside=list(map(stored_name, departure.outside)),
        training_episode=episode.id,
        training_step=trained_step,
        frames=frames,
        carrier=None if departure.carrier is None else stored_name(departure.carrier),
        swapped_at=departure.swaps.step if departure.swaps else None,
        swaps=swaps,
    )


def _jpeg(frame: Frame) -> str:
    return jpeg_of(as_shown(frame.pixels()))
