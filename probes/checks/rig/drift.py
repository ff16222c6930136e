"""The changes of a camera that have a size: its place, its light and its focus."""

from collections.abc import Iterator, Sequence

import numpy as np

from probes.checks.rig.remarks import Cause, Measure, Remark, Standing, changed, listed
from probes.checks.rig.trained import Seen, TrainedCamera

_WORDS = {  # how a change is named, and what to check
    Cause.MOVED: ("has moved", "Check its mount, its zoom or crop, and where the robot and the table stand."),
    Cause.LIT: ("is lit differently", "Check the lamps, the daylight, and its exposure and white balance."),
    Cause.BLURRED: ("is blurred", "Check its focus, and clean its lens."),
}
_STEADY = {Cause.MOVED: "is in its place", Cause.LIT: "is lit as in training", Cause.BLURRED: "is in focus"}
# Where a larger change than this would raise no alarm, the lack of one says little.
_COARSEST = {"shift": 0.1, "rotation": 10, "zoom": 0.15, "brightness": 0.4, "white_balance": 0.2, "blur": 0.02}


def drift(name: str, seen: Seen, camera: TrainedCamera) -> Iterator[Remark]:
    measures = {Cause.MOVED: _place(seen, camera), Cause.LIT: _light(seen, camera), Cause.BLURRED: _focus(seen, camera)}
    for cause, each in measures.items():
        if real := [measure for measure in each if measure.is_real]:
            (verb, check), words = _WORDS[cause], listed([measure.words for measure in real])
            limits = listed([measure.amount(measure.limit) for measure in real])
            what = f"{name} {verb}: its picture is {words}. Training's own variation explains up to {limits}."
            yield changed(name, cause, what, check, each)
        elif any(measure.limit > _COARSEST[measure.name] for measure in each):
            what = f"The training episodes differ too much to tell whether {name} {_WORDS[cause][0]}: {_sizes(each)}."
            yield Remark((name,), Standing.NOT_JUDGED, cause, what, "", tuple(each))
        else:
            yield Remark((name,), Standing.FITS, cause, f"{name} {_STEADY[cause]}: {_sizes(each)}.", "", tuple(each))


def _sizes(measures: Sequence[Measure]) -> str:
    return ", ".join(
        f"{each.name.replace('_', ' ')} {each.amount(each.dose)} (alarm above {each.amount(each.limit)})"
        for each in measures
    )


def _measure(name: str, seen: Seen, camera: TrainedCamera, words: str, unit: str = "%", aside: str = "") -> Measure:
    return Measure(name, seen.doses[name], camera.limits[name], unit, words, aside)


def _place(seen: Seen, camera: TrainedCamera) -> list[Measure]:
    move, doses = seen.match.move, seen.doses
    ways = [(move.right, "to the right", "to the left"), (move.down, "down", "up")]
    ways = sorted((way for way in ways if abs(way[0]) >= min(0.005, doses["shift"])), key=lambda way: -abs(way[0]))
    shifts = [f"{abs(size):.1%} of its width {ahead if size > 0 else back}" for size, ahead, back in ways]
    turn = f"rotated {doses['rotation']:.1f}° {'clockwise' if move.turn > 0 else 'anticlockwise'}"
    return [
        _measure("shift", seen, camera, f"shifted {listed(shifts)}"),
        _measure("rotation", seen, camera, turn, "°"),
        _measure("zoom", seen, camera, f"zoomed {'in' if move.growth > 0 else 'out'} by {doses['zoom']:.1%}"),
    ]


def _light(seen: Seen, camera: TrainedCamera) -> list[Measure]:
    light = seen.light
    level = f"{abs(np.expm1(light.gain)):.0%} {'brighter' if light.gain > 0 else 'dimmer'}"
    brighter = "the sheet tries only dimmer light, so brighter is taken as dimmer by the same factor"
    hue, aside = "redder" if light.warmth > 0 else "bluer", ""
    if abs(light.tint) > abs(light.warmth):
        hue, aside = "greener" if light.tint > 0 else "less green", "the sheet tries only red against blue"
    balance = f"{seen.doses['white_balance']:.0%} {hue} in its white balance"
    return [
        _measure("brightness", seen, camera, level, aside=brighter if light.gain > 0 else ""),
        _measure("white_balance", seen, camera, balance, aside=aside),
    ]


def _focus(seen: Seen, camera: TrainedCamera) -> list[Measure]:
    """A picture that is zoomed in is softer by as much."""
    match, zoom = camera.views[seen.match.episode], np.exp(max(0, seen.match.move.growth))
    dose, limit = match.blur_to(seen.sharpness * zoom), match.blur_to(np.exp(-camera.limits["softness"]))
    return [Measure("blur", dose, limit, "%", f"as soft as under a blur of {dose:.1%} of its width")]
