"""Whether the steps come at the right rate, each with a new picture that is in step with its state."""

from probes.analysis.findings import Cause
from probes.analysis.rules import Verdict
from probes.checks.rig.cameras import live_stream_of, motion_chart, stream_of
from probes.checks.rig.comparison import Comparison, failed, not_judged, passed
from probes.checks.rig.joints import faulty_numbers
from probes.record.rig import Chart
from probes.support.errors import NotApplicableError
from probes.support.text import number

RATE = Cause("rate", "Check `fps`, and that the recorder's loop keeps up: a policy plays its steps back at that rate.")
REPEATS = Cause("repeats", "Check the camera's own frame rate, its exposure time, and how the video was converted.")
OUT_OF_STEP = Cause("out of step", "Check the camera's buffer, and that the video was cut where the numbers were.")


def has_the_rate(comparison: Comparison) -> Verdict:
    rate, reference = comparison.episode.rate, comparison.reference
    if rate is None:
        return not_judged("Could not judge the rate: there are no timestamps that tell it.")
    if abs(rate / reference.rate - 1) <= reference.limits.same_rate:
        return passed()
    expected = "training has" if reference.is_trusted else "the dataset declares"
    what = f"The rate is {number(rate)} steps a second by the timestamps, and {expected} {number(reference.rate)}."
    return failed(comparison.at(RATE.found(what)))


def does_not_repeat(comparison: Comparison, camera: str) -> Verdict:
    """A camera that is always a little slower than the steps is told of, and is no defect."""
    stream, rate = live_stream_of(comparison, camera), comparison.reference.robot.rate
    held, usual = stream.course.held or 1, stream.reference.held
    what = f"{camera} repeats its frames: a new picture comes every {held} steps, at {number(rate / held)} Hz"
    if stream.repeats:
        if usual < held:
            what += ", and usually at every step" if usual == 1 else f", and usually every {usual}"
        return failed(comparison.at(REPEATS.found(f"{what}.", [camera]), chart=motion_chart(comparison, stream)))
    if held > 1 and not comparison.reference.is_trusted:
        return passed(findings=[REPEATS.found(f"{what}.", [camera])])
    return passed()


def is_in_step(comparison: Comparison, camera: str) -> Verdict:
    """Video that is out of step may stand still at one end, so a short freeze does not keep it from being judged."""
    stream, reference = stream_of(comparison, camera), comparison.reference
    _, start, stop = stream.unseen_travel
    if stream.is_blank or (stream.is_frozen and stop - start > comparison.episode.length / 4):
        raise NotApplicableError(f"{camera} gives no live picture")
    if stream.repeats:
        raise NotApplicableError(f"{camera} repeats its frames")
    if (
        reference.is_trusted
        and (reading := comparison.readings.get(camera))
        and (reading.flip or reading.camera != camera)
    ):
        raise NotApplicableError(f"{camera} is flipped, or shows another camera's view")
    if comparison.dead_state or faulty_numbers(comparison):
        raise NotApplicableError("the state does not show the robot's motion")
    limits, rate, synchrony = reference.limits, reference.robot.rate, stream.reference.synchrony
    unjudged = f"Could not judge whether {camera} is in step with the state"
    if not synchrony.is_known:
        return not_judged(f"{unjudged}: in most episodes its picture is not seen to move with the state.")
    delay = synchrony.delay(stream.course, comparison.poses) if comparison.state else None
    if delay is None or comparison.is_brief or delay.score < limits.moves_along:
        return not_judged(f"{unjudged}: too little of the robot's motion shows in its picture.")

    usual, alarm = synchrony.usual, synchrony.alarm
    if not reference.is_trusted and abs(usual) / rate > limits.usual_delay:
        usual, alarm = 0, limits.usual_delay
    if abs(delay.steps - usual) / rate <= alarm:
        return passed(f"{camera} is {_late(delay.steps, rate)}")
    if delay.lead_over(usual) < limits.delay_lead:
        return not_judged(f"{unjudged}: it may be {_late(delay.steps, rate)}, but the usual delay fits nearly as well.")

    what = f"{camera} is out of step with the state: its video is {_late(delay.steps, rate)}"
    if usual:
        what += f", and usually {_late(usual, rate)}"
    chart = Chart.of("steps by which the video is late", delay.lags, {"how well it fits the state": delay.scores})
    return failed(comparison.at(OUT_OF_STEP.found(f"{what}.", [camera]), chart=chart))


def _late(steps: int, rate: float) -> str:
    if not steps:
        return "in step"
    frames = "1 frame" if abs(steps) == 1 else f"{abs(steps)} frames"
    return f"{frames} ({1000 * abs(steps) / rate:.0f} ms) {'late' if steps > 0 else 'early'}"
