"""Gates on some of a pool's episodes. A trial draws them, partners together, and keeps the states that a gate has."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import cycle, islice

import numpy as np

from benchmarks.evidence.pools import NOT_FINITE
from probes.analysis.blocks import Columns
from probes.conditions import conditions_of
from probes.data.sample import Sample
from probes.data.states import BETWEEN, COURSE, PHASES, course_each, states_each
from probes.gate.comparison import Measured, States, gate
from probes.gate.margins import Comparison
from probes.registration.schema import Case
from probes.support.hashing import seeded

LEAST_EPISODES = 5
NEXT_STATES = 40  # the most states of the course whose next chunk a gate predicts

Pair = tuple[Columns, Columns]  # a candidate and its baseline


@dataclass(frozen=True)
class Trial:
    at: np.ndarray  # indices into the pool's states
    states: States
    has_next: np.ndarray  # for each of `at`, whether the gate would predict its next chunk

    def measured(self, columns: Columns) -> Measured:
        kept = {name: values[self.at] for name, values in columns.items()}
        for name in kept:
            if name.partition(".")[0] == "jump":
                kept[name][~self.has_next] = np.nan
        return Measured(kept)

    def gate(self, new: Columns, old: Columns, rules: list[Case]) -> Iterator[Comparison]:
        return gate(self.measured(new), self.measured(old), self.states, rules)


@dataclass
class Tally:
    trials: int = 0
    blocked: int = 0
    failed: int = 0  # outright
    blockers: Counter[str] = field(default_factory=Counter)  # how often each rule blocks

    def add(self, blockers: list[str], has_failed: bool) -> None:
        self.trials += 1
        self.blocked += bool(blockers)
        self.failed += has_failed
        self.blockers.update(blockers)

    @property
    def share_blocked(self) -> float:
        return self.blocked / self.trials

    @property
    def share_failed(self) -> float:
        return self.failed / self.trials


@dataclass(frozen=True)
class Trials:
    sample: Sample
    rules: list[Case]
    count: int  # episodes

    def draws(self, *, again: bool = False) -> Iterator[Trial]:
        """Trials without end. With `again`, a pair of episodes may be drawn more than once."""
        random, thinning = seeded("trials", self.count, again), seeded("thinning", self.count)
        rings = self.sample.pairings["scene"].rings
        while True:
            order = random.randint(len(rings), size=self.count) if again else random.permutation(len(rings))
            episodes, pairs = [], []
            for pair, place in enumerate(order):
                episodes += [episode.id for episode in rings[place]]
                pairs += [pair] * len(rings[place])
            episodes, pairs = episodes[: self.count], pairs[: self.count]
            if pairs[-1] != pairs[-2]:  # an odd one makes a ring of three
                pairs[-1] = pairs[-2]
            yield self._trial(episodes, pairs, thinning)

    def _trial(self, episodes: list[str], pairs: list[int], random: np.random.RandomState) -> Trial:
        indices, each = [], course_each(self.count)
        for episode in episodes:
            course = self._course[episode]
            places = len(course) * (np.arange(each) + random.uniform()) / each
            indices.append([*self.fixed_states[episode], *(course[int(place)] for place in places)])
        at, sizes = np.concatenate(indices), [len(each) for each in indices]

        chosen = [self.sample.states[index] for index in at]
        on_course = np.flatnonzero([state.phase == COURSE and not state.is_paused for state in chosen])
        has_next = np.isin(np.arange(len(at)), random.permutation(on_course)[: min(NEXT_STATES, len(on_course) // 4)])
        states = States(
            episodes=np.repeat(np.arange(self.count), sizes),
            least=LEAST_EPISODES,
            pairs=dict.fromkeys(self._partnered, np.repeat(pairs, sizes)),
            counted=np.array([not state.is_paused for state in chosen]),
        )
        return Trial(at, states, has_next)

    @cached_property
    def _partnered(self) -> list[str]:
        return [name for name, condition in conditions_of(self.sample).items() if condition.partner]

    @cached_property
    def _course(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for index, state in enumerate(self.sample.states):
            if state.phase == COURSE:
                found[state.episode.id].append(index)
        return found

    @cached_property
    def fixed_states(self) -> dict[str, list[int]]:
        """For each episode, the states that every gate on so many episodes has."""
        found, each = defaultdict(list), states_each(self.count)
        for index, state in enumerate(self.sample.states):
            if state.phase == BETWEEN:
                pause, length = state.episode.pause, state.episode.steps
                spaced = [pause + odd * (length - pause) // (2 * each) for odd in range(1, 2 * each, 2)]
                is_kept = each > len(PHASES) and state.step in spaced
            else:
                is_kept = state.phase != COURSE
            if is_kept:
                found[state.episode.id].append(index)
        return found

    def tally(self, pairs: list[Pair], trials: int) -> Tally:
        """The outcomes of so many gates, which take these pairs in turn. A gate stops at the first rule that fails."""
        tally = Tally()
        for (new, old), trial in islice(zip(cycle(pairs), self.draws()), trials):
            if new[NOT_FINITE][trial.at].any():
                tally.add(["a precondition"], has_failed=True)
                continue
            blockers, has_failed = [], False
            for comparison in trial.gate(new, old, self.rules):
                if comparison.blocks:
                    blockers.append(comparison.rule.key)
                    if has_failed := comparison.beyond_margin:
                        break
            tally.add(blockers, has_failed)
        return tally
