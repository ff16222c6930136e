"""Where the independent parts meet: a registration, a dataset and some policies."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from probes.cache import Cache
from probes.data.sample import Sample, load_sample
from probes.errors import SetupError
from probes.policies.cluster import on_cluster
from probes.policies.specs import open_subjects
from probes.predictions.predictor import Predictor
from probes.registration.files import load_registration
from probes.study import Study

MOST_EPISODES = 10_000


@dataclass(frozen=True)
class Settings:
    policies: tuple[str, ...] = ("demo",)
    configs: tuple[str, ...] = ()
    dataset: str | None = None
    episodes: int = 100
    registration: str | Path | None = None
    cache: str | Path | None = None
    engine: bool = True
    ray: str | None = None


class Run:
    """Making one checks the settings, and loads no dataset and no model."""

    def __init__(self, settings: Settings, scratch: Path | None = None) -> None:
        """Processes that share a run share `scratch`, a folder that lasts as long as the run."""
        if not 1 <= settings.episodes <= MOST_EPISODES:
            raise SetupError(f"--episodes must be from 1 to {MOST_EPISODES}, not {settings.episodes}.")
        self.settings = settings
        self.registration = load_registration(settings.registration)
        self.cache = Cache.at(settings.cache)
        subjects = open_subjects(settings.policies, settings.configs, self.cache, engine=settings.engine)
        if settings.ray:
            subjects = [on_cluster(subject, settings.ray, engine=settings.engine) for subject in subjects]
        temporary = Cache.at(scratch) if scratch else None
        self.predictors = {subject.name: Predictor(subject, self.cache, temporary) for subject in subjects}

    @cached_property
    def sample(self) -> Sample:
        only_demos = all(predictor.subject.kind == "demo" for predictor in self.predictors.values())
        address = self.settings.dataset or ("demo" if only_demos else "droid_100")
        return load_sample(address, self.settings.episodes, self.registration, self.cache)

    @cached_property
    def studies(self) -> dict[str, Study]:
        return {name: Study(p, self.sample, self.registration) for name, p in self.predictors.items()}


def open_study(
    policy: str = "demo",
    dataset: str | Path | None = None,
    *,
    episodes: int = 100,
    openpi_config: str | None = None,
    registration: str | Path | None = None,
    prediction_cache: str | Path | None = None,
) -> Study:
    """A study without pytest. The arguments are the options of the same names."""
    configs, address = (openpi_config,) if openpi_config else (), str(dataset) if dataset else None
    (study,) = Run(Settings((policy,), configs, address, episodes, registration, prediction_cache)).studies.values()
    return study
