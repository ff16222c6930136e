"""Whether a live camera shows what it showed in training: the same view, the same way up, in the same colours."""

from collections.abc import Iterator, Mapping

from probes.rig.drift import drift
from probes.rig.remarks import Cause, Remark, Standing, changed, listed, not_judged
from probes.rig.trained import FIRM, Seen, TrainedCamera
from probes.rig.views import Flip, View

_FLIPS = {
    Flip.MIRRORED: "flipped left to right",
    Flip.UPSIDE_DOWN: "flipped upside down",
    Flip.HALF_A_TURN: "turned by half a turn (flipped both ways)",
}
_CLEAR = 0.3  # an agreement of colours that no other white balance gives to a picture in BGR


def shown_by(name: str, view: View, cameras: Mapping[str, TrainedCamera]) -> tuple[str, Flip | None, str]:
    """The camera whose training view this is, how it is flipped, and the evidence."""
    camera = cameras[name]
    own = camera.outlines.score(view.outline)
    readings: list[tuple[float, float, str, Flip | None]] = [
        (camera.outlines.score(flip.of(view.outline)), contest.bar, name, flip)
        for flip, contest in camera.flips.items()
    ]
    for other, rival in cameras.items():
        readings += [(rival.outlines.score(view.outline), camera.against(rival).bar, other, None)] * (other != name)
    winners = [reading for reading in readings if reading[0] >= max(FIRM, own + reading[1])]
    score, _, source, flip = max(winners, key=lambda reading: reading[0], default=(own, 0, name, None))
    return source, flip, f"{score:.2f}, against {own:.2f} as it is"


def exchanges(sources: Mapping[str, tuple[str, Flip | None, str]]) -> Iterator[Remark]:
    check = "Check which device has which name: the numbers of USB cameras change when they are plugged in again."
    for name, (source, _, evidence) in sources.items():
        is_mutual = source in sources and sources[source][0] == name
        if not is_mutual:
            what = f"{name} is exchanged: it shows the view that {source} had in training (a match of {evidence})."
            yield changed(name, Cause.EXCHANGED, what, check)
        elif name < source:
            what = (
                f"{name} and {source} are exchanged: each shows the view that the other had in training "
                f"({name} matches that by {evidence})."
            )
            yield Remark((name, source), Standing.CHANGED, Cause.EXCHANGED, what, check)


def judge(
    name: str, view: View, flip: Flip | None, evidence: str, cameras: Mapping[str, TrainedCamera]
) -> tuple[list[Remark], Seen]:
    """Each fault is undone before the next is looked for, so that one cause is one finding."""
    camera, remarks = cameras[name], []
    if flip:
        what = f"{name} is {_FLIPS[flip]}: flipped back, it matches training by {evidence}."
        remarks.append(changed(name, Cause.FLIPPED, what, "Check its mount, and its driver's flip and rotation."))
        view = view.flipped(flip)
    seen = camera.see(view)
    if seen.match.score < FIRM or not camera.limits:
        return [*remarks, _unmatched(name, seen, camera)], seen
    if (swapped := _in_bgr(view, seen, camera)) is not None:
        what = (
            f"{name} is in BGR: red and blue have changed places. Changed back, its colours agree with training "
            f"by {swapped.light.agreement:.2f}, against {seen.light.agreement:.2f} as they are."
        )
        remarks.append(changed(name, Cause.BGR, what, "OpenCV gives BGR: check that frames are converted to RGB."))
        seen = swapped
    found = {remark.cause for remark in remarks}
    return [*remarks, *drift(name, seen, camera), *_undecidable(name, cameras, found)], seen


def _in_bgr(view: View, seen: Seen, camera: TrainedCamera) -> Seen | None:
    """The view with red and blue changed back, if that puts its hues in their places or its white balance right."""
    is_reversed = -seen.light.agreement > max(camera.bgr.bar, _CLEAR)
    limit = camera.limits["white_balance"]
    if not is_reversed and (seen.doses["white_balance"] <= limit or seen.light.agreement > _CLEAR):
        return None
    swapped = camera.see(view.in_bgr())
    is_better = swapped.doses["white_balance"] <= limit / 2 and swapped.light.agreement >= seen.light.agreement
    return swapped if is_reversed or is_better else None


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
