"""Each checkpoint's predictions at a gate's states, stored once, so that trying a measure takes seconds."""

from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.evidence.bench.runs import BUILT, Run, runs_of
from probes.analysis.study import Study
from probes.data.episodes import Dataset
from probes.data.inputs import Frame, Observation, with_history
from probes.data.sample import Sample, sample_of
from probes.data.states import states_each
from probes.policies.protocol import PolicySource, infer_many
from probes.policies.specs import open_source
from probes.predictions.chunks import Chunks, Predictions
from probes.predictions.predictor import Predictor
from probes.predictions.requests import Request
from probes.registration.schema import Registration
from probes.session import Session, StudyOptions
from probes.support.cache import Cache
from probes.support.hashing import digest

_BATCH = 64  # inputs


def episode_sets(run: Run, size: int) -> list[tuple[str, ...]]:
    """The held-out episodes, cut into disjoint sets of this size."""
    return [run.held_out[start : start + size] for start in range(0, len(run.held_out), size)]


def study_of(run: Run, step: int, episodes: tuple[str, ...]) -> Study:
    """What a gate or a sweep knows of this checkpoint on these episodes. The model loads only the first time."""
    sample, registration = _sample(run.simulator, episodes)
    predictor = _InMemory(open_source(run.checkpoints[step], None, Cache.at()))
    study = Study(predictor, sample, registration)
    file = BUILT / run.simulator / "predictions" / f"{run.name}-{step}-{digest(sample.steps)[:8]}.npz"
    if file.exists():
        study.predictions = _load(file, sample)
        study._measure()
    else:
        study.prepare(study.needs_of(registration.gate))
        _save(study.predictions, file)
    return study


@cache
def _sample(simulator: str, episodes: tuple[str, ...]) -> tuple[Sample, Registration]:
    run = runs_of(simulator)[0]
    session = Session(StudyOptions((run.checkpoints[min(run.checkpoints)],), dataset=run.dataset))
    data = session.registration.data.model_copy(update={"episode_ids": list(episodes)})
    registration = session.registration.model_copy(update={"data": data})
    sample = sample_of(session.recordings, len(episodes), registration, session.cache, states_each(len(episodes)))
    return sample, registration


def _save(predictions: Predictions, file: Path) -> None:
    arrays = {"asked": np.array(sorted(predictions.asked)), "takes_noise": np.array(predictions.takes_noise)}
    for name, chunks in predictions.sets.items():
        arrays |= {f"states {name}": chunks.states, f"actions {name}": chunks.actions}
    file.parent.mkdir(parents=True, exist_ok=True)
    np.savez(unfinished := file.with_suffix(".new.npz"), **arrays)
    unfinished.replace(file)


def _load(file: Path, sample: Sample) -> Predictions:
    arrays = np.load(file)
    names = [key.removeprefix("states ") for key in arrays if key.startswith("states ")]
    sets = {name: Chunks(arrays[f"states {name}"], arrays[f"actions {name}"]) for name in names}
    return Predictions(sample.robot.window, sets, frozenset(arrays["asked"].tolist()), bool(arrays["takes_noise"]))


_decoded = cache(lambda frame: frame.pixels())
_noises: dict[tuple, list] = {}


class _InMemory(Predictor):
    """It writes no file an input, and shares decoded frames and noise with the other checkpoints."""

    def __init__(self, source: PolicySource) -> None:
        super().__init__(source, Cache.at())
        self._made: dict[str, np.ndarray] = {}

    def has(self, key: str) -> bool:
        return key in self._made

    def read(self, key: str) -> np.ndarray:
        return self._made[key]

    def predict(self, requests: list[Request], dataset: Dataset | None = None) -> None:
        distinct = list({request.key: request for request in requests}.values())
        for start in range(0, len(distinct), _BATCH):
            batch = distinct[start : start + _BATCH]
            actions = infer_many(
                self.policy, [_observation(each) for each in batch], [self._noise(each) for each in batch]
            )
            for request, draws in zip(batch, actions, strict=True):
                self._made[request.key] = np.stack([draws, draws]) if request.way == "twice" else draws

    def _noise(self, request: Request) -> list:
        key = (request.state.episode.id, request.state.step, self.traits.noise_shape)
        if key not in _noises:
            _noises[key] = request.noise(self.traits.noise_shape)
        return _noises[key]


def _observation(request: Request) -> Observation:
    observations = []
    for inputs in (*request.earlier, request.inputs):
        cameras = {name: Frame(frame.digest, _decoded(frame).view) for name, frame in inputs.cameras.items()}
        observations.append(inputs.replace(cameras=cameras).observation())
    return with_history(observations)
