"""Whether a camera gives a live picture of its own view, the right way up and in the right colours.

Each check gives the verdict for one camera in one episode. It does not apply where an earlier fault hides the answer.
"""

from probes.analysis.findings import Cause
from probes.analysis.rules import Verdict
from probes.checks.rig.comparison import Comparison, Picture, Reading, Stream, failed, not_judged, passed
from probes.checks.rig.episodes import Flip
from probes.support.errors import NotApplicableError
from probes.support.text import joined

SIZE = Cause("size", "Check its resolution. Another one often has another field of view too.", proven=True)
BLACK = Cause("black", "Check its cable, its lens cap and its exposure.", proven=True)
FROZEN = Cause("frozen", "Check its cable, and that the recorder reads new frames from it.", proven=True)
EXCHANGED = Cause(
    "exchanged",
    "Check which device has which name: the numbers of USB cameras change when they are plugged in again.",
    proven=True,
)
FLIPPED = Cause("flipped", "Check its mount, and its driver's flip and rotation.", proven=True)
BGR = Cause("BGR", "OpenCV gives BGR: check that frames are converted to RGB.", proven=True)
OTHER_VIEW = Cause(
    "other view", "Check that it is the right camera, that it has not been moved far or covered, and the backdrop."
)

_FLIPS = {
    Flip.MIRRORED: "flipped left to right",
    Flip.UPSIDE_DOWN: "flipped upside down",
    Flip.HALF_A_TURN: "turned by half a turn (flipped both ways)",
}
_BLACK = 25  # grey levels


def has_the_usual_size(comparison: Comparison, camera: str) -> Verdict:
    stream = _stream(comparison, camera)
    if stream.has_usual_size:
        return passed()
    width, height = stream.view.size
    usual_width, usual_height = comparison.reference.cameras[camera].views[0].size
    what = f"{camera} has another size: {width}x{height}, and {usual_width}x{usual_height} in training."
    if not stream.has_usual_aspect:
        what += " That is another aspect, so its picture was not compared."
    return failed(SIZE.found(what, [camera]))


def is_not_blank(comparison: Comparison, camera: str) -> Verdict:
    stream = _stream(comparison, camera)
    if stream.is_blanker_than_usual:
        shade = "black" if stream.view.frames.mean(axis=(1, 2, 3)).min() < _BLACK else "blank"
        what = f"{camera} is {shade}: {stream.view.blank_share:.0%} of its sampled frames show one flat colour."
        return failed(BLACK.found(what, [camera]))
    if stream.is_blank:
        return not_judged(f"{camera} shows one flat colour, as it does in some training episodes.")
    return passed()


def is_live(comparison: Comparison, camera: str) -> Verdict:
    stream = _stream(comparison, camera)
    if stream.is_blank:
        raise NotApplicableError(f"{camera} shows no picture")
    if stream.looks_away:
        raise NotApplicableError(f"{camera} shows another scene, in which the robot may not be")
    if stream.is_frozen:
        when = "all through the recording" if stream.is_still else "for part of the recording"
        evidence = f"its picture stays while the robot goes through {stream.unseen_travel:.0%} of its range"
        return failed(FROZEN.found(f"{camera} is frozen {when}: {evidence}.", [camera]))
    if stream.is_still:
        robot_moves = stream.unseen_travel > comparison.reference.limits.frozen.least
        why = "as happens in training" if robot_moves else "but the robot is not seen to move either"
        return not_judged(f"{camera} is not shown to be live: its picture never changes, {why}.")
    return passed()


def is_not_exchanged(comparison: Comparison, camera: str) -> Verdict:
    reading = _reading(comparison, camera)
    other = reading.camera
    if other == camera:
        picture = picture_of(comparison, camera)
        if not picture.is_known:
            return unknown_view(picture, camera)
        if picture.lookalikes:
            lookalikes = joined(picture.lookalikes, "or")
            return not_judged(f"{camera} could look much the same if it were exchanged with {lookalikes}.")
        return passed()

    if other in comparison.readings and comparison.readings[other].camera == camera:
        first, second = sorted([camera, other])  # so that both cameras have the same finding
        what = (
            f"{first} and {second} are exchanged: each shows the view that the other had in training "
            f"({first} matches that by {_scores(comparison.readings[first])})."
        )
        return failed(EXCHANGED.found(what, [first, second]))
    what = f"{camera} is exchanged: it shows the view that {other} had in training (a match of {_scores(reading)})."
    return failed(EXCHANGED.found(what, [camera]))


