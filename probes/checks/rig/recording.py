"""Today's recording against the training data: both are read in the same way, and each episode is compared."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from probes.analysis.findings import Cause, Finding
from probes.analysis.rules import Verdict
from probes.checks.rig.comparison import Comparison, compare, in_every_episode, not_judged
from probes.checks.rig.course import Course
from probes.checks.rig.episodes import EpisodeSummary, frame_steps, rate_of, views_of
from probes.checks.rig.limits import Limits
from probes.checks.rig.reference import Reference
from probes.data.episodes import Dataset, Episode, Holds, Selection
from probes.data.footage import read_footage
from probes.data.recordings import Recordings
from probes.data.stored import decoded
from probes.record.rig import STATE
from probes.registration.schema import Registration
from probes.robots import presets
from probes.robots.wiring import Piece, Wiring
from probes.support.errors import SetupError
from probes.support.progress import progress
from probes.support.text import joined, some_of

MISSING = Cause("missing", "Check its cable and its name.", proven=True)
ORDER = Cause("order", "Check the order of the motors in the robot's configuration.", proven=True)


@dataclass(frozen=True)
class Recording:
    """Today's, with the checks that need only its columns."""

    dataset: Dataset
    training: Recordings
    reference: Reference  # of the training episodes
    episodes: list[Comparison]
    wiring: Wiring  # today's
    are_rollouts: bool = False

    def of_the_picture(self, check: Callable[..., Verdict], *arguments: Any) -> Verdict:
        """The worst verdict of a check of the colours or the pose.

        A policy may take the robot and the objects anywhere, which changes those too. So what only a few of its
        rollouts show is not put down to the rig.
        """
        verdict = in_every_episode(self.episodes, check, *arguments)
        seen_in = {episode for finding in verdict.findings for episode in finding.episodes}
        if self.are_rollouts and verdict.outcome == "fail" and 2 * len(seen_in) < len(self.episodes):
            camera, where = verdict.findings[0].about[0], some_of(sorted(seen_in))
            return not_judged(f"{camera} looks unlike training's in rollout {where} alone: the scene may explain it.")
        return verdict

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
        total, most = self.dataset.total, self.reference.limits.most_today
        if total > most:
            return [f"The rig was checked in only {most} of the {total} episodes. `probes audit` reads them all."]
        return []

    def few_training_episodes(self) -> list[str]:
        """A sentence if so many training episodes were left out that the rest may not show what is usual."""
        usable = len(self.reference.episodes)
        wanted = min(self.training.dataset.total, self.reference.limits.most_episodes)
        if usable < (1 - self.reference.limits.most_odd) * wanted:
            return [f"Only {usable} of {wanted} training episodes have steps and a finite state. Run `probes audit`."]
        return []


def compare_recording(today: Dataset, training: Recordings, registration: Registration) -> Recording:
    """Today's recording, with its first episodes measured against a sample of the training episodes."""
    if not training.wiring.images and not training.wiring.state:
        raise SetupError(f"{training.address} has no camera and no state to compare. Name them under [robot].")
    wiring, limits = _todays_wiring(today, training, registration), Limits.of(registration)
    reference = reference_of(training, _read_training(training, registration.study.seed, limits), limits)
    comparisons = []
    for episode in islice(episodes_of(today, wiring, seed=0), limits.most_today):
        comparisons.append(compare(summarise(episode, today, wiring, limits, reference.episodes[0]), reference))
    if not comparisons:
        raise SetupError(f"{today.name} holds no episode. Record one, and let the recorder save it.")
    return Recording(today, training, reference, comparisons, wiring)


def reference_of(
    recordings: Recordings, episodes: Sequence[EpisodeSummary], limits: Limits, *, is_trusted: bool = True
) -> Reference:
    """The reference of some of a dataset's episodes.

    A number of the state is named as the first dimension that follows it is, and so as on a tolerance sheet.
    """
    names: list[str] = []
    for column, start, stop in recordings.wiring.state:
        places = range(len(names), len(names) + stop - start)
        names += recordings.dataset.columns[column].names[start:stop] or [f"state_{place}" for place in places]
    for place in range(len(names)):
        for dimension in recordings.robot.dimensions:
            if dimension.follows == place and dimension.name not in names:
                names[place] = dimension.name
                break
    return Reference(episodes, recordings.robot, names, limits, is_trusted=is_trusted)


