"""Today's recording against the training data: both are read in the same way, and each episode is compared."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from probes.analysis.findings import Cause, Finding
from probes.checks.rig.comparison import Comparison, compare
from probes.checks.rig.episodes import EpisodeSummary, frame_steps, summarise
from probes.checks.rig.limits import Limits
from probes.checks.rig.reference import Reference
from probes.data.episodes import Dataset, Episode, Holds, Selection
from probes.data.recordings import SURVEYED, Recordings
from probes.data.stored import decoded
from probes.record.rig import STATE
from probes.registration.schema import Registration
from probes.robots import presets
from probes.robots.wiring import Wiring
from probes.support.errors import SetupError
from probes.support.progress import progress
from probes.support.text import joined, some_of

MOST_TODAY = 5  # episodes
_LEAST_TRAINING = 3  # episodes
_SAME_RATE = 0.01  # the share by which two rates may differ

MISSING = Cause("missing", "Check its cable and its name.", proven=True)
ORDER = Cause("order", "Check the order of the motors in the robot's configuration.", proven=True)


@dataclass(frozen=True)
class Recording:
    """Today's, with the checks that need only its columns."""

    dataset: Dataset
    training: Recordings
    reference: Reference  # of the training episodes
    episodes: list[Comparison]

    def is_given_to_a_policy(self, camera: str) -> bool:
        """Whether it is, or is only another view that the study swaps in."""
        return camera in self.training.wiring.cameras

    def missing_camera(self, camera: str) -> list[Finding]:
        if camera in self.episodes[0].streams:
            return []
        column = self.training.wiring.images[camera]
        offered = some_of(list(_widths(self.dataset, Holds.IMAGES))) or "none"
        what = f"{camera} is missing: the recording has no {column}. Its cameras: {offered}."
        return [MISSING.found(" ".join([what, *self.dataset.notes]), [camera])]

    def missing_state(self) -> list[Finding]:
        if self.episodes[0].episode.states is not None:
            return []
        wanted = [f"{column} ({stop - start} numbers)" for column, start, stop in self.training.wiring.state]
        offered = [f"{column} ({width})" for column, width in _widths(self.dataset, Holds.NUMBERS).items()]
        what = (
            f"The state is missing or of another size: training has {joined(wanted)}. "
            f"The recording has {some_of(offered) or 'no numbers'}."
        )
        return [MISSING.found(what, [STATE], check="Check that it was recorded with the same robot configuration.")]

    def reordered_state(self) -> list[Finding]:
        """A finding for each column that has training's names in another order."""
        findings = []
        for column in _state_columns(self.training.wiring):
            if column not in self.dataset.columns:
                continue
            names, trained = self.dataset.columns[column].names, self.training.dataset.columns[column].names
            if sorted(names) != sorted(trained):
                continue
            for name, expected in zip(names, trained, strict=True):
                if name != expected:
                    what = f"The state is in another order: {column} has {name} where training has {expected}."
                    findings.append(ORDER.found(what, [STATE, column]))
                    break
        return findings

    def not_compared(self) -> list[str]:
        """A sentence for each part of the recording that no check looks at."""
        sentences = []
        total, rate, training_rate = self.dataset.total, self.dataset.rate, self.training.wiring.rate
        if total > MOST_TODAY:
            sentences.append(f"The recording has {total} episodes, and only {MOST_TODAY} of them were compared.")
        if rate and abs(rate / training_rate - 1) > _SAME_RATE:
            rates = f"The recording has {rate:g} steps a second and training {training_rate:g}."
            sentences.append(f"{rates} Timing is not compared.")
        return sentences


def compare_recording(today: Dataset, training: Recordings, registration: Registration) -> Recording:
    """Today's recording, with its first episodes measured against a sample of the training episodes."""
    if not training.wiring.images and not training.wiring.state:
        raise SetupError(f"{training.address} has no camera and no state to compare. Name them under [robot].")
    wiring = _todays_wiring(today, training, registration)
    reference = reference_of(training, _read_training(training, registration.study.seed), Limits.of(registration))
    comparisons = []
    for episode in islice(_episodes(today, wiring, seed=0), MOST_TODAY):
        comparisons.append(compare(_summary(episode, today, wiring, like=reference.episodes[0]), reference))
    if not comparisons:
        raise SetupError(f"{today.name} holds no episode. Record one, and let the recorder save it.")
    return Recording(today, training, reference, comparisons)