def is_not_flipped(comparison: Comparison, camera: str) -> Verdict:
    picture, reading = picture_of(comparison, camera), _reading(comparison, camera)
    if reading.flip:
        what = f"{camera} is {_FLIPS[reading.flip]}: flipped back, it matches training by {_scores(reading)}."
        return failed(FLIPPED.found(what, [camera]))
    if not picture.is_known:
        return unknown_view(picture, camera)
    unseen = [_FLIPS[flip] for flip, contest in picture.reference.flips.items() if not contest.is_decisive]
    if unseen:
        return not_judged(f"{camera} could look much the same if it were {joined(unseen, 'or')}.")
    return passed()


def shows_a_known_view(comparison: Comparison, camera: str) -> Verdict:
    picture = picture_of(comparison, camera)
    score = picture.difference.match.score
    if picture.is_known:
        return passed(f"Its best match is {score:.2f}")
    if not _would_be_known(picture):
        return unknown_view(picture, camera)
    what = (
        f"{camera} shows a view that training did not see: its best match is {score:.2f}, where "
        f"training episodes match each other by {picture.reference.usual_score:.2f}."
    )
    return failed(OTHER_VIEW.found(what, [camera]))


def is_in_rgb(comparison: Comparison, camera: str) -> Verdict:
    picture = picture_of(comparison, camera)
    if not picture.is_known:
        return unknown_view(picture, camera)
    hues_tell = picture.reference.bgr.is_decisive
    if picture.from_bgr is None:
        return passed() if hues_tell else not_judged(f"{camera} could look much the same if it were in BGR.")
    mended, recorded = picture.from_bgr, picture.as_recorded
    if hues_tell:
        after, before = mended.light.hue_agreement, recorded.light.hue_agreement
        evidence = f"its hues agree with training's by {after:.2f}, against {before:.2f}"
    else:
        after, before = mended.sizes["white_balance"], recorded.sizes["white_balance"]
        evidence = f"its colours are {after:.0%} off, against {before:.0%}"
    return failed(BGR.found(f"{camera} is in BGR: with red and blue changed back, {evidence} as it is.", [camera]))


def unknown_view(picture: Picture, camera: str) -> Verdict:
    """The verdict of a check that needs an episode of the same scene, where there is none."""
    if _would_be_known(picture):
        raise NotApplicableError(f"{camera} shows a view that training did not see")
    return not_judged(
        f"{camera} may be exchanged, flipped, in BGR, moved, blurred or differently lit: the training episodes show "
        "too many different views to tell. Compare the pictures, or give as --dataset only this rig's episodes."
    )


def _would_be_known(picture: Picture) -> bool:
    """Whether the reference's scenes are so few that an unchanged camera would show one of them."""
    return picture.reference.scenes_repeat and bool(picture.reference.alarms)


def _scores(reading: Reading) -> str:
    return f"{reading.score:.2f}, against {reading.plain_score:.2f} as it is"


def _stream(comparison: Comparison, camera: str) -> Stream:
    if camera not in comparison.streams:
        raise NotApplicableError(f"{camera} is not in the recording")
    return comparison.streams[camera]


def _reading(comparison: Comparison, camera: str) -> Reading:
    if not _stream(comparison, camera).is_comparable:
        raise NotApplicableError(f"{camera} gives no live picture of training's aspect")
    return comparison.readings[camera]


def picture_of(comparison: Comparison, camera: str) -> Picture:
    """What the camera shows. Raises NotApplicableError if that is not a live picture of its own view."""
    if _reading(comparison, camera).camera != camera:
        raise NotApplicableError(f"{camera} shows another camera's view")
    return comparison.pictures[camera]
