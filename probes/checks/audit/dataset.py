"""A dataset read once, with each episode compared with a sample of the sound ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from probes.analysis.findings import Cause
from probes.analysis.rules import Verdict
from probes.checks.audit.exchanges import Exchange, find_exchanges
from probes.checks.audit.places import Places, places_of
from probes.checks.rig.comparison import Comparison, compare, failed, merged, not_judged, passed
from probes.checks.rig.episodes import EpisodeSummary
from probes.checks.rig.limits import Limits
from probes.checks.rig.recording import episodes_of, reference_of, summarise
from probes.checks.rig.reference import Reference
from probes.data.copies import Distinct, content_of
from probes.data.glitches import Glitches, GlitchSearch
from probes.data.pictures import sketch
from probes.data.recordings import Recordings
from probes.record.rig import Defect, Moment
from probes.registration.schema import Registration
from probes.support.errors import SetupError
from probes.support.progress import progress

DAMAGED = Cause("damaged", "Copy or convert those episodes again.", proven=True)


@dataclass(frozen=True)
class Audit:
    recordings: Recordings
    registration: Registration
    reference: Reference
    episodes: list[Comparison]  # those that could be read; in the order of their recording, if that is known
    indices: Mapping[str, int]  # each episode's `episode_index`, where the format has one
    damaged: Mapping[str, str]  # for each episode whose frames cannot be read, why
    glitches: Mapping[str, Glitches]  # with the steps that are not finite
    copies: Mapping[str, str]  # for each copy, its original
    exchanges: Sequence[Exchange]  # for each pair of cameras
    places: Mapping[str, Places]  # of each camera; none unless the order of the episodes is known

    def with_camera(self, camera: str) -> list[Comparison]:
        """The episodes in which the camera shows its own view."""
        return [each for each in self.episodes if camera in each.episode.views]


def audit_dataset(recordings: Recordings, registration: Registration, most: int | None = None) -> Audit:
    """Every episode, or `most` of them, compared with the others."""
    limits = Limits.of(registration, most_odd=registration.cases["audit_episodes.compared"].share)
    reading = _Reading(recordings, limits)
    reading.read(registration.study.seed, most)
    glitches = reading.glitches()
    summaries = []
    for summary in reading.summaries:
        summaries.append(_bridged(summary, glitches.get(summary.id)))

    in_order = sorted(summaries, key=lambda each: (reading.indices.get(each.id, 0), each.id))
    exchanges = find_exchanges(in_order, registration.cases["audit_exchanged.own"], limits)
    sound = []
    for summary in summaries:  # whose order is a seeded one
        is_exchanged = any(summary.id in exchange.episodes for exchange in exchanges)
        if not is_exchanged and (summary.states is None or np.isfinite(summary.states).all()):
            sound.append(summary)
    if len(sound) < limits.least_episodes:
        problems = "".join(f" {why}" for why in islice(reading.damaged.values(), 1))
        raise SetupError(
            f"{recordings.address} has {len(sound)} usable episodes, and it takes {limits.least_episodes} to see how "
            f"they differ from each other.{problems}"
        )
    reference = reference_of(recordings, sound[: limits.most_episodes], limits, is_trusted=False)
    comparisons = [compare(_without_exchanged_views(summary, exchanges), reference) for summary in in_order]
    places = {camera: places_of(comparisons, camera, limits) for camera in reference.cameras if reading.indices}
    return Audit(
        recordings=recordings,
        registration=registration,
        reference=reference,
        episodes=comparisons,
        indices=reading.indices,
        damaged=reading.damaged,
        glitches=glitches,
        copies=reading.distinct.copies(),
        exchanges=exchanges,
        places=places,
    )


def all_was_read(audit: Audit) -> Verdict:
    findings = []
    for episode, why in audit.damaged.items():
        finding = DAMAGED.found(f"The frames cannot be read. {why}", episodes=[episode])
        findings.append(Defect(**dict(finding), moments=[Moment(episode=episode, start=0, stop=0, what=finding.what)]))
    if findings:
        return failed(*merged(findings))
    read, total = len(audit.episodes), audit.recordings.dataset.total
    if read < total:
        return not_judged(f"Only {read:,} of the {total:,} episodes were read.")
    return passed()


class _Reading:
    """What is kept of the episodes as they go by."""

    def __init__(self, recordings: Recordings, limits: Limits) -> None:
        self._recordings, self._limits = recordings, limits
        self._search = GlitchSearch(recordings.robot)
        self._not_finite: dict[str, Glitches] = {}
        self.summaries: list[EpisodeSummary] = []
        self.indices: dict[str, int] = {}
        self.damaged: dict[str, str] = {}
        self.distinct = Distinct()

    def read(self, seed: int, most: int | None) -> None:
        dataset, wiring = self._recordings.dataset, self._recordings.wiring
        with progress("Reading every frame", min(most or dataset.total, dataset.total)) as advance:
            for episode in islice(episodes_of(dataset, wiring, seed), most):
                if episode.index is not None:
                    self.indices[episode.id] = episode.index
                like = self.summaries[0] if self.summaries else None
                try:
                    summary = summarise(episode, dataset, wiring, self._limits, like, detailed=False)
                except SetupError as error:
                    self.damaged[episode.id] = str(error)
                else:
                    self._keep(summary, episode.instructions[0], wiring.track(episode.numbers))
                advance(1)

    def _keep(self, summary: EpisodeSummary, instructions: Sequence[str], track: tuple[np.ndarray, np.ndarray]) -> None:
        self.summaries.append(summary)
        sketches = [sketch(frame) for view in summary.views.values() for frame in view.frames[::3]]
        self.distinct.add_sketched(summary.id, content_of(*track, instructions), sketches)
        state_steps, action_steps = (np.flatnonzero(~np.isfinite(side).all(axis=1)).tolist() for side in track)
        if state_steps or action_steps:
            self._not_finite[summary.id] = Glitches(state_steps=state_steps, action_steps=action_steps, worst=np.nan)
        else:
            self._search.add(summary.id, track)

    def glitches(self) -> dict[str, Glitches]:
        return self._search.found() | self._not_finite


def _bridged(summary: EpisodeSummary, glitches: Glitches | None) -> EpisodeSummary:
    """The episode with sound steps in the place of its glitched ones, so that no other check tells of them."""
    if glitches is None or summary.actions is None or len(glitches.steps) == summary.length:
        return summary
    states = summary.actions[:, :0] if summary.states is None else summary.states
    states, actions = glitches.bridged((states, summary.actions))
    return replace(summary, states=None if summary.states is None else states, actions=actions)


def _without_exchanged_views(summary: EpisodeSummary, exchanges: Sequence[Exchange]) -> EpisodeSummary:
    views = dict(summary.views)
    for exchange in exchanges:
        if summary.id in exchange.episodes:
            for camera in exchange.cameras:
                views.pop(camera, None)
    return replace(summary, views=views)
