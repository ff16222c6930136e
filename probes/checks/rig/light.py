"""How today's light and colours differ from those of the training episodes that show the same."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probes.checks.rig.alignment import Match, undone
from probes.checks.rig.views import View

_COMPARED = 20  # of the best matches
_ALIKE = 0.7  # a match is compared if it has this share of the best one's score
_DARK, _BURNT = 20, 250  # grey levels beyond which a pixel tells nothing of the light


class Light(NamedTuple):
    gain: float  # the logarithm of how many times as bright today is
    warmth: float  # red is up and blue down by this share
    tint: float  # green is up by this share
    agreement: float  # the correlation of where the two pictures are reddish and bluish; BGR reverses it


def light_of(view: View, matches: Sequence[Match], training: Sequence[View]) -> Light:
    """Against the match whose light is nearest, since training may have seen several."""
    alike = [match for match in matches[:_COMPARED] if match.score >= _ALIKE * matches[0].score] or matches[:1]
    lights = [_against(view, match, training[match.episode]) for match in alike]
    nearest = min(lights, key=lambda light: abs(light.gain) + 2 * abs(light.warmth) + 2 * abs(light.tint))
    return nearest._replace(agreement=float(np.mean([light.agreement for light in lights])))


def _against(view: View, match: Match, other: View) -> Light:
    ours = np.array([undone(view.background[..., channel], match.move) for channel in range(3)])
    theirs = np.moveaxis(other.background, -1, 0)
    usable = np.isfinite(ours[0]) & (theirs.min(axis=0) > _DARK) & (np.fmax(ours, theirs).max(axis=0) < _BURNT)
    usable = usable if usable.mean() > 0.05 else np.isfinite(ours[0])
    if not usable.any():
        return Light(0, 0, 0, 0)
    ours, theirs = ours[:, usable] + 0.5, theirs[:, usable] + 0.5
    red, green, blue = np.median(ours / theirs, axis=1).tolist()
    a, b = (hue - hue.mean() for hue in (np.log(each[0] / each[2]).clip(-0.5, 0.5) for each in (ours, theirs)))
    agreement = float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-4 * len(a)))
    gain = float(np.log((red + green + blue) / 3))
    return Light(gain, (red - blue) / (red + blue), 2 * green / (red + blue) - 1, agreement)
