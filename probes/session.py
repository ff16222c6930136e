"""Where the independent parts meet: a registration, a dataset and some policies."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from probes.analysis.study import Study
from probes.data import formats
from probes.data.recordings import Hints, Recordings, open_recordings
from probes.data.sample import Sample, sample_of
from probes.data.states import PHASES, Step, states_each
from probes.demo.dataset import DemoDataset
from probes.demo.recipe import Recipe, demo_source
from probes.gate.baseline import Baseline
from probes.policies import specs
from probes.policies.family import Family
from probes.policies.held_out import held_out, trained_on, training_episodes
from probes.policies.own import source_of_object
from probes.policies.protocol import Policy, PolicySource
from probes.policies.remote.cluster import on_cluster
from probes.predictions.predictor import Predictor
from probes.registration.files import read_template
from probes.registration.lock import as_locked
from probes.registration.schema import Registration
from probes.robots import presets
from probes.robots.assembly import with_ranges
from probes.robots.choices import RobotChoices
from probes.robots.robot import Robot
from probes.support.cache import Cache
from probes.support.errors import SetupError

MOST_EPISODES = 10_000

specs.register(
    Family(
        "demo",
        recognises=lambda spec: spec.partition(":")[0] == "demo",
        open=lambda spec, options: demo_source(spec, options.cache),
        shows_engine=False,
        dataset="demo",
        environment="probes.demo.environment:Tabletop",
        aside="the simulated demo, not π0.5",
        caveat="The demo is a small policy trained on a simulated tabletop. Its results say nothing about π0.5.",
    )
)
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
    for_a_gate: bool = False  # so that few episodes give more states
    sweep: bool = False  # every step of a training run is taken, and a damaged one does not stop the rest
    trust_remote_code: bool = False
    trained_on: str | None = None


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
        self.template = as_locked(read_template(options.registration))
        self.cache = Cache.at(options.cache)
        sources = sources or specs.open_sources(
            options.policies,
            options.configs,
            self.cache,
            engine=options.engine,
            sweep=options.sweep,
            trust_remote_code=options.trust_remote_code,
        )
        if options.ray:
            sources = [on_cluster(source, options.ray, engine=options.engine, families=__name__) for source in sources]
        temporary = Cache.at(scratch) if scratch else None
        self.sources = sources
        self.predictors = {source.name: Predictor(source, self.cache, temporary) for source in sources}

    @cached_property
    def address(self) -> str:
        """The dataset that was named, else the one that the checkpoints were trained on, else a default."""
        if address := self.options.dataset or specs.default_dataset(self.sources):
            return address
        if (published := presets.default().study) is None:
            raise SetupError("There is no default dataset. Give --dataset.")
        return published.dataset

    @cached_property
    def _hints(self) -> Hints:
        if len(named := {source.preset() for source in self.sources} - {None}) > 1:
            raise SetupError("Some of these policies give joint positions and some velocities. Run them apart.")
        executed = [source.executed for source in self.sources]
        return Hints(
            preset=next(iter(named), None),
            reads=tuple(dict.fromkeys(column for source in self.sources for column in source.columns or ())),
            executed=max(filter(None, executed)) if all(executed) else None,
            known=self.baseline.results.robot if self.baseline else None,
        )

    @cached_property
    def recordings(self) -> Recordings:
        return open_recordings(self.address, self.template.generic, self.cache, self._hints)

    @cached_property
    def robot(self) -> Robot:
        """The default dataset's is known, so a test that needs only the live policy needs no network."""
        generic = self.template.generic
        preset = presets.for_dataset(self.address)
        if preset and self._hints in (Hints(), Hints(preset.name)) and generic.robot == RobotChoices():
            return with_ranges(preset.robot, generic.actions.model_dump(exclude_defaults=True))
        return self.recordings.robot

    @cached_property
    def registration(self) -> Registration:
        registration = self.template.for_robot(self.robot)
        if self.baseline:
            self.baseline.check_design(registration, self.robot)
        return registration

    @cached_property
    def sample(self) -> Sample:
        """The registration's episodes, else those that training held out, else any. A gate takes its baseline's."""
        registered, count = self.registration.data.episode_ids, self.options.episodes
        listed = registered or list[str | int](held_out(self.sources, self.recordings, self.options.trained_on))
        expected = min(count, len(listed) or self.recordings.dataset.total)
        if self.baseline is None:
            return self._sampled(listed, count, states_each(expected) if self.options.for_a_gate else len(PHASES))
        sample = self._as_in(self.baseline, listed, expected)
        self.baseline.check(sample)
        return sample

    def _as_in(self, baseline: Baseline, listed: list[str | int], expected: int) -> Sample:
        """The baseline's own states where it may choose them, and else the usual sample."""
        steps, each, count = baseline.steps, baseline.states_each, self.options.episodes
        may_choose = not self.registration.data.episode_ids and count == StudyOptions.episodes
        usual = None
        if not may_choose or len(steps) > expected / 2:  # it may have been sampled in this very way
            usual = self._sampled(listed, count, each)
            has_its_episodes = {episode.id for episode in usual.episodes} == steps.keys()
            if usual.steps == steps or not (has_its_episodes or may_choose):
                return usual
        with suppress(SetupError):  # the check says what differs
            return self._sampled([*steps], len(steps), each, steps)
        return usual or self._sampled(listed, count, each)

    def _sampled(
        self, ids: list[str | int], count: int, each: int, given: Mapping[str, list[Step]] | None = None
    ) -> Sample:
        data = self.registration.data.model_copy(update={"episode_ids": ids})
        registration = self.registration.model_copy(update={"data": data})
        return sample_of(self.recordings, count, registration, self.cache, each, given=given)

    @cached_property
    def studies(self) -> dict[str, Study]:
        studies = {}
        for name, predictor in self.predictors.items():
            source = predictor.source
            studies[name] = Study(predictor, self.sample, self.registration, self._seen(source), self.training(source))
        return studies

    def training(self, source: PolicySource) -> Recordings | None:
        """The episodes that this policy was trained on, if they are known."""
        return training_episodes(source, self.recordings, self.registration, self.cache, self.options.trained_on)

    def _seen(self, source: PolicySource) -> int:
        """How many of the sampled episodes the policy is known to have been trained on."""
        training = trained_on(source, self.recordings, self.options.trained_on, self.registration.data.episode_ids)
        if training is None:
            return 0
        return sum(training.has(episode.id, self.recordings) for episode in self.sample.episodes)


def open_study(
    policy: str | Path | Policy = "demo",
    dataset: str | Path | None = None,
    *,
    episodes: int = 100,
    openpi_config: str | None = None,
    registration: str | Path | None = None,
    prediction_cache: str | Path | None = None,
    trust_remote_code: bool = False,
    trained_on: str | Path | None = None,
) -> Study:
    """A study without pytest. The arguments are the options of the same names, and `policy` may be the object."""
    configs, address = (openpi_config,) if openpi_config else (), str(dataset) if dataset else None
    options = StudyOptions(
        (str(policy),),
        configs,
        address,
        episodes,
        registration,
        prediction_cache,
        trust_remote_code=trust_remote_code,
        trained_on=str(trained_on) if trained_on else None,
    )
    made = [] if isinstance(policy, str | os.PathLike) else [source_of_object(policy)]
    (study,) = Session(options, sources=made).studies.values()
    return study
