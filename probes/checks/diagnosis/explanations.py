"""Causes that account for a policy's whole error: what the datasets state, and the repairs that lower it.

Each function gives a finding if its cause shows. They are asked in the order of `EXPLANATIONS`, and the first that is
sure ends the search, since one such mistake makes a policy go wrong in many ways.
"""

from dataclasses import dataclass

import numpy as np

from probes.analysis.distances import distance, standing_still
from probes.analysis.experiments import Control, Experiments, Trial
from probes.analysis.findings import Finding
from probes.checks.diagnosis import causes, differences, timing
from probes.checks.diagnosis.evidence import Evidence, are_most
from probes.checks.diagnosis.limits import LIMITS
from probes.data.sample import Sample
from probes.data.states import START
from probes.support.text import number


@dataclass(frozen=True)
class Inquiry:
    """The evidence on the episodes under test, beside that on the training episodes and what the repairs did."""

    tested: Evidence
    trained: Evidence | None
    experiments: Experiments
    run_steps: int

    @property
    def sample(self) -> Sample:
        return self.tested.sample

    @property
    def control(self) -> Control | None:
        return self.experiments.control

    @property
    def other_episodes(self) -> Sample | None:
        """The training episodes, unless they are those under test."""
        return self.control.sample if self.control and self.control.errors.held_out is not None else None

    @property
    def gap(self) -> float:
        """The error under test over that on the training episodes, each as a share of standing still's."""
        if self.trained is None or self.other_episodes is None:
            return 1
        moving = self.tested.robot.moving
        return self.tested.share_of_still(moving) / max(self.trained.share_of_still(moving), LIMITS.negligible)

    def trials(self, *of: causes.Known) -> list[Trial]:
        """The trials of these causes' repairs, the most helpful first."""
        trials = [trial for trial in self.experiments.trials if trial.cause in [cause.name for cause in of]]
        return sorted(trials, key=lambda trial: trial.error.value)


def own_rollouts(inquiry: Inquiry) -> Finding | None:
    """A rollout's first chunk is the policy's own to the letter. Its later states fall in the middle of a chunk."""
    sample, starts, tested = inquiry.sample, inquiry.experiments.starts, inquiry.tested
    if starts is not None:
        states = [sample.states[index] for index in starts.states]
        steps = min(inquiry.run_steps, sample.robot.window)
        recorded = np.stack([state.recorded[:steps] for state in states])
        error = distance(starts.actions[:, 0, :steps], recorded, sample.robot)
        motion = distance(standing_still(states, sample.robot)[:, None], recorded, sample.robot)
        elsewhere = np.median(np.sqrt(tested.by_state(tested.errors**2)[:, sample.robot.moving].mean(axis=1)))
        if (error < LIMITS.to_the_letter * np.minimum(motion, elsewhere)).all():
            what = (
                "Each episode begins with exactly this policy's chunk, so these are its rollouts, not demonstrations."
            )
            return causes.ROLLOUTS.found(what)
    return None


def named_as_rollouts(sample: Sample) -> Finding | None:
    """LeRobot makes its users name rollouts so. A held-out set may have such a name too, so this is only a hint."""
    name = sample.recordings.dataset.name
    if not name.startswith(("rollout_", "eval_")):
        return None
    what = f"{name} is named as a policy's rollouts are. If it holds those, errors against it mean nothing."
    return causes.ROLLOUTS.found(what)


def stated_rate(inquiry: Inquiry) -> Finding | None:
    if inquiry.control is None:
        return None
    trained, tested = inquiry.control.sample.robot.rate, inquiry.sample.robot.rate
    if max(trained / tested, tested / trained) < LIMITS.other_rate:
        return None
    return causes.RATE.found(
        f"The policy was trained at {number(trained)} steps a second, and this dataset has {number(tested)}. "
        f"At that rate it moves at {number(tested / trained, 2)} times the pace that it was shown."
    )


