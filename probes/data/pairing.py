"""Partners that lend each other inputs.

Lending both ways keeps each pair independent of the others, so that pairs can be resampled.
"""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property

from probes.data.states import EpisodeFacts, wording
from probes.support.hashing import digest

Ring = list[EpisodeFacts]  # two, or three; each borrows from the next
Fits = Callable[[EpisodeFacts, EpisodeFacts], bool]


@dataclass(frozen=True)
class Pairing:
    rings: list[Ring]

    @cached_property
    def donor(self) -> dict[str, EpisodeFacts]:
        return {e.id: ring[(i + 1) % len(ring)] for ring in self.rings for i, e in enumerate(ring)}

    @cached_property
    def unit(self) -> dict[str, int]:
        return {episode.id: number for number, ring in enumerate(self.rings) for episode in ring}

    @property
    def within_a_lab(self) -> int:
        """How many episodes have a partner that is not known to be from another lab."""
        return sum(not _other_lab(e, self.donor[e.id]) for ring in self.rings for e in ring)


def pair_across_labs(episodes: list[EpisodeFacts], seed: int) -> Pairing:
    rings, left = _match(_shuffled(episodes, seed, "scene"), lambda episode: episode.lab, _other_lab)
    rings += [left[i : i + 2] for i in range(0, len(left) - 1, 2)]
    if len(left) % 2 and not _join(left[-1], rings, _other_lab) and rings:
        rings[-1].append(left[-1])
    return Pairing(rings)


def pair_instructions(episodes: list[EpisodeFacts], seed: int) -> Pairing:
    """An episode for which no partner with another instruction is left gets none."""
    annotated = _shuffled([episode for episode in episodes if episode.instructions], seed, "instruction")
    rings, left = _match(annotated, lambda episode: wording(episode.instructions[0]), _other_task)
    for episode in left:
        _join(episode, rings, _other_task)
    return Pairing(rings)


def _other_lab(a: EpisodeFacts, b: EpisodeFacts) -> bool:
    return a.lab != b.lab


def _other_task(a: EpisodeFacts, b: EpisodeFacts) -> bool:
    return set(map(wording, a.instructions)).isdisjoint(map(wording, b.instructions))


def _shuffled(episodes: list[EpisodeFacts], seed: int, purpose: str) -> list[EpisodeFacts]:
    return sorted(episodes, key=lambda episode: digest(seed, purpose, episode.id))


def _match(
    episodes: list[EpisodeFacts], kind: Callable[[EpisodeFacts], Hashable], fits: Fits
) -> tuple[list[Ring], list[EpisodeFacts]]:
    """Pairs, and those left over. The commonest kind goes first, which leaves the fewest over."""
    waiting = {episode.id: episode for episode in episodes}
    kinds = {episode.id: kind(episode) for episode in episodes}
    counts = Counter(kinds.values())
    rings, left = [], []
    while waiting:
        first = waiting.pop(max(waiting, key=lambda key: counts[kinds[key]]))
        counts[kinds[first.id]] -= 1
        if second := next((episode for episode in waiting.values() if fits(first, episode)), None):
            rings.append([first, waiting.pop(second.id)])
            counts[kinds[second.id]] -= 1
        else:
            left.append(first)
    return rings, left


def _join(episode: EpisodeFacts, rings: list[Ring], fits: Fits) -> bool:
    for ring in rings:
        if len(ring) == 2 and all(fits(episode, member) for member in ring):
            ring.append(episode)
            return True
    return False
