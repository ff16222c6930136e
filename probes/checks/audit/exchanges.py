"""The episodes in which two cameras have each other's names.

Up to half of them may, so no camera's usual view can be known first. But the difference between the two views
changes its sign when they are exchanged, and so sorts the episodes into two groups. The larger is taken to be right.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from PIL import Image

from probes.checks.rig.episodes import EpisodeSummary, View
from probes.checks.rig.limits import Limits
from probes.registration.schema import Case

_EDGES, _SHADES = (32, 24), (8, 6)  # the sizes at which the outlines, and the colours, of two cameras are compared
_ROUNDS = 10


class Exchange(NamedTuple):
    cameras: tuple[str, str]
    usual: float  # the median correlation of an episode's difference with that of the others
    episodes: dict[str, float]  # those in which they are exchanged, each with its own correlation
    unclear: list[str]  # those that cannot be told either way


def find_exchanges(episodes: Sequence[EpisodeSummary], case: Case, limits: Limits) -> list[Exchange]:
    """One for each pair of cameras. Of two groups of one size, that of the first episode is taken to be right."""
    cameras = list(episodes[0].views) if episodes else []
    looks = {camera: np.array([_look(episode.views[camera]) for episode in episodes]) for camera in cameras}
    exchanges = []
    for first, second in combinations(cameras, 2):
        places = []
        for place, episode in enumerate(episodes):
            courses = [episode.views[camera].course for camera in (first, second)]
            if all(course and course.is_flat.mean() <= limits.mostly_blank for course in courses):
                places.append(place)
        ids = [episodes[place].id for place in places]
        if len(ids) < limits.least_episodes:
            exchanges.append(Exchange((first, second), 0, {}, ids))
            continue
        scores = _agreement(looks[first][places] - looks[second][places])
        usual = float(np.median(np.abs(scores)))
        # Views that are alike differ mostly by where the objects lie, so their difference must be steadier.
        likeness = float(np.median((looks[first][places] * looks[second][places]).sum(axis=1)))
        needed = max(likeness, case.thresholds["correlation"])
        least = case.thresholds["share"] * usual if usual >= needed else np.inf
        exchanged = {episode: score for episode, score in zip(ids, scores.tolist(), strict=True) if score < -least}
        unclear = [episode for episode, score in zip(ids, scores, strict=True) if abs(score) <= least]
        exchanges.append(Exchange((first, second), usual, exchanged, unclear))
    return _each_camera_once(exchanges)


def _look(view: View) -> np.ndarray:
    """A unit vector of a view's edges and of its colours, which count the same."""
    edges = np.asarray(Image.fromarray(view.outline).resize(_EDGES, Image.Resampling.BOX))
    mean = Image.fromarray(view.frames.mean(axis=0).astype(np.uint8))
    shades = np.asarray(mean.resize(_SHADES, Image.Resampling.BOX), np.float32)
    shades = shades - shades.mean(axis=(0, 1))
    return np.concatenate([part.ravel() / (np.linalg.norm(part) + 1e-6) for part in (edges, shades)]) / np.sqrt(2)


def _agreement(differences: np.ndarray) -> np.ndarray:
    """For each difference, its correlation with the sum of the others, once those are all turned the same way."""
    units = differences / (np.linalg.norm(differences, axis=1, keepdims=True) + 1e-6)
    products = units @ units[:: 1 + len(units) // 100].T
    signs = np.sign(products[:, np.abs(products).sum(axis=0).argmax()])
    for _ in range(_ROUNDS):
        signs = np.sign(units @ (signs @ units))
    others = signs @ units - signs[:, None] * units
    scores = (units * others).sum(axis=1) / (np.linalg.norm(others, axis=1) + 1e-6)
    majority = np.sign(np.sign(scores).sum()) or np.sign(scores[0])
    return scores * majority


def _each_camera_once(exchanges: list[Exchange]) -> list[Exchange]:
    """A camera that looks like one of an exchanged pair seems exchanged too. The clearest pair explains the episode."""
    claims = []
    for place, exchange in enumerate(exchanges):
        claims += [(score, episode, place) for episode, score in exchange.episodes.items()]
    taken: set[tuple[str, str]] = set()
    for _, episode, place in sorted(claims):
        views = {(episode, camera) for camera in exchanges[place].cameras}
        if views & taken:
            del exchanges[place].episodes[episode]
        else:
            taken |= views
    for exchange in exchanges:
        first, second = exchange.cameras
        exchange.unclear[:] = [each for each in exchange.unclear if not {(each, first), (each, second)} & taken]
    return exchanges
