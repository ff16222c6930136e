"""The episodes and states that a study is about."""

import dataclasses
import io
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np
from pydantic import BaseModel

from probes.data.copies import Distinct, copy_notes
from probes.data.episodes import Episode
from probes.data.filters import filtered, with_listed
from probes.data.glitches import Glitches, GlitchSearch, glitch_notes
from probes.data.pairing import Pairing, pair_across_labs, pair_instructions
from probes.data.recordings import SURVEYED, Recordings, open_recordings, selection_of
from probes.data.states import PHASES, EpisodeFacts, Sampling, State, Step, course_each
from probes.data.stored import REVISION, StoredEpisode, finite_track, restore, store
from probes.registration.schema import Registration
from probes.robots import presets
from probes.robots.contradictions import check_against
from probes.robots.evidence import Evidence
from probes.robots.glitches import Track
from probes.robots.robot import Robot
from probes.support.cache import Cache
from probes.support.errors import SetupError
from probes.support.hashing import digest
from probes.support.progress import progress


class Reading(BaseModel):
    """What only reading a dataset shows."""

    total: int  # episodes
    notes: list[str]
    copies: dict[str, str] = {}  # for each episode that is left out as a copy, the one that it repeats
    glitches: dict[str, Glitches] = {}  # by episode


@dataclass(frozen=True)
class Sample:
    recordings: Recordings
    reading: Reading
    seed: int
    episodes: list[EpisodeFacts]
    states: list[State]
    kept: Cache  # where its frames are
    _shifted: dict[int, "Sample"] = field(default_factory=dict, init=False, repr=False)

    @property
    def robot(self) -> Robot:
        return self.recordings.robot

    @cached_property
    def studied(self) -> list[int]:
        """The indices of the five states an episode, without the gate's."""
        return [index for index, state in enumerate(self.states) if state.phase in PHASES.values()]

    @property
    def steps(self) -> dict[str, list[Step]]:
        """Its states, by episode."""
        steps: dict[str, list[Step]] = {}
        for state in self.states:
            steps.setdefault(state.episode.id, []).append((state.phase, state.step))
        return steps

    @cached_property
    def pairings(self) -> dict[str, Pairing]:
        return {
            "scene": pair_across_labs(self.episodes, self.seed),
            "instruction": pair_instructions(self.episodes, self.seed),
        }

    @property
    def is_droid_100(self) -> bool:
        """Whether it is the whole of the dataset on which a study was published."""
        count = len(self.episodes)
        return presets.study_on(self.recordings.dataset.name, count) is not None and self.reading.total == count

    @property
    def counts(self) -> dict[str, int]:
        annotated = sum(bool(episode.instructions) for episode in self.episodes)
        return {
            "data.episodes": len(self.episodes),
            "data.annotated": annotated,
            "data.failed": sum(episode.success is False for episode in self.episodes),
            "data.failed_annotated": sum(e.success is False and bool(e.instructions) for e in self.episodes),
            "data.labs": len({episode.lab for episode in self.episodes} - {None}),
            "data.states": len(self.studied),
            "data.annotated_states": sum(bool(self.states[i].episode.instructions) for i in self.studied),
        }

    def actions_of(self, episode: EpisodeFacts) -> np.ndarray:
        """(steps, dimensions), NaN at a glitch. If the cache was cleared meanwhile, only the states' windows."""
        if (whole := self.kept.get_array(_actions_key(episode.id))) is not None:
            return whole
        actions = np.full((episode.steps + self.robot.window, len(self.robot.dimensions)), np.nan)
        for state in self.states:
            if state.episode.id == episode.id:
                actions[state.step : state.step + self.robot.window] = state.recorded
        return actions[: episode.steps]

    def only(self, indices: Sequence[int]) -> "Sample":
        """Some of the states, in ascending order, and their episodes."""
        states = [self.states[index] for index in indices]
        episodes = list({state.episode.id: state.episode for state in states}.values())
        return dataclasses.replace(self, episodes=episodes, states=states)

    def shifted(self, offsets: Sequence[int]) -> list["Sample"]:
        """The same states so many steps later, or earlier, as far as each episode goes."""
        if new := sorted(set(offsets) - {0, *self._shifted}):
            which = digest(new, [(state.episode.id, state.step) for state in self.states])
            lines = _stored(self.kept, f"shifted-{which}", lambda: _read_shifted(self, new))
            every = _restored(lines, self.episodes, self.robot, self.kept)
            for place, offset in enumerate(new):
                states = [dataclasses.replace(s, slot=s.slot // len(new)) for s in every[place :: len(new)]]
                self._shifted[offset] = dataclasses.replace(self, states=states)
        return [self._shifted[offset] if offset else self for offset in offsets]


def load_sample(address: str, episodes: int, registration: Registration, cache: Cache) -> Sample:
    return sample_of(open_recordings(address, registration, cache), episodes, registration, cache)


def sample_of(
    recordings: Recordings,
    episodes: int,
    registration: Registration,
    cache: Cache,
    each: int = len(PHASES),
    *,
    course: int | None = None,
    given: Mapping[str, Sequence[Step]] | None = None,
) -> Sample:
    """The sample of so many episodes. The other arguments are those of `Sampling`; by default the course is covered."""
    expected = min(episodes, len(registration.data.episode_ids) or recordings.dataset.total)
    sampling = Sampling(each, course or course_each(expected), given)
    sample = _sampled(recordings, episodes, registration, cache, sampling)
    needed = course_each(len(sample.episodes))
    if course is None and given is None and needed > sampling.course:  # filters or copies left fewer episodes
        return _sampled(recordings, episodes, registration, cache, Sampling(each, needed))
    return sample


def _sampled(
    recordings: Recordings, episodes: int, registration: Registration, cache: Cache, sampling: Sampling
) -> Sample:
    data, seed, robot = registration.data, registration.study.seed, recordings.robot
    choice = data.model_dump(include={"successful_only", "labs", "episode_ids"})
    method = (
        REVISION,
        list(PHASES),
        repr(sampling),
        repr(recordings.wiring),
        robot.turns,
        [d.kind for d in robot.dimensions],
        robot.moving,  # which, with the scales, tells a pause
        robot.scales.tolist(),
    )
    kept = cache / "states" / digest(recordings.dataset.fingerprint, method, choice, seed, episodes)
    lines = _stored(kept, "episodes", lambda: _read(recordings, episodes, sampling, registration, kept))
    facts = with_listed([episode.facts for episode in _parsed(lines)], data)
    reading = Reading.model_validate_json(io.BytesIO(lines).readline())
    return Sample(recordings, reading, seed, facts, _restored(lines, facts, robot, kept), kept)


def _stored(kept: Cache, key: str, read: Callable[[], list[str]]) -> bytes:
    """A line of `Reading`, and then a line an episode."""

    def whole() -> bytes | None:
        lines = kept.get(key)
        for episode in _parsed(lines or b""):
            if not episode.is_whole(kept) or kept.get(_actions_key(episode.facts.id)) is None:
                return None
        return lines

    if (lines := whole()) is None:
        with kept.locked():
            lines = whole() or "\n".join(read()).encode()
            kept.put(key, lines)
    return lines


def _actions_key(episode: str) -> str:
    return f"actions-{digest(episode)}"


def _parsed(lines: bytes) -> Iterator[StoredEpisode]:
    return map(StoredEpisode.model_validate_json, islice(io.BytesIO(lines), 1, None))


def _restored(lines: bytes, facts: list[EpisodeFacts], robot: Robot, kept: Cache) -> list[State]:
    return [
        restore(state, slot, episode, robot, kept)
        for episode, stored in zip(facts, _parsed(lines), strict=True)
        for slot, state in enumerate(stored.states)
    ]


def _read(
    recordings: Recordings, count: int, sampling: Sampling, registration: Registration, frames: Cache
) -> list[str]:
    """The lines of a new sample. A glitch shows only beside other episodes, so an episode with one is stored twice."""
    dataset, wiring, robot, data = recordings.dataset, recordings.wiring, recordings.robot, registration.data
    seed = registration.study.seed
    distinct, search, surveyed = Distinct(), GlitchSearch(robot), dict[str, Track]()
    places: dict[str, int] = {}
    with progress("Sampling episodes", min(count, len(data.episode_ids) or dataset.total)) as advance:
        for episode in filtered(dataset, data, seed, selection_of(wiring)):
            track = finite_track(episode, wiring)
            places[episode.id] = distinct.count
            if distinct.add(_states_of(episode, distinct.count, Glitches(), sampling, recordings, frames), *track):
                search.add(episode.id, track)
                if len(surveyed) < SURVEYED:
                    surveyed[episode.id] = track
                advance(1)
            if distinct.count == count:
                break
    if not distinct.count:
        raise SetupError(
            f"None of the {dataset.total} episodes passes the registration's [data] filters. "
            "`probes inspect` without them shows the labs and outcomes that the dataset names."
        )
    lines, copies = distinct.lines(), distinct.copies()
    glitches = {copies.get(key, key): found for key, found in sorted(search.found().items())}
    for episode in _episodes(recordings, seed, glitches):
        if len(glitches[episode.id].steps) < len(episode.instructions):
            stored = _states_of(episode, places[episode.id], glitches[episode.id], sampling, recordings, frames)
            lines[episode.id] = stored.model_dump_json()
        else:
            del lines[episode.id]
    notes = [*copy_notes(copies), *glitch_notes(glitches, lines)]
    if not lines:
        raise SetupError(f"No sampled episode has a sound step. {' '.join(notes)} Mend the dataset.")
    check_against(robot, wiring, registration.robot, Evidence(list(surveyed.values()), robot.rate))
    reading = Reading(total=dataset.total, notes=[*dataset.notes, *notes], copies=copies, glitches=glitches)
    return [reading.model_dump_json(), *(lines[key] for key in sorted(lines))]


def _states_of(
    episode: Episode, place: int, glitches: Glitches, sampling: Sampling, recordings: Recordings, kept: Cache
) -> StoredEpisode:
    """The episode's states, none of them on a glitch. Its actions and its frames go to the cache."""
    wiring, robot = recordings.wiring, recordings.robot
    _, actions = glitches.bridged(wiring.track(episode.numbers))
    kept.put_array(_actions_key(episode.id), glitches.blanked(actions))
    steps = sampling.steps(episode.id, place, actions, robot)
    if sampling.given is None:
        steps = glitches.avoided(steps, len(actions), robot)
    return store(episode, steps, glitches, wiring, robot, kept)


def _episodes(recordings: Recordings, seed: int, ids: Collection[str]) -> Iterator[Episode]:
    """Episodes that were read before, again."""
    return islice(recordings.dataset.episodes(seed, ids.__contains__, selection_of(recordings.wiring)), len(ids))


def _read_shifted(sample: Sample, offsets: list[int]) -> list[str]:
    wiring = sample.recordings.wiring
    steps: dict[str, list[Step]] = {episode.id: [] for episode in sample.episodes}
    for state in sample.states:
        last = state.episode.steps - 1
        steps[state.episode.id] += [(state.phase, min(max(state.step + offset, 0), last)) for offset in offsets]
    lines = {}
    with progress("Reading neighbouring steps", len(steps)) as advance:
        for episode in _episodes(sample.recordings, sample.seed, steps):
            glitches = sample.reading.glitches.get(episode.id, Glitches())
            stored = store(episode, steps[episode.id], glitches, wiring, sample.robot, sample.kept)
            lines[episode.id] = stored.model_dump_json()
            advance(1)
    return [sample.reading.model_dump_json(), *(lines[key] for key in steps)]