def units_of_the_data(inquiry: Inquiry) -> Finding | None:
    if (training := inquiry.other_episodes) is None:
        return None
    robot, spreads = inquiry.sample.robot, differences.spread_over_training(inquiry.sample, training)
    for word, times in (("larger", spreads), ("smaller", 1 / spreads)):
        at = [index for index in robot.joints if times[index] > LIMITS.other_units]
        if are_most(at, robot.joints):
            factor = number(float(np.median(times[at])), 2)
            what = f"{inquiry.tested.clause(at, 'read')} in numbers about {factor} times {word} than in training."
            check = "Check the units of the two datasets, such as degrees for radians."
            return causes.UNITS.found(what, inquiry.tested.names(at), check=check).model_copy(update={"proven": False})
    return None


def tempo(inquiry: Inquiry) -> Finding | None:
    """Episodes that take other numbers of steps than training's, as when a recorder falls behind its rate."""
    if (training := inquiry.other_episodes) is None:
        return None
    times = differences.length_over_training(inquiry.sample, training)
    if times is None:
        return None
    what = f"These episodes take {number(times, 2)} times as many steps as the training episodes."
    share = timing.error_at_pace(inquiry.tested, 1 / times)
    if share.below(1) and share.value < LIMITS.helps:
        seen = f"{what} Played at their pace, the chunks' error falls by {1 - share.value:.0%}."
        return causes.unsure(seen, [causes.RATE, causes.OTHER_PACE])
    if inquiry.gap > LIMITS.gap or inquiry.tested.share_of_still(inquiry.sample.robot.moving) > LIMITS.fitted:
        return causes.unsure(f"{what} {side_by_side(inquiry)}", [causes.RATE, causes.OTHER_PACE, causes.FEW])
    return None


def actions_out_of_step(inquiry: Inquiry) -> Finding | None:
    """Actions that are paired with other states than in training. Another pace stretches their lead too."""
    training = inquiry.other_episodes
    if training is None or differences.length_over_training(inquiry.sample, training):
        return None
    tested, trained = differences.lead_of_actions(inquiry.sample), differences.lead_of_actions(training)
    if tested is None or trained is None or abs(tested - trained) < LIMITS.other_lead:
        return None
    word = "later" if trained < tested else "earlier"
    what = f"Against the state, the training episodes' actions come {abs(tested - trained):.1f} s {word} than these."
    check = "Check how the training data's actions were lined up with its states, and the robot's controller."
    return causes.LAG.found(what, inquiry.tested.names(inquiry.sample.robot.moving), check=check)


def wrong_images(inquiry: Inquiry) -> Finding | None:
    """Other images can also help a poor policy by chance. So a repair must match training's images, or mend much."""
    for trial in inquiry.trials(*causes.OF_IMAGES):
        cause, left = causes.named(trial.cause), trial.error.value
        if trial.unlikeness < LIMITS.liker and left < 1:
            return cause.found(f"{_repaired(trial)} The images then look like training's.", trial.about)
        leaves_a_gap = inquiry.gap * left > LIMITS.wide_gap and not trial.is_on_training
        if leaves_a_gap or not (left < LIMITS.repairs and trial.error.below(LIMITS.helps)):
            continue
        beats_still = inquiry.tested.share_of_still(inquiry.sample.robot.moving) * left < 1
        is_telling = inquiry.control is not None and cause is not causes.SQUASHED
        if (beats_still or trial.is_on_training) and (is_telling or left < LIMITS.repairs_well):
            return cause.found(_repaired(trial), trial.about)
        return causes.unsure(_repaired(trial), [cause, causes.FEW, causes.UNDERTRAINED], trial.about)
    return None


def recalibration(inquiry: Inquiry) -> Finding | None:
    """It is sure where one joint is all that differs from training. Few demonstrations leave many joints apart."""
    if (training := inquiry.other_episodes) is None:
        return None
    robot = inquiry.sample.robot
    shifts = {robot.dimensions[shift.dimension].name: shift for shift in differences.shifts(inquiry.sample, training)}
    for trial in inquiry.trials(causes.RECALIBRATED):
        shift = shifts[trial.about[0]]
        if not (trial.error.below(1) and trial.error.value < LIMITS.helps_a_little):
            continue
        what = (
            f"{inquiry.tested.clause([shift.dimension], 'read')} {number(abs(shift.offset), 2)} "
            f"{'more' if shift.offset > 0 else 'less'} than in the training episodes. "
            f"With that undone, the error falls by {1 - trial.error.value:.0%}."
        )
        if shift.share > LIMITS.alone and len(training.episodes) >= LIMITS.episodes_for_a_zero:
            return causes.RECALIBRATED.found(what, trial.about)
        if inquiry.gap < LIMITS.memorised:
            return causes.unsure(what, [causes.RECALIBRATED, causes.OTHER_SCENE, causes.FEW], trial.about)
    return None


