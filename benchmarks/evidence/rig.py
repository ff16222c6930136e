"""How often `probes rig` is right: untouched episodes, and the same with one change put in.

Each episode in turn is today's, and is compared with training episodes that do not include it. Episodes are numbered
in the dataset's order. The check was tuned on the even ones, and `--episodes` chooses which are reported.
"""

import argparse
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import islice

import numpy as np
from PIL import Image

from probes.checks.diagnosis.causes import UNITS
from probes.checks.rig import cameras, drift, state
from probes.checks.rig.cameras import BGR, BLACK, EXCHANGED, FLIPPED, FROZEN, SIZE
from probes.checks.rig.comparison import compare
from probes.checks.rig.drift import BLURRED, LIT, MOVED
from probes.checks.rig.episodes import frame_steps, summarise
from probes.checks.rig.limits import Limits
from probes.checks.rig.recording import reference_of
from probes.checks.rig.sheet import StoredSheet
from probes.checks.rig.state import OUTSIDE
from probes.conditions import images
from probes.data.episodes import decode_image
from probes.data.recordings import SURVEYED, selection_of
from probes.session import Session, StudyOptions
from probes.support.errors import NotApplicableError

FOLDS = 10
NO_SHEET = StoredSheet()
CAMERA_CHECKS = {
    "rig_size.same": cameras.has_the_usual_size,
    "rig_blank.picture": cameras.is_not_blank,
    "rig_frozen.live": cameras.is_live,
    "rig_exchanged.own": cameras.is_not_exchanged,
    "rig_flipped.upright": cameras.is_not_flipped,
    "rig_view.known": cameras.shows_a_known_view,
    "rig_bgr.rgb": cameras.is_in_rgb,
}


def verdicts(comparison, sheet=NO_SHEET):
    """What the command's tests decide of one episode, by case and input, without pytest and without the skipped."""
    checks = []
    for camera in comparison.reference.cameras:
        for case, check in CAMERA_CHECKS.items():
            checks.append((case, camera, check, [camera]))
        for name in drift.CAUSES:
            checks.append((f"rig_picture.{name}", camera, drift.has_not_drifted, [camera, name, sheet]))
    if comparison.reference.state:
        checks.append(("rig_finite.state", "state", state.is_finite, []))
        checks.append(("rig_units.same", "state", state.has_the_usual_units, []))
        for number, name in enumerate(comparison.reference.state.names):
            checks.append(("rig_range.inside", name, state.stays_in_range, [number, sheet]))
    found = {}
    for case, about, check, arguments in checks:
        with suppress(NotApplicableError):
            found[case, about] = check(comparison, *arguments)
    return found


def slid(image, share):
    """To the left by whole pixels, with none of the product's code. What comes in is the far edge."""
    return np.roll(image, -round(share * image.shape[1]), axis=1)


def resized(image):
    return np.asarray(Image.fromarray(image).resize((image.shape[0], image.shape[0])))


def dosed(change, dose, cause):
    def apply(image, way):
        return change(image, dose) if change in (images.brightness, images.blur, slid) else change(image, dose, way)

    return f"{change.__name__} {dose:g}", (apply, cause, "shift" if change is slid else change.__name__, dose)


