"""Whether a live camera shows what it showed in training: the same view, the same way up, in the same colours."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from probes.checks.rig.drift import drift
from probes.checks.rig.remarks import Cause, Remark, Standing, changed, listed, not_judged
from probes.checks.rig.trained import FIRM, Seen, TrainedCamera
from probes.checks.rig.views import Flip, View

_FLIPS = {
    Flip.MIRRORED: "flipped left to right",
    Flip.UPSIDE_DOWN: "flipped upside down",
    Flip.HALF_A_TURN: "turned by half a turn (flipped both ways)",
}
_LIKELY = 0.75 * FIRM  # as a score after a shift alone, which a turn or a zoom lowers
_CLEAR = 0.3  # an agreement of colours that no other white balance gives to a picture in BGR


class Reading(NamedTuple):
    """What a view may be: that of a camera in training, flipped or not."""

    source: str
    flip: Flip | None
    score: float
    as_it_is: float  # the score against its own camera

    @property
    def evidence(self) -> str:
        return f"{self.score:.2f}, against {self.as_it_is:.2f} as it is"


def readings_of(views: Mapping[str, View], cameras: Mapping[str, TrainedCamera]) -> dict[str, Reading]:
    """The best of each view. A camera whose view another has taken most likely has that one's."""
    every = {name: _readings(name, view, cameras) for name, view in views.items()}
    best = {name: readings[0] for name, readings in every.items()}
    for name, readings in every.items():
        takers = [other for other in views if other != name and every[other][0].source == name]
        best[name] = next((reading for reading in readings if reading.source in takers), readings[0])
    return best


def _readings(name: str, view: View, cameras: Mapping[str, TrainedCamera]) -> list[Reading]:
    """Those that clearly beat taking the view as it is, best first, and then that one."""
    camera = cameras[name]
    own = camera.outlines.score(view.outline)
    tried = [
        (Reading(name, flip, camera.outlines.score(flip.of(view.outline)), own), contest)
        for flip, contest in camera.flips.items()
    ]
    tried += [
        (Reading(other, None, rival.outlines.score(view.outline), own), camera.against(rival))
        for other, rival in cameras.items()
        if other != name
    ]
    winners = [reading for reading, contest in tried if reading.score >= max(_LIKELY, own + contest.bar)]
    return [*sorted(winners, key=lambda reading: -reading.score), Reading(name, None, own, own)]


def exchanges(readings: Mapping[str, Reading]) -> Iterator[Remark]:
    check = "Check which device has which name: the numbers of USB cameras change when they are plugged in again."
    for name, reading in readings.items():
        source, evidence = reading.source, reading.evidence
        if source not in readings or readings[source].source != name:
            what = f"{name} is exchanged: it shows the view that {source} had in training (a match of {evidence})."
            yield changed(name, Cause.EXCHANGED, what, check)
        elif name < source:
            what = (
                f"{name} and {source} are exchanged: each shows the view that the other had in training "
                f"({name} matches that by {evidence})."
            )
            yield Remark((name, source), Standing.CHANGED, Cause.EXCHANGED, what, check)


def judge(view: View, reading: Reading, cameras: Mapping[str, TrainedCamera]) -> tuple[list[Remark], Seen]:
    """Each fault is undone before the next is looked for, so that one cause is one finding."""
    name, camera, remarks = reading.source, cameras[reading.source], []
    if flip := reading.flip:
        what = f"{name} is {_FLIPS[flip]}: flipped back, it matches training by {reading.evidence}."
        remarks.append(changed(name, Cause.FLIPPED, what, "Check its mount, and its driver's flip and rotation."))
        view = view.flipped(flip)
    seen = camera.see(view)
    if seen.match.score < FIRM or not camera.limits:
        return [*remarks, _unmatched(name, seen, camera)], seen
    if (swapped := _in_bgr(view, seen, camera)) is not None:
        evidence = (
            f"its hues agree with training's by {swapped.light.agreement:.2f}, against {seen.light.agreement:.2f}"
            if camera.bgr.is_decisive
            else f"its colours are {swapped.doses['white_balance']:.0%} off, against {seen.doses['white_balance']:.0%}"
        )
        what = f"{name} is in BGR: with red and blue changed back, {evidence} as it is."
        remarks.append(changed(name, Cause.BGR, what, "OpenCV gives BGR: check that frames are converted to RGB."))
        seen = swapped
    found = {remark.cause for remark in remarks}
    return [*remarks, *drift(name, seen, camera), *_undecidable(name, cameras, found)], seen


def _in_bgr(view: View, seen: Seen, camera: TrainedCamera) -> Seen | None:
    """The view with red and blue changed back, if that puts its hues in their places or its white balance right."""
    if -seen.light.agreement > max(camera.bgr.bar, _CLEAR):
        return camera.see(view.in_bgr())
    limit = camera.limits["white_balance"]
    if seen.doses["white_balance"] <= limit or (camera.bgr.is_decisive and seen.light.agreement > 0):
        return None
    swapped = camera.see(view.in_bgr())
    return swapped if swapped.doses["white_balance"] <= limit / 2 else None


def _unmatched(name: str, seen: Seen, camera: TrainedCamera) -> Remark:
    if camera.repeats and camera.limits:
        what = (
            f"{name} shows a view that training did not see: its best match is {seen.match.score:.2f}, where "
            f"training episodes match each other by {camera.usual_score:.2f}."
        )
        check = "Check that it is the right camera, that it has not been moved far or covered, and the backdrop."
        return changed(name, Cause.OTHER_VIEW, what, check)
    what = (
        f"{name} may be exchanged, flipped, in BGR, moved, blurred or differently lit: the training episodes show "
        "too many different views to tell. Compare the pictures, or give as --dataset only this rig's episodes."
    )
    return not_judged(name, Cause.OTHER_VIEW, what)


def _undecidable(name: str, cameras: Mapping[str, TrainedCamera], found: set[Cause | None]) -> Iterator[Remark]:
    camera = cameras[name]
    faults = [
        _FLIPS[f] for f, contest in camera.flips.items() if not contest.is_decisive and Cause.FLIPPED not in found
    ]
    faults += ["in BGR"] * (not camera.bgr.is_decisive and Cause.BGR not in found)
    for other, rival in cameras.items():
        faults += [f"exchanged with {other}"] if other != name and not camera.against(rival).is_decisive else []
    if faults:
        yield not_judged(name, None, f"{name} could look much the same if it were {listed(faults, 'or')}.")