def video_out_of_step(inquiry: Inquiry) -> Finding | None:
    """Other frames also help a policy that is late or slow for any reason. One that fits its training is neither."""
    for trial in inquiry.trials(causes.VIDEO):
        if trial.error.value < LIMITS.helps and trial.error.below(1):
            if inquiry.control is None:
                return causes.unsure(_repaired(trial), [causes.VIDEO, causes.RATE, causes.LAG], trial.about)
            if inquiry.gap > LIMITS.gap:
                return causes.unsure(_repaired(trial), [causes.VIDEO, causes.OTHER_PACE, causes.FEW], trial.about)
    return None


def other_shape(inquiry: Inquiry) -> Finding | None:
    """Frames of another shape than training's. A policy that stretches every frame to one size does not mind."""
    if (training := inquiry.other_episodes) is None or inquiry.gap <= LIMITS.gap:
        return None
    for camera, frame in inquiry.sample.states[0].inputs.cameras.items():
        height, width = frame.pixels().shape[:2]
        known_height, known_width = training.states[0].inputs.cameras[camera].pixels().shape[:2]
        if abs(np.log(width / height * known_height / known_width)) > LIMITS.other_aspect:
            sizes = f"{width}x{height} here, and {known_width}x{known_height} in training"
            what = f"The {camera} images are {sizes}. {side_by_side(inquiry)}"
            return causes.unsure(what, [causes.SQUASHED, causes.FEW], [camera])
    return None


def untrimmed_pauses(inquiry: Inquiry) -> Finding | None:
    """A policy that was shown to wait at the start, and does so for all the steps that the robot runs."""
    if (control := inquiry.control) is None:
        return None
    sample, steps = control.sample, inquiry.run_steps
    seconds = float(np.median([episode.pause for episode in sample.episodes])) / sample.robot.rate
    if seconds < LIMITS.long_pause:
        return None
    predicted, recorded = [], []
    for state, chunks in zip(sample.states, control.chunks.actions, strict=True):
        if state.phase == START:
            still = standing_still([state], sample.robot)
            first_motion = sample.actions_of(state.episode)[state.episode.pause :][:steps]
            predicted.append(
                distance(sample.robot.respelled(chunks[:, :steps], still).mean(axis=0), still, sample.robot)
            )
            recorded.append(distance(first_motion, still, sample.robot))
    share = np.median(predicted) / np.nanmedian(recorded)
    if not share < LIMITS.waits:
        return None
    return causes.PAUSES.found(
        f"From an episode's first step the policy goes {share:.0%} as far as the demonstrations do once they start. "
        f"Its training episodes begin with {seconds:.1f} s of standing still."
    )


def side_by_side(inquiry: Inquiry) -> str:
    """A sentence with the error on both kinds of episode."""
    assert inquiry.control
    errors = inquiry.control.errors
    training, still = number(errors.training, 2), number(errors.still_held_out or errors.still_training, 2)
    if errors.held_out is None:
        return f"Its error is {training} on episodes that it trained on, where standing still has {still}."
    return (
        f"Its error is {number(errors.held_out, 2)} on held-out episodes and {training} on those that it trained on "
        f"(standing still: {still})."
    )


def _repaired(trial: Trial) -> str:
    where = " on the training episodes" if trial.is_on_training else ""
    return f"With {trial.name}, the error{where} falls by {1 - trial.error.value:.0%}."


EXPLANATIONS = (
    own_rollouts,
    stated_rate,
    units_of_the_data,
    actions_out_of_step,
    tempo,
    wrong_images,
    recalibration,
    video_out_of_step,
    other_shape,
)


def explanations(inquiry: Inquiry) -> list[Finding]:
    """The first finding that is sure of its cause, or else the first that is not, or none."""
    unsure = []
    for explain in EXPLANATIONS:
        finding = explain(inquiry)
        if finding and not finding.likely:
            return [finding]
        if finding:
            unsure.append(finding)
    return unsure[:1]