# For each: the change of one frame, the cause that must be named, and the measure with its true dose.
PICTURES = dict(
    [
        ("mirrored", (lambda image, _: image[:, ::-1], FLIPPED, None, None)),
        ("upside down", (lambda image, _: image[::-1], FLIPPED, None, None)),
        ("half a turn", (lambda image, _: image[::-1, ::-1], FLIPPED, None, None)),
        ("BGR", (lambda image, _: image[..., ::-1], BGR, None, None)),
        ("black", (lambda image, _: image // 64, BLACK, None, None)),
        ("square", (lambda image, _: resized(image), SIZE, None, None)),
        *(dosed(images.shift, dose, MOVED) for dose in (0.02, 0.05, 0.1)),
        dosed(slid, 0.05, MOVED),
        *(dosed(images.rotation, dose, MOVED) for dose in (3, 10)),
        *(dosed(images.zoom, dose, MOVED) for dose in (0.05, 0.2)),
        *(dosed(images.brightness, dose, LIT) for dose in (0.15, 0.4)),
        dosed(images.white_balance, 0.1, LIT),
        dosed(images.blur, 0.01, BLURRED),
    ]
)


def read(recordings):
    """The episodes that the command would sample, in the order of their ids."""
    wiring = recordings.wiring
    episodes = list(islice(recordings.dataset.episodes(0, lambda _: True, selection_of(wiring)), SURVEYED))
    return sorted(episodes, key=lambda episode: episode.id.zfill(9))


def recorded(episode, wiring, length=None):
    states = wiring.track(episode.numbers)[0][:length]
    frames = episode.frames(frame_steps(len(states)))
    return states, {name: list(map(decode_image, frames[column])) for name, column in wiring.images.items()}


def trials(states, frames, camera, reference, robot, way):
    """For each change: its name, the states and frames with it, and what must be said."""
    for name, (change, *truth) in PICTURES.items():
        changed = [np.rint(change(frame, way)).clip(0, 255).astype(np.uint8) for frame in frames[camera]]
        yield name, states, frames | {camera: changed}, truth
    half = len(frames[camera]) // 2
    yield "frozen", states, frames | {camera: frames[camera][:1] * len(frames[camera])}, (FROZEN, None, None)
    late = [frames[camera][min(place, half)] for place in range(len(frames[camera]))]
    yield "frozen from half way", states, frames | {camera: late}, (FROZEN, None, None)
    for other in list(frames)[1:3]:
        exchanged = frames | {camera: frames[other], other: frames[camera]}
        yield f"exchanged with {other}", states, exchanged, (EXCHANGED, None, None)
    places = np.arange(states.shape[1])
    grippers = np.isin(places, [robot.dimensions[index].follows for index in robot.grippers])
    joint = robot.dimensions[robot.joints[way % len(robot.joints)]].follows
    yield "degrees", np.where(grippers, states, np.degrees(states)), frames, (UNITS, None, None)
    yield "grippers 0 to 100", np.where(grippers, 100 * states, states), frames, (UNITS, None, None)
    offset = (places == joint) * reference.state.scale
    yield "a joint off by its range", states + offset, frames, (OUTSIDE, None, None)


class Tally:
    def __init__(self, camera):
        """`camera` is the one that is changed."""
        self.camera, self.counts, self.errors = camera, defaultdict(Counter), defaultdict(list)

    def add(self, name, comparison, truth=(None, None, None), usual=()):
        """Count one trial, and return its alarms. `usual` are those that the episode raises untouched."""
        cause, measure, dose = truth
        outcomes, alarms = set(), set()
        for verdict in verdicts(comparison).values():
            outcomes.add(verdict.outcome)
            alarms.update(finding.cause for finding in verdict.findings)
        expected = {cause.name} if cause else alarms
        self.counts[name].update(
            trials=1,
            unjudged="unclassified" in outcomes,
            named=bool(alarms & expected),
            others=bool(alarms - {*expected, *usual}),
        )
        if measure:
            picture = comparison.pictures.get(self.camera)
            self.errors[name].append(abs(picture.drifts[measure].size - dose) if picture and picture.drifts else np.inf)
        return alarms

    def show(self):
        for name, count in self.counts.items():
            line = f"  {name:42} alarm in {count['named']:3} of {count['trials']}"
            is_untouched = name.startswith("untouched")
            line += f", not all judged in {count['unjudged']}" if is_untouched else f", another in {count['others']}"
            if errors := self.errors[name]:
                line += f"; error: median {np.median(errors):.4f}, largest {max(errors):.4f}"
                if name.startswith(("shift", "slid")):
                    line += f", within 0.01 in {sum(error <= 0.01 for error in errors)}"
            print(line)


def prove(address, parity, most):
    session = Session(StudyOptions(dataset=address))
    recordings, limits = session.recordings, Limits.of(session.template.generic)
    episodes, wiring, summaries = read(recordings), recordings.wiring, []
    for episode in episodes:
        states, frames = recorded(episode, wiring)
        summaries.append(summarise(episode.id, len(states), states, frames, summaries[0] if summaries else None))
    camera, chosen = next(iter(wiring.cameras)), range(parity, len(episodes), 2)
    tally = Tally(camera)

    def without(places):
        return reference_of(recordings, [each for place, each in enumerate(summaries) if place not in places], limits)

    def compared(reference, states, frames):
        return compare(summarise("today", len(states), states, frames, summaries[0]), reference)

    whole = without([])
    for fold in range(parity, FOLDS, 2) if most is None else [parity]:
        places = range(fold, len(episodes), FOLDS)
        reference = without(places)
        for way, place in enumerate(places[:most]):
            states, frames = recorded(episodes[place], wiring)
            usual = tally.add("untouched", compare(summaries[place], reference))
            second = recorded(episodes[place], wiring, round(wiring.rate))
            tally.add("untouched, the first second", compared(reference, *second))
            tally.add("untouched, among the training episodes", compare(summaries[place], whole))
            for name, its_states, its_frames, truth in trials(states, frames, camera, reference, recordings.robot, way):
                tally.add(name, compared(reference, its_states, its_frames), truth, usual)
                if name in ("shift 0.05", "slid 0.05"):
                    tally.add(f"{name}, among the training episodes", compared(whole, its_states, its_frames), truth)
    for block in np.array_split(np.arange(len(episodes)), FOLDS) if most is None else ():
        reference = without(block)
        for place in set(block.tolist()) & set(chosen):
            tally.add("untouched, without its tenth of the data", compare(summaries[place], reference))
    print(f"{address}: {len(episodes)} episodes, changes in {camera}")
    tally.show()
    for (case, about), verdict in verdicts(compare(summaries[0], whole)).items():
        if about in wiring.images and verdict.detail:
            print(f"  {case} of {about}, {verdict.outcome}: {verdict.detail}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--episodes", choices=["even", "odd"], default="odd")
    parser.add_argument("--quick", type=int, metavar="N", help="only N episodes, against one set of the others")
    arguments = parser.parse_args()
    for address in arguments.datasets:
        prove(address, ["even", "odd"].index(arguments.episodes), arguments.quick)


if __name__ == "__main__":
    main()
