"""Where the independent parts meet: a registration, a dataset and some policies."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from probes.analysis.study import Study
from probes.data import formats
from probes.data.sample import Sample, load_sample
from probes.demo.dataset import DemoDataset
from probes.demo.recipe import Recipe, demo_source
from probes.policies import specs
from probes.policies.protocol import Policy, PolicySource
from probes.policies.remote.cluster import on_cluster
from probes.predictions.predictor import Predictor
from probes.registration.files import load_registration
from probes.support.cache import Cache
from probes.support.errors import SetupError

MOST_EPISODES = 10_000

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
        self, options: StudyOptions, scratch: Path | None = None, sources: Sequence[PolicySource] = ()
    ) -> None:
        """Processes that share a run share `scratch`, a folder that lasts as long as the run.
        `sources` stand in for the options' policies.
        """
        if not 1 <= options.episodes <= MOST_EPISODES:
            raise SetupError(f"--episodes must be from 1 to {MOST_EPISODES}, not {options.episodes}.")
        self.options = options
        self.registration = load_registration(options.registration)
        self.cache = Cache.at(options.cache)
        sources = sources or specs.open_sources(options.policies, options.configs, self.cache, engine=options.engine)
        if options.ray:
            sources = [on_cluster(source, options.ray, engine=options.engine) for source in sources]
        temporary = Cache.at(scratch) if scratch else None
        self.predictors = {source.name: Predictor(source, self.cache, temporary) for source in sources}

    @cached_property
    def sample(self) -> Sample:
        only_demos = all(predictor.source.kind == "demo" for predictor in self.predictors.values())
        address = self.options.dataset or ("demo" if only_demos else "droid_100")
        return load_sample(address, self.options.episodes, self.registration, self.cache)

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
