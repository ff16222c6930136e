"""The episodes with the largest error: what was recorded, what the policy answered, and what it saw where they part."""

import math

import numpy as np

from probes.analysis.measures import distance, standing_still
from probes.analysis.study import Study
from probes.data.states import State
from probes.record.examples import rounded, thumbnails
from probes.record.schema import EpisodeTrace, PredictedChunk, Traces

_EPISODES = 3
_CHUNKS, _WITH_FRAMES = 12, 2  # an episode
_DRAWS = 2
_POINTS = 400  # of a recorded trace


def traces_of(study: Study) -> Traces | None:
    if "error" not in study.columns:
        return None
    states, errors = study.sample.states, study.columns["error"]
    measured = np.flatnonzero(~np.isnan(errors))
    ids, episode = np.unique([states[index].episode.id for index in measured], return_inverse=True)
    means = np.bincount(episode, errors[measured]) / np.bincount(episode)
    return Traces(
        policy=study.predictor.source.name,
        standing_still=rounded(_error_of_standing_still(study, [states[index] for index in measured])),
        episodes=[_episode(study, ids[at], means[at]) for at in np.argsort(-means, kind="stable")[:_EPISODES]],
    )


def _error_of_standing_still(study: Study, states: list[State]) -> np.ndarray:
    robot, horizon = study.sample.robot, study.predictions.horizon
    pairs = zip(states, standing_still(states, robot), strict=True)
    errors = (np.square(s.recorded[: min(horizon, s.episode.steps - s.step)] - still).mean(axis=0) for s, still in pairs)
    return sum(map(np.sqrt, errors)) / len(states) / robot.scales


def _episode(study: Study, episode: str, error: float) -> EpisodeTrace:
    sample = study.sample
    own = [index for index, state in enumerate(sample.states) if state.episode.id == episode]
    facts = sample.states[own[0]].episode
    stride = math.ceil(facts.steps / _POINTS)
    recorded = sample.actions_of(facts)[::stride]
    return EpisodeTrace(
        episode=episode,
        steps=facts.steps,
        error=error,
        stride=stride,
        recorded=[None if np.isnan(action).any() else rounded(action) for action in recorded],
        chunks=_chunks(study, own),
    )


def _chunks(study: Study, own: list[int]) -> list[PredictedChunk]:
    """The worst first, and then the worst of those that do not overlap it."""
    horizon, answers = study.predictions.horizon, []
    for chunks in filter(None, map(study.predictions.sets.get, ("unchanged", "moments"))):
        at = np.intersect1d(own, chunks.states)
        for index, draws in zip(at, chunks.at(at) if len(at) else (), strict=True):
            state = study.sample.states[index]
            error = distance(draws[:, :horizon], state.recorded[:horizon], study.sample.robot).mean()
            answers.append((float(error), state, draws[:_DRAWS, : min(horizon, state.episode.steps - state.step)]))
    kept: list[PredictedChunk] = []
    for error, state, draws in sorted(answers, key=lambda answer: -answer[0]):
        if len(kept) < _CHUNKS and all(abs(state.step - other.step) >= horizon for other in kept):
            frames = thumbnails(state.inputs) if len(kept) < _WITH_FRAMES else {}
            prompt, actions = state.inputs.prompt, rounded(draws)
            kept.append(PredictedChunk(step=state.step, error=error, prompt=prompt, actions=actions, frames=frames))
    return kept
