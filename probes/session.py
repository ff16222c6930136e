"""Where the independent parts meet: a registration, a dataset and some policies."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from probes.analysis.study import Study
from probes.data import formats
from probes.data.recordings import Recordings, open_recordings
from probes.data.sample import Sample, sample_of
from probes.demo.dataset import DemoDataset
from probes.demo.recipe import Recipe, demo_source
from probes.gate.baseline import Baseline
from probes.policies import specs
from probes.policies.protocol import Policy, PolicySource
from probes.policies.remote.cluster import on_cluster
from probes.predictions.predictor import Predictor
from probes.registration.files import read_template
from probes.registration.schema import Registration
from probes.robots.assembly import with_ranges
from probes.robots.choices import RobotChoices
from probes.robots.droid import DEFAULT
from probes.robots.robot import Robot
from probes.support.cache import Cache
from probes.support.errors import SetupError

MOST_EPISODES = 10_000
DEFAULT_DATASET = "droid_100"

specs.BUILT_IN["demo"] = demo_source
formats.BUILT_IN["demo"] = lambda variant: DemoDataset(Recipe.parse(variant).cameras)


@dataclass(frozen=True)
class StudyOptions:
    policies: tuple[str, ...] = ("demo",)
    configs: tuple[str, ...] = ()
    dataset: str | None = None
    episodes: int = 100
    registration: str | Path | None = None
    cache: str | Path | None = None
    engine: bool = True
    ray: str | None = None


class Session:
    """Making one checks the options, and loads no dataset and no model."""

    def __init__(
        self,
        options: StudyOptions,
        scratch: Path | None = None,
        *,
        sources: Sequence[PolicySource] = (),
        baseline: Baseline | None = None,
    ) -> None:
        """Processes that share a run share `scratch`, a folder that lasts as long as the run.
        `sources` stand in for the options' policies.
        """
        if not 1 <= options.episodes <= MOST_EPISODES:
            raise SetupError(f"--episodes must be from 1 to {MOST_EPISODES}, not {options.episodes}.")
        self.options, self.baseline = options, baseline
        self.template = read_template(options.registration)
        self.cache = Cache.at(options.cache)
        sources = sources or specs.open_sources(options.policies, options.configs, self.cache, engine=options.engine)
        if options.ray:
            sources = [on_cluster(source, options.ray, engine=options.engine) for source in sources]
        temporary = Cache.at(scratch) if scratch else None
        self.sources = sources
        self.predictors = {source.name: Predictor(source, self.cache, temporary) for source in sources}

    @property
    def address(self) -> str:
        only_demos = all(source.kind == "demo" for source in self.sources)
        return self.options.dataset or ("demo" if only_demos else DEFAULT_DATASET)

    @cached_property
    def _preset(self) -> str | None:
        if len(asked := {source.preset() for source in self.sources} - {None}) > 1:
            raise SetupError("Some of these policies give joint positions and some velocities. Run them apart.")
        return next(iter(asked), None)

    @cached_property
    def recordings(self) -> Recordings:
        known = self.baseline.results.robot if self.baseline else None
        return open_recordings(self.address, self.template.generic, self.cache, preset=self._preset, known=known)

    @cached_property
    def robot(self) -> Robot:
        """The default dataset's is known, so a test that needs only the live policy needs no network."""
        generic = self.template.generic
        is_plain = self._preset in (None, DEFAULT.preset) and generic.robot == RobotChoices() and not self.baseline
        if self.address == DEFAULT_DATASET and is_plain:
            return with_ranges(DEFAULT, generic.actions.model_dump(exclude_defaults=True))
        return self.recordings.robot

    @cached_property
    def registration(self) -> Registration:
        registration = self.template.for_robot(self.robot)
        if self.baseline:
            self.baseline.check_design(registration, self.robot)
        return registration

    @cached_property
    def sample(self) -> Sample:
        sample = sample_of(self.recordings, self.options.episodes, self.registration, self.cache)
        if self.baseline:
            self.baseline.check(sample)
        return sample

    @cached_property
    def studies(self) -> dict[str, Study]:
        return {name: Study(p, self.sample, self.registration) for name, p in self.predictors.items()}


def open_study(
    policy: str | Path | Policy = "demo",
    dataset: str | Path | None = None,
    *,
    episodes: int = 100,
    openpi_config: str | None = None,
    registration: str | Path | None = None,
    prediction_cache: str | Path | None = None,
) -> Study:
    """A study without pytest. The arguments are the options of the same names, and `policy` may be the object."""
    configs, address = (openpi_config,) if openpi_config else (), str(dataset) if dataset else None
    options = StudyOptions((str(policy),), configs, address, episodes, registration, prediction_cache)
    made = [] if isinstance(policy, str | os.PathLike) else [specs.source_of_object(policy)]
    (study,) = Session(options, sources=made).studies.values()
    return study
