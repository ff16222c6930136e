"""Whether a camera gives a live picture of its own view, the right way up and in the right colours.

Each check gives the verdict for one camera in one episode. It does not apply where an earlier fault hides the answer.
"""

import numpy as np

from probes.analysis.findings import Cause
from probes.analysis.rules import Verdict
from probes.checks.rig.comparison import Comparison, Picture, Reading, failed, not_judged, passed
from probes.checks.rig.episodes import Flip, frame_steps
from probes.checks.rig.streams import Stream
from probes.record.rig import Chart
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
GREY = Cause("grey", "Check its pixel format, and that it has not gone over to a night mode.", proven=True)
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
    stream = stream_of(comparison, camera)
    if stream.has_usual_size:
        return passed()
    width, height = stream.view.size
    usual_width, usual_height = comparison.reference.cameras[camera].views[0].size
    what = f"{camera} has another size: {width}x{height}, and {usual_width}x{usual_height} in training."
    if not stream.has_usual_aspect:
        what += " That is another aspect, so its picture was not compared."
    return failed(SIZE.found(what, [camera]))


def is_not_blank(comparison: Comparison, camera: str) -> Verdict:
    stream = stream_of(comparison, camera)
    course = stream.course
    if stream.is_blanker_than_usual:
        steps = np.flatnonzero(course.is_flat)
        start, stop = int(steps[0]), int(steps[-1]) + 1
        shade = "black" if np.median(course.brightness[steps]) < _BLACK else "blank"
        share = f"{course.is_flat.mean():.0%} of its frames show one flat colour"
        finding = BLACK.found(f"{camera} is {shade}: {share}, {comparison.when(start, stop)}.", [camera])
        chart = Chart.over_time(comparison.reference.robot.rate, {"brightness": course.brightness})
        return failed(comparison.at(finding, start, stop, chart))
    if stream.is_blank:
        return not_judged(f"{camera} shows one flat colour, as it does in some training episodes.")
    return passed()


def is_live(comparison: Comparison, camera: str) -> Verdict:
    stream = stream_of(comparison, camera)
    if stream.is_blank:
        raise NotApplicableError(f"{camera} shows no picture")
    if stream.looks_away:
        raise NotApplicableError(f"{camera} shows another scene, in which the robot may not be")
    travel, start, stop = stream.unseen_travel
    if stream.is_frozen:
        evidence = f"its picture stays while the robot goes through {travel:.0%} of its range"
        finding = FROZEN.found(f"{camera} is frozen {comparison.when(start, stop)}: {evidence}.", [camera])
        return failed(comparison.at(finding, start, stop, motion_chart(comparison, stream)))
    if stream.is_still:
        robot_moves = travel > comparison.reference.limits.frozen.least
        why = "as happens in training" if robot_moves else "but the robot is not seen to move either"
        return not_judged(f"{camera} is not shown to be live: its picture never changes, {why}.")
    if stream.reference.frozen_alarm > comparison.reference.limits.coarsest_frozen and not stream.repeats:
        return not_judged(f"Could not judge whether {camera} freezes for a while: its picture often stays that long.")
    return passed()


def is_in_colour(comparison: Comparison, camera: str) -> Verdict:
    stream = live_stream_of(comparison, camera)
    is_grey = _grey_frames(comparison, stream)
    if not is_grey.any():
        return passed()
    steps = np.array(frame_steps(comparison.episode.length))[is_grey]
    start, stop = int(steps[0]), int(steps[-1]) + 1
    colour, usual = stream.view.colour[is_grey].mean(), stream.reference.colour
    evidence = f"its colours vary by {colour:.1f} levels, and usually by {usual:.1f}"
    finding = GREY.found(f"{camera} is grey {comparison.when(start, stop)}: {evidence}.", [camera])
    return failed(comparison.at(finding, start, stop))


def _grey_frames(comparison: Comparison, stream: Stream) -> np.ndarray:
    """Which of a view's frames have lost their colour. One alone may show a grey thing from close by."""
    limits, usual = comparison.reference.limits, stream.reference.colour
    is_grey = stream.view.colour < limits.colourless
    is_grey &= ~stream.course.is_flat[frame_steps(comparison.episode.length)]
    return is_grey & (usual > limits.colourful) & (is_grey.sum() > 1 or is_grey.all())


def motion_chart(comparison: Comparison, stream: Stream) -> Chart:
    """How fast the picture and the state change, each as a share of its own fastest."""
    speed = np.linalg.norm(np.diff(comparison.poses, axis=0), axis=1)
    lines = {}
    for label, motion in (("the picture's motion", stream.course.change), ("the state's motion", speed)):
        top = np.quantile(motion, 0.98) if len(motion) else 0
        lines[label] = np.minimum(motion / (top or 1), 1)
    return Chart.over_time(comparison.reference.robot.rate, lines)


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
    if picture.is_rare:
        return not_judged(f"Could not judge {camera}: only a few odd training episodes show its view.")
    if not _would_be_known(picture):
        return unknown_view(picture, camera)
    what = (
        f"{camera} shows a view that training did not see: its best match is {score:.2f}, where "
        f"training episodes match each other by {picture.reference.usual_score:.2f}."
    )
    return failed(OTHER_VIEW.found(what, [camera]))


def is_in_rgb(comparison: Comparison, camera: str) -> Verdict:
    picture = picture_of(comparison, camera)
    needs_colour(comparison, camera)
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


def stream_of(comparison: Comparison, camera: str) -> Stream:
    if camera not in comparison.streams:
        raise NotApplicableError(f"{camera} is not in the recording")
    return comparison.streams[camera]


def live_stream_of(comparison: Comparison, camera: str) -> Stream:
    """The camera's stream. Raises NotApplicableError if it is blank or frozen."""
    stream = stream_of(comparison, camera)
    if not stream.is_live:
        raise NotApplicableError(f"{camera} gives no live picture")
    return stream


def needs_colour(comparison: Comparison, camera: str) -> None:
    if _grey_frames(comparison, stream_of(comparison, camera)).any():
        raise NotApplicableError(f"{camera} is grey")


def _reading(comparison: Comparison, camera: str) -> Reading:
    if not stream_of(comparison, camera).is_comparable:
        raise NotApplicableError(f"{camera} gives no live picture, from one place and of training's aspect")
    return comparison.readings[camera]


def picture_of(comparison: Comparison, camera: str) -> Picture:
    """What the camera shows. Raises NotApplicableError if that is not a live picture of its own view."""
    if _reading(comparison, camera).camera != camera:
        raise NotApplicableError(f"{camera} shows another camera's view")
    return comparison.pictures[camera]
