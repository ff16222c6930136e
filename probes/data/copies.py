"""Episodes that repeat another, as after a merge that took the same recording twice. They are no more evidence."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from probes.data.pictures import are_alike
from probes.data.states import PHASES, wording
from probes.data.stored import StoredEpisode
from probes.support.hashing import digest
from probes.support.text import some_of

_NAMED = 3  # episodes whose copies get a note of their own


class _Kept(NamedTuple):
    id: str
    pictures: list[str]  # of every camera at the study's steps, which depend on the length alone
    line: str  # the stored episode as JSON, which takes far less memory


class Distinct:
    """Sampled episodes, each counted once.

    A copy has the very same states and actions, the same instructions, and pictures that differ by no more than a
    codec makes them. So a script that is replayed in another scene is no copy. The copy with the first id is kept.
    """

    def __init__(self) -> None:
        self._kept: dict[str, list[_Kept]] = defaultdict(list)  # by the digest of numbers and instructions
        self._originals: dict[str, str] = {}
        self.count = 0

    def add(self, episode: StoredEpisode, states: np.ndarray, actions: np.ndarray) -> bool:
        """Whether the episode is new, and no copy."""
        pictures: list[str] = []
        for state in episode.states:
            if state.phase in PHASES.values():
                pictures += state.pictures.values()
        content = content_of(states, actions, episode.facts.instructions)
        return self.add_sketched(episode.facts.id, content, pictures, episode.model_dump_json())

    def add_sketched(self, episode: str, content: str, pictures: list[str], line: str = "") -> bool:
        """The same, for an episode's id, its `content_of` and the sketches of some of its frames."""
        new = _Kept(episode, pictures, line)
        candidates = self._kept[content]
        for place, other in enumerate(candidates):
            if all(map(are_alike, new.pictures, other.pictures)):
                original, copy = sorted([new, other], key=lambda each: _order(each.id))
                candidates[place] = original
                self._originals[copy.id] = original.id
                return False
        candidates.append(new)
        self.count += 1
        return True

    def lines(self) -> dict[str, str]:
        """The JSON of each episode that is kept, by id."""
        return {episode.id: episode.line for candidates in self._kept.values() for episode in candidates}

    def copies(self) -> dict[str, str]:
        """For each episode that is left out, the one that is kept in its place."""
        found: dict[str, str] = {}
        for copy in sorted(self._originals, key=_order):  # what it repeats comes before it, and may be a copy too
            original = self._originals[copy]
            found[copy] = found.get(original, original)
        return found


def content_of(states: np.ndarray, actions: np.ndarray, instructions: Iterable[str]) -> str:
    """A digest of all that a copy has exactly as its original does."""
    return digest(states, actions, [wording(text) for text in instructions])


def copy_notes(copies: Mapping[str, str]) -> Iterator[str]:
    """A sentence for each of the first few episodes that have copies, and one for the rest."""
    by_original = defaultdict(list)
    for copy, original in copies.items():
        by_original[original].append(copy)
    originals = list(by_original)
    for original in originals[:_NAMED]:
        ids = by_original[original]
        if len(ids) == 1:
            yield f"Episode {ids[0]} is a copy of episode {original}, so it is left out."
        else:
            yield f"Episodes {some_of(ids)} are copies of episode {original}, so they are left out."
    if rest := [copy for original in originals[_NAMED:] for copy in by_original[original]]:
        yield f"More copies of other episodes are left out: {some_of(rest)}."


def _order(episode_id: str) -> tuple[int, str]:
    """A key that puts 9 before 10."""
    return len(episode_id), episode_id
