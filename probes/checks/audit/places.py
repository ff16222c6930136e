"""Where a camera stands in each episode, against where it stood in the first."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probes.checks.rig.alignment import Move, Outlines, undone
from probes.checks.rig.comparison import Comparison
from probes.checks.rig.limits import Limits

_RECENT = 8  # episodes with which the next is aligned
_LOST = 3  # episodes in a row that show another scene, which is then the one to follow
MEASURES = {"shift": [0, 1], "rotation": [2], "zoom": [3]}  # the columns of `Places.moves`


class Places(NamedTuple):
    episodes: list[Comparison]  # those that show the scene of the ones before them
    moves: np.ndarray  # for each: the shift right and down, the degrees, and the logarithm of the zoom
    scores: np.ndarray  # for each, how well it matches them
    elsewhere: list[Comparison]  # those whose live picture shows another


def places_of(comparisons: Sequence[Comparison], camera: str, limits: Limits) -> Places:
    """Each episode is aligned with the mean outline of the last few, once their own moves are undone.

    So a scene that changes slowly is followed. Nothing tells where the camera stands in a new scene.
    """
    recent: deque[np.ndarray] = deque(maxlen=_RECENT)
    known, moves, scores, elsewhere, lost = [], [], [], [], 0
    move, score = Move(), 1.0
    for comparison in comparisons:
        if camera not in comparison.streams or not comparison.streams[camera].is_comparable:
            continue
        outline = comparison.episode.views[camera].outline
        if recent:
            scene = Outlines([np.mean(recent, axis=0)])
            match = scene.match_from(outline, move)
            if match.score < limits.clearly_same_scene:
                match = max(match, scene.matches(outline, wide=True)[0], key=lambda each: each.score)
            score = match.score
            if score >= limits.same_scene:
                move = match.move
            else:
                elsewhere.append(comparison)
                lost += 1
                if lost < _LOST and len(recent) >= _LOST:
                    continue
                recent.clear()
        lost = 0
        recent.append(np.nan_to_num(undone(outline, move)))
        known.append(comparison)
        scores.append(score)
        moves.append([move.right, move.down, np.degrees(move.turn), move.growth])
    return Places(known, np.reshape(moves, (-1, 4)), np.array(scores), elsewhere)