def _read_training(training: Recordings, seed: int, limits: Limits) -> list[EpisodeSummary]:
    """A seeded sample, without the episodes whose state is not finite. Every frame is read of the first few."""
    dataset, wiring = training.dataset, training.wiring
    summaries: list[EpisodeSummary] = []
    with progress("Reading the training episodes", min(limits.most_episodes, dataset.total)) as advance:
        for episode in islice(episodes_of(dataset, wiring, seed), limits.most_episodes):
            like, whole = summaries[0] if summaries else None, len(summaries) < limits.most_scanned
            summary = summarise(episode, dataset, wiring, limits, like, whole=whole)
            if summary.states is None or np.isfinite(summary.states).all():
                summaries.append(summary)
            advance(1)
    if len(summaries) < limits.least_episodes:
        raise SetupError(
            f"{training.address} has {len(summaries)} usable episodes, and it takes {limits.least_episodes} to see how "
            "they differ from each other. Give today's recording first, and the training data as --dataset."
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


def episodes_of(
    dataset: Dataset, wiring: Wiring, seed: int, wanted: Callable[[str], bool] = lambda _: True
) -> Iterator[Episode]:
    """Those that have a step, with as much of the wiring's state, action and cameras as the dataset has."""
    pieces = [piece for part in (wiring.state, wiring.action) if _has(dataset, wiring, part) for piece in part]
    numbers = tuple(dict.fromkeys(piece.column for piece in pieces))
    images = tuple(dict.fromkeys(cameras_of(dataset, wiring).values()))
    path = wiring.path if wiring.path in dataset.columns else None
    for episode in dataset.episodes(seed, wanted, Selection(numbers, images, path)):
        if len(episode.instructions):
            yield episode


def summarise(
    episode: Episode,
    dataset: Dataset,
    wiring: Wiring,
    limits: Limits,
    like: EpisodeSummary | None,
    *,
    whole: bool = True,
    detailed: bool = True,
) -> EpisodeSummary:
    """An episode made small, with views of the shapes of `like`'s. Unless `whole`, only a few frames are read."""
    length, cameras = len(episode.instructions), cameras_of(dataset, wiring)
    steps = frame_steps(length)
    frames, courses = {}, {}
    if whole:
        for camera, footage in read_footage(episode, cameras, steps).items():
            frames[camera], courses[camera] = footage.frames, Course.of(footage.thumbnails, limits)
    elif cameras:
        encoded = episode.frames(steps)
        for camera, column in cameras.items():
            pairs = zip(encoded[column], steps, strict=True)
            frames[camera] = [decoded(frame, episode, camera, step) for frame, step in pairs]

    def numbers(pieces: Sequence[Piece]) -> np.ndarray | None:
        if not _has(dataset, wiring, pieces):
            return None
        return np.hstack([episode.numbers[column][:, start:stop] for column, start, stop in pieces])

    rate = rate_of(episode.timestamps) if length > 1 else dataset.rate
    views = views_of(frames, courses, like, detailed=detailed)
    return EpisodeSummary(episode.id, length, numbers(wiring.state), numbers(wiring.action), rate, views)


def cameras_of(dataset: Dataset, wiring: Wiring) -> dict[str, str]:
    """The column of each of the wiring's cameras that the dataset has."""
    columns = _widths(dataset, Holds.IMAGES)
    return {camera: column for camera, column in wiring.images.items() if column in columns}


def _has(dataset: Dataset, wiring: Wiring, pieces: Sequence[Piece]) -> bool:
    """Whether it has each of these columns at its width. A preset may take only a part of a wider one."""
    widths = _widths(dataset, Holds.NUMBERS)
    for column, _, stop in pieces:
        width = widths.get(column, 0)
        if width < stop or (width > stop and not wiring.preset):
            return False
    return bool(pieces)


def _state_columns(wiring: Wiring) -> tuple[str, ...]:
    return tuple(dict.fromkeys(piece.column for piece in wiring.state))


def _widths(dataset: Dataset, holds: Holds) -> dict[str, int]:
    """The width of each column of one kind."""
    return {name: column.width for name, column in dataset.columns.items() if column.holds is holds}
