"""The predictions that tell causes apart: on some of the training episodes, and under the usual repairs."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from probes.analysis.distances import distance, standing_still
from probes.analysis.effects import effect_of, requests_under
from probes.analysis.estimates import Estimate
from probes.analysis.experiments import Control, Errors, Experiments, Trial
from probes.analysis.jackknife import Jackknife, Units
from probes.analysis.study import Study
from probes.checks.agreement.repairs import Mistake, repairs
from probes.checks.diagnosis.causes import RECALIBRATED, VIDEO
from probes.checks.diagnosis.differences import shifts, unlikeness
from probes.checks.diagnosis.limits import LIMITS
from probes.conditions.change import UNCHANGED, Change, recorded_inputs
from probes.data.inputs import Inputs
from probes.data.likeness import Moments
from probes.data.recordings import Recordings
from probes.data.sample import Sample, sample_of
from probes.data.states import PHASES, START
from probes.policies.protocol import CheckpointFacts
from probes.predictions.chunks import Chunks, Noise
from probes.predictions.requests import Request
from probes.robots.robot import Kind, Robot
from probes.support.cache import Cache
from probes.support.errors import SetupError
from probes.support.progress import say
from probes.support.sequences import evenly

# What the experiments may cost, in states that are predicted.
_CONTROL_EPISODES, _CONTROL_STATES = 12, 120
_SCREENED = 6  # under every repair of the images
_CONFIRMED = 40  # others, under the few repairs that are left
_SHIFTS = 2  # joints whose new zero is tried
_STARTS = 5

_OUT_OF_STEP = 0.2  # seconds by which the frames are moved, each way
_CAUSES = {
    Mistake.EXCHANGED: "cameras_exchanged",
    Mistake.FLIPPED: "image_flipped",
    Mistake.BGR: "colours_exchanged",
    Mistake.SQUASHED: "image_squashed",
}


def experiment(study: Study, cache: Cache, facts: CheckpointFacts | None = None) -> None:
    """Make the diagnosis's own predictions, and leave them in `study.experiments`. Call it while the model is loaded.

    They decide no verdict, so one that cannot be made is left out, and the run goes on.
    """
    is_readable = "unchanged" in study.predictions.sets and len(study.sample.episodes) >= LIMITS.least_episodes
    if study.problem or not is_readable:
        return
    control, trials, starts = None, [], None
    try:
        control = _control(study, study.training, cache) if study.training else None
    except SetupError as error:
        say(f"The training episodes could not be predicted, so the diagnosis goes without them. {error}")
    if study.predictions.noise is not Noise.OWN:  # a repair is judged under the same noise
        with suppress(SetupError):
            if at := [index for index, state in enumerate(study.sample.states) if state.phase == START]:
                starts = _predicted(study, study.sample, evenly(at, _STARTS))
            for trial in _trials(study, control):
                trials.append(trial)
    study.experiments = Experiments(control, trials, starts, facts)


def _predicted(study: Study, sample: Sample, indices: Sequence[int]) -> Chunks:
    effect = effect_of(UNCHANGED, study, sample, indices, study.predictions.chunk_steps)
    return Chunks(np.array(effect.indices), effect.actions)


def _errors(actions: np.ndarray, sample: Sample, indices: Sequence[int]) -> np.ndarray:
    """For each state, the mean distance of (states, draws, steps, dimensions) from the recording, over one second."""
    recorded = np.stack([sample.states[index].recorded for index in indices])[:, None]
    steps = min(actions.shape[2], recorded.shape[2])
    return distance(actions[:, :, :steps], recorded[:, :, :steps], sample.robot).mean(axis=1)


# The training episodes


def _control(study: Study, training: Recordings, cache: Cache) -> Control:
    episodes = min(_CONTROL_EPISODES, training.dataset.total)
    course = max(1, _CONTROL_STATES // episodes - len(PHASES) - 1)
    data = study.registration.data.model_copy(update={"episode_ids": [], "labs": [], "successful_only": False})
    registration = study.registration.model_copy(update={"data": data})
    sample = sample_of(training, episodes, registration, cache, course=course)
    turns = {turn.phase for turn in sample.robot.turns}
    sample = sample.only([index for index, state in enumerate(sample.states) if state.phase not in turns])
    chunks = _predicted(study, sample, range(len(sample.states)))
    if len(chunks.not_finite):
        raise SetupError("The policy's actions on them are not finite.")

    held_out, still_held_out = _mean_errors(study.sample, study.predictions.sets["unchanged"])
    on_training, still_training = _mean_errors(sample, chunks)
    has_held_out = study.trained_on < len(study.sample.episodes)
    errors = Errors(
        trained_on=training.address,
        training_episodes=len(sample.episodes),
        held_out=held_out if has_held_out else None,
        training=on_training,
        still_held_out=still_held_out if has_held_out else None,
        still_training=still_training,
    )
    return Control(sample, chunks, errors)


def _mean_errors(sample: Sample, chunks: Chunks) -> tuple[float, float]:
    """The policy's and that of standing still, without the episodes' leading pauses and first steps."""
    at = [
        index for index in chunks.states if sample.states[index].phase != START and not sample.states[index].is_paused
    ]
    at = evenly(at or chunks.states.tolist(), LIMITS.most_states)
    actions = chunks.at(np.array(at))
    still = standing_still([sample.states[index] for index in at], sample.robot)[:, None, None]
    held = np.repeat(still, actions.shape[2], axis=2)
    return float(_errors(actions, sample, at).mean()), float(_errors(held, sample, at).mean())


# The repairs


@dataclass(frozen=True)
class _Ground:
    """States to try repairs on. One is chosen on some and measured on others, lest the choice flatter it."""

    sample: Sample
    screened: list[int]
    others: list[int]

    @classmethod
    def of(cls, sample: Sample, predicted: Chunks) -> Self:
        usable = [index for index in predicted.states.tolist() if not sample.states[index].is_paused]
        screened = evenly(usable[1:-1], _SCREENED)
        return cls(sample, screened, evenly([index for index in usable if index not in screened], _CONFIRMED))


def _trials(study: Study, control: Control | None) -> Iterator[Trial]:
    tested, robot = _Ground.of(study.sample, study.predictions.sets["unchanged"]), study.sample.robot
    if not tested.screened:
        return
    if control and control.errors.held_out is not None:
        for shift in shifts(study.sample, control.sample)[:_SHIFTS]:
            change = _Recalibration("that offset undone", shift.dimension, -shift.offset, robot)
            share = _share(change, study, study.sample, tested.others)
            yield Trial(change.name, RECALIBRATED.name, [robot.dimensions[shift.dimension].name], share)
    if robot.cameras:
        yield from _trials_of_images(study, tested, control)
        yield from _trials_of_delays(study, tested)


def _trials_of_images(study: Study, tested: _Ground, control: Control | None) -> Iterator[Trial]:
    """The repair that makes the images like training's, or else the one that lowers the error most, if one does.

    A mistake in how the policy is fed shows best on its training episodes, where no other error hides it.
    """
    of_images = [repair for repair in repairs(study.sample.robot) if repair.cameras]
    grounds = [tested]
    if control:
        training, at = Moments.of(control.sample.states), tested.screened
        before = unlikeness([tested.sample.states[index].inputs for index in at], training)
        after = [unlikeness(list(repair.changed(tested.sample, at, 0).values()), training) for repair in of_images]
        if min(after) < LIMITS.liker * before:
            repair = of_images[int(np.argmin(after))]
            share = _share(repair, study, tested.sample, tested.others)
            yield Trial(repair.name, _CAUSES[repair.mistake], repair.cameras, share, unlikeness=min(after) / before)
            return
        grounds.append(_Ground.of(control.sample, control.chunks))

    grounds = [ground for ground in grounds if ground.screened]
    _predict_together(study, of_images, grounds)
    best, least = None, LIMITS.worth_confirming
    for ground in grounds:
        for repair in of_images:
            if (value := _share(repair, study, ground.sample, ground.screened).value) < least:
                best, least = (ground, repair), value
    if best:
        ground, repair = best
        share = _share(repair, study, ground.sample, ground.others)
        yield Trial(repair.name, _CAUSES[repair.mistake], repair.cameras, share, is_on_training=ground is not tested)


def _predict_together(study: Study, changes: Sequence[Change], grounds: Sequence[_Ground]) -> None:
    """Fill the cache for the screened states, in whole batches and under one line of progress."""
    requests: list[Request] = []
    for ground, change in product(grounds, changes):
        requests += requests_under(change, study, ground.sample, ground.screened).values()
    study.predicted(requests)


def _trials_of_delays(study: Study, tested: _Ground) -> Iterator[Trial]:
    """Older frames, and then newer ones unless those helped."""
    few, robot = tested.sample.only(tested.others), study.sample.robot  # so that only their neighbours are read
    steps = math.ceil(_OUT_OF_STEP * robot.rate)
    few.shifted([-steps, steps])
    for back, word in ((steps, "older"), (-steps, "newer")):
        change = _OtherFrames(f"frames that are {steps / robot.rate:.2g} s {word} than the state", back)
        share = _share(change, study, few, range(len(few.states)))
        yield Trial(change.name, VIDEO.name, [camera.name for camera in robot.cameras], share)
        if share.value < LIMITS.helps:
            return


@np.errstate(all="ignore")  # the error may be 0, or not finite
def _share(change: Change, study: Study, sample: Sample, indices: Sequence[int]) -> Estimate:
    """The error under a change, as a share of that without."""
    effect = effect_of(change, study, sample, indices, study.predictions.horizon)
    episodes = np.array([sample.states[index].episode.id for index in effect.indices])
    jackknife = Jackknife(Units(episodes), LIMITS.least_episodes)
    after = jackknife.mean(_errors(effect.actions, sample, effect.indices))
    before = jackknife.mean(_errors(effect.unchanged, sample, effect.indices))
    return jackknife.estimate("", np.nan_to_num(after / before, nan=np.inf, posinf=np.inf))


@dataclass(frozen=True)
class _OtherFrames(Change):
    """Every camera's frame comes from so many steps before the state."""

    name: str
    steps: int

    def changed(self, sample: Sample, indices: Sequence[int], back: int) -> dict[int, Inputs]:
        changed = {}
        for index in indices:
            other = recorded_inputs(sample, index, back + self.steps)
            changed[index] = recorded_inputs(sample, index, back).replace(cameras=other.cameras)
        return changed


@dataclass(frozen=True)
class _Recalibration(Change):
    """A joint reads `offset` more than it did. A position that the policy then sends is too high by as much."""

    name: str
    dimension: int
    offset: float
    robot: Robot

    def changed(self, sample: Sample, indices: Sequence[int], back: int) -> dict[int, Inputs]:
        changed = {}
        for index in indices:
            inputs = recorded_inputs(sample, index, back)
            state = np.array(inputs.state)
            state[self.robot.dimensions[self.dimension].follows] += self.offset
            changed[index] = inputs.replace(state=state)
        return changed

    def action_offset(self, index: int) -> np.ndarray:
        offset = np.zeros(len(self.robot.dimensions))
        if self.robot.dimensions[self.dimension].kind is Kind.POSITION:
            offset[self.dimension] = self.offset
        return offset
