"""The episodes with the largest error: what was recorded, what the policy answered, and what it saw where they part."""

import math
from collections.abc import Sequence

import numpy as np

from probes.analysis.distances import standing_still
from probes.analysis.study import Study
from probes.data.states import State
from probes.record import EpisodeTrace, Finding, PredictedChunk, Traces
from probes.record.examples import known_steps, rounded, thumbnails

_EPISODES = 3
_CHUNKS, _WITH_FRAMES = 12, 2  # an episode
_DRAWS = 2
_POINTS = 400  # of a recorded trace


def traces_of(study: Study, findings: Sequence[Finding] = ()) -> Traces | None:
    """Where findings are about some dimensions, the error in those says which episodes and chunks are the worst."""
    if "error" not in study.columns:
        return None
    states, robot, name = study.sample.states, study.sample.robot, study.predictor.source.name
    about = {each for finding in findings if finding.policy == name for each in finding.about}
    telling = [i for i, dimension in enumerate(robot.dimensions) if dimension.name in about] or robot.moving
    measured = np.flatnonzero(~np.isnan(study.columns["error"]))
    ids, episode = np.unique([states[index].episode.id for index in measured], return_inverse=True)
    errors = np.sqrt(sum(np.square(study.columns[f"error.{robot.dimensions[i].name}"][measured]) for i in telling))
    worst = np.argsort(-np.bincount(episode, errors) / np.bincount(episode), kind="stable")[:_EPISODES]
    return Traces(
        policy=name,
        standing_still=rounded(_error_of_standing_still(study, [states[index] for index in measured])),
        episodes=[_episode(study, ids[at], telling) for at in worst],
    )


def _error_of_standing_still(study: Study, states: list[State]) -> np.ndarray:
    robot, horizon = study.sample.robot, study.predictions.horizon
    pairs = zip(states, standing_still(states, robot), strict=True)
    errors = (np.nanmean(np.square(robot.difference(s.recorded[:horizon], still)), axis=0) for s, still in pairs)
    return sum(map(np.sqrt, errors)) / len(states) / robot.scales


def _episode(study: Study, episode: str, telling: list[int]) -> EpisodeTrace:
    sample = study.sample
    own = [index for index, state in enumerate(sample.states) if state.episode.id == episode]
    facts = sample.states[own[0]].episode
    stride = math.ceil(facts.steps / _POINTS)
    recorded = sample.actions_of(facts)[::stride]
    return EpisodeTrace(
        episode=episode,
        steps=facts.steps,
        error=float(np.nanmean(study.columns["error"][own])),
        stride=stride,
        recorded=[None if np.isnan(action).any() else rounded(action) for action in recorded],
        chunks=_chunks(study, own, telling),
    )


def _chunks(study: Study, own: list[int], telling: list[int]) -> list[PredictedChunk]:
    """The worst first, and then the worst of those that do not overlap it. Each has every step that is run."""
    horizon, answers = max(study.predictions.horizon, study.run_steps), []
    actions = study.sample.actions_of(study.sample.states[own[0]].episode)
    for chunks in filter(None, map(study.predictions.sets.get, ("unchanged", "moments"))):
        at = np.intersect1d(own, chunks.states)
        for index, draws in zip(at, chunks.at(at) if len(at) else (), strict=True):
            state = study.sample.states[index]
            recorded = actions[state.step : state.step + horizon]
            steps = known_steps(recorded)
            misses = ((draws[:, :steps] - recorded[:steps]) / study.sample.robot.scales)[..., telling]
            answers.append((float(np.sqrt(np.square(misses).mean(axis=(1, 2))).mean()), state, draws[:_DRAWS, :steps]))
    kept: list[PredictedChunk] = []
    for error, state, draws in sorted(answers, key=lambda answer: -answer[0]):
        if len(kept) < _CHUNKS and all(abs(state.step - other.step) >= horizon for other in kept):
            frames = thumbnails(state.inputs) if len(kept) < _WITH_FRAMES else {}
            prompt, shown = state.inputs.prompt, rounded(draws)
            kept.append(PredictedChunk(step=state.step, error=error, prompt=prompt, actions=shown, frames=frames))
    return kept