def reference_of(recordings: Recordings, episodes: Sequence[EpisodeSummary], limits: Limits) -> Reference:
    """The reference of some of a dataset's episodes.

    A number of the state is named as the first dimension that follows it is, and so as on a tolerance sheet.
    """
    names: list[str] = []
    for column, start, stop in recordings.wiring.state:
        places = range(len(names), len(names) + stop - start)
        names += recordings.dataset.columns[column].names[start:stop] or [f"state_{place}" for place in places]
    moving = []
    for place in range(len(names)):
        for dimension in recordings.robot.dimensions:
            if dimension.follows == place:
                names[place] = dimension.name
                if dimension.moves:
                    moving.append(place)
                break
    return Reference(episodes, names, moving, limits)


def _read_training(training: Recordings, seed: int) -> list[EpisodeSummary]:
    """A seeded sample, without the episodes whose state is not finite."""
    summaries: list[EpisodeSummary] = []
    with progress("Reading the training episodes", min(SURVEYED, training.dataset.total)) as advance:
        for episode in islice(_episodes(training.dataset, training.wiring, seed), SURVEYED):
            summary = _summary(episode, training.dataset, training.wiring, like=summaries[0] if summaries else None)
            if summary.states is None or np.isfinite(summary.states).all():
                summaries.append(summary)
            advance(1)
    if len(summaries) < _LEAST_TRAINING:
        raise SetupError(
            f"{training.address} has {len(summaries)} usable episodes, and it takes {_LEAST_TRAINING} to see how they "
            "differ from each other. Give today's recording first, and the training data as --dataset."
        )
    return summaries


def _todays_wiring(today: Dataset, training: Recordings, registration: Registration) -> Wiring:
    """That of training. A preset's columns have other names in each format, so there they are looked up again."""
    wiring, preset = training.wiring, presets.of(training.robot)
    if preset is None or {*wiring.images.values(), *wiring.numbers} <= today.columns.keys():
        return wiring
    offered = today.columns if presets.for_columns(today.columns) else {**training.dataset.columns, **today.columns}
    try:
        return presets.wire(preset, offered, None, registration.robot, {}, today.name)
    except SetupError:  # what it lacks is then a finding
        return wiring


def _episodes(dataset: Dataset, wiring: Wiring, seed: int) -> Iterator[Episode]:
    """Those that have a step, with as much of the wiring's state and cameras as the dataset has."""
    numbers = _state_columns(wiring) if _has_the_state(dataset, wiring) else ()
    images = tuple(dict.fromkeys(_cameras(dataset, wiring).values()))
    for episode in dataset.episodes(seed, lambda _: True, Selection(numbers, images)):
        if len(episode.instructions):
            yield episode


def _summary(episode: Episode, dataset: Dataset, wiring: Wiring, like: EpisodeSummary | None) -> EpisodeSummary:
    length, cameras = len(episode.instructions), _cameras(dataset, wiring)
    steps = frame_steps(length)
    encoded = episode.frames(steps) if cameras else {}
    frames = {}
    for camera, column in cameras.items():
        pairs = zip(encoded[column], steps, strict=True)
        frames[camera] = [decoded(frame, episode, camera, step) for frame, step in pairs]
    states = None
    if _has_the_state(dataset, wiring):
        states = np.hstack([episode.numbers[column][:, start:stop] for column, start, stop in wiring.state])
    return summarise(episode.id, length, states, frames, like)


def _cameras(dataset: Dataset, wiring: Wiring) -> dict[str, str]:
    """The column of each of the wiring's cameras that the dataset has."""
    columns = _widths(dataset, Holds.IMAGES)
    return {camera: column for camera, column in wiring.images.items() if column in columns}


def _has_the_state(dataset: Dataset, wiring: Wiring) -> bool:
    """Whether it has each of the state's columns at its width. A preset may take only a part of a wider one."""
    widths = _widths(dataset, Holds.NUMBERS)
    for column, _, stop in wiring.state:
        width = widths.get(column, 0)
        if width < stop or (width > stop and not wiring.preset):
            return False
    return bool(wiring.state)


def _state_columns(wiring: Wiring) -> tuple[str, ...]:
    return tuple(dict.fromkeys(piece.column for piece in wiring.state))


def _widths(dataset: Dataset, holds: Holds) -> dict[str, int]:
    """The width of each column of one kind."""
    return {name: column.width for name, column in dataset.columns.items() if column.holds is holds}
