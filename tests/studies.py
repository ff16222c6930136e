"""Studies of constructed policies in the test's own process, which is the cheapest way to test a decision."""

from contextlib import nullcontext
from dataclasses import dataclass, field

from probes.analysis.study import Study
from probes.data.recordings import open_recordings
from probes.data.sample import sample_of
from probes.data.states import PHASES, states_each
from probes.policies.protocol import PolicySource
from probes.predictions.predictor import Predictor
from probes.registration.files import read_template
from probes.support.cache import Cache


@dataclass(frozen=True)
class InMemory(Cache):
    """A cache for predictions that writes no files."""

    entries: dict = field(default_factory=dict, compare=False)

    def __truediv__(self, name):
        return self.entries.setdefault(name, InMemory(self.folder / name))

    def get(self, key):
        return self.entries.get(key)

    def put(self, key, content):
        self.entries[key] = content

    def get_array(self, key):
        return self.entries[key].copy() if key in self.entries else None

    def put_array(self, key, array):
        self.entries[key] = array.copy()

    def locked(self, *, announce=True):
        return nullcontext()


class Studies:
    """Makes studies of one kind of policy on one dataset. Each sample is read once."""

    def __init__(self, make_policy, dataset, folder):
        self._make_policy, self._cache, self._samples = make_policy, Cache.at(folder), {}
        self._template = read_template()
        self._recordings = open_recordings(str(dataset), self._template.generic, self._cache)
        self.registration = self._template.for_robot(self._recordings.robot)

    def sample(self, episodes=10, gate=False):
        """The study's five states an episode, or with `gate` those of a run with --record or --baseline."""
        each = states_each(episodes) if gate else len(PHASES)
        if (episodes, each) not in self._samples:
            self._samples[episodes, each] = sample_of(self._recordings, episodes, self.registration, self._cache, each)
        return self._samples[episodes, each]

    def __call__(self, needs=("unchanged",), *, episodes=10, gate=False, name="it", policy=None, **settings):
        """A study of `policy`, or of a new one with these settings. It predicts `needs` now, and the rest if asked."""
        policy = policy or self._make_policy(**settings)
        source = PolicySource(name, "own", "", lambda: policy, lambda: "its own", executed=settings.get("executed"))
        study = Study(Predictor(source, InMemory(self._cache.folder)), self.sample(episodes, gate), self.registration)
        study.prepare(needs)
        return study
