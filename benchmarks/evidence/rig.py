"""How often `probes rig` is right: untouched episodes, and the same with one change put in.

Each episode in turn is today's, and is compared with training episodes that do not include it. Episodes are numbered
in the dataset's order. The check was tuned on the even ones, and `--episodes` chooses which are reported.
"""

import argparse
from collections import Counter, defaultdict
from contextlib import suppress
from copy import copy
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from PIL import Image

from probes.checks.diagnosis.causes import UNITS
from probes.checks.rig import cameras, drift, joints, state, timing
from probes.checks.rig.cameras import BGR, BLACK, EXCHANGED, FLIPPED, FROZEN, SIZE
from probes.checks.rig.comparison import compare
from probes.checks.rig.course import Course
from probes.checks.rig.drift import BLURRED, LIT, MOVED
from probes.checks.rig.episodes import EpisodeSummary, frame_steps, rate_of, views_of
from probes.checks.rig.limits import Limits
from probes.checks.rig.recording import reference_of
from probes.checks.rig.sheet import StoredSheet
from probes.checks.rig.state import OUTSIDE
from probes.conditions import images
from probes.data.episodes import decode_image
from probes.data.footage import read_footage
from probes.data.recordings import SURVEYED, selection_of
from probes.session import Session, StudyOptions
from probes.support.errors import NotApplicableError

FOLDS = 10
NO_SHEET = StoredSheet()
CAMERA_CHECKS = {
    "rig_size.same": cameras.has_the_usual_size,
    "rig_blank.picture": cameras.is_not_blank,
    "rig_frozen.live": cameras.is_live,
    "rig_repeats.fresh": timing.does_not_repeat,
    "rig_delay.in_step": timing.is_in_step,
    "rig_knock.steady": drift.is_not_knocked,
    "rig_colour.kept": cameras.is_in_colour,
    "rig_exchanged.own": cameras.is_not_exchanged,
    "rig_flipped.upright": cameras.is_not_flipped,
    "rig_view.known": cameras.shows_a_known_view,
    "rig_bgr.rgb": cameras.is_in_rgb,
}


def verdicts(comparison, sheet=NO_SHEET):
    """What the command's tests decide of one episode, by case and input, without pytest and without the skipped."""
    checks = [("rig_rate.same", "", timing.has_the_rate, [])]
    for camera in comparison.reference.cameras:
        for case, check in CAMERA_CHECKS.items():
            checks.append((case, camera, check, [camera]))
        for name in drift.CAUSES:
            checks.append((f"rig_picture.{name}", camera, drift.has_not_drifted, [camera, name, sheet]))
    if comparison.reference.state:
        checks.append(("rig_finite.state", "state", state.is_finite, []))
        checks.append(("rig_units.same", "state", state.has_the_usual_units, []))
        checks.append(("rig_alive.state", "state", joints.is_alive, []))
        checks.append(("rig_follows.commands", "state", joints.follow_their_commands, []))
        checks.append(("rig_offset.commands", "state", joints.read_as_commanded, [sheet]))
        checks.append(("rig_rest.pose", "state", joints.rest_as_usual, [sheet]))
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


class Recorded(NamedTuple):
    """An episode as it is read: each camera's frames at `frame_steps`, and its thumbnail of every step."""

    states: np.ndarray
    actions: np.ndarray
    rate: float | None
    frames: dict
    thumbnails: dict

    def showing(self, camera, frames, thumbnails):
        return self._replace(frames=self.frames | {camera: frames}, thumbnails=self.thumbnails | {camera: thumbnails})

    def summary(self, limits, like, name="today"):
        courses = {camera: Course.of(each, limits) for camera, each in self.thumbnails.items()}
        views = views_of(self.frames, courses, like)
        return EpisodeSummary(name, len(self.states), self.states, self.actions, self.rate, views)


def recorded(episode, wiring):
    states, actions = wiring.track(episode.numbers)
    footage = read_footage(episode, wiring.images, frame_steps(len(states)))
    frames = {camera: each.frames for camera, each in footage.items()}
    thumbnails = {camera: each.thumbnails for camera, each in footage.items()}
    return Recorded(states, actions, rate_of(episode.timestamps), frames, thumbnails)


def first_second(episode, whole, wiring):
    length = round(wiring.rate)
    encoded = episode.frames(frame_steps(length))
    frames = {camera: list(map(decode_image, encoded[column])) for camera, column in wiring.images.items()}
    thumbnails = {camera: each[:length] for camera, each in whole.thumbnails.items()}
    return Recorded(whole.states[:length], whole.actions[:length], whole.rate, frames, thumbnails)


def trials(episode, camera, reference, robot, way):
    """For each change: its name, the episode with it, and what must be said.

    A change of the picture's place, light or focus is made to the frames alone, and not to the thumbnails.
    """
    states, frames, thumbnails = episode.states, episode.frames[camera], episode.thumbnails[camera]
    for name, (change, *truth) in PICTURES.items():
        changed = [np.rint(change(frame, way)).clip(0, 255).astype(np.uint8) for frame in frames]
        small = np.array([change(each, way) for each in thumbnails]) if truth[0] in (FLIPPED, BLACK) else thumbnails
        yield name, episode.showing(camera, changed, small), truth
    for name, last in (("frozen", 0), ("frozen from half way", len(frames) // 2)):
        held = [frames[min(place, last)] for place in range(len(frames))]
        small = thumbnails[np.arange(len(states)).clip(max=frame_steps(len(states))[last])]
        yield name, episode.showing(camera, held, small), (FROZEN, None, None)
    for other in list(episode.frames)[1:3]:
        exchanged = episode.showing(camera, episode.frames[other], episode.thumbnails[other])
        yield f"exchanged with {other}", exchanged.showing(other, frames, thumbnails), (EXCHANGED, None, None)
    places = np.arange(states.shape[1])
    grippers = np.isin(places, [robot.dimensions[index].follows for index in robot.grippers])
    joint = robot.dimensions[robot.joints[way % len(robot.joints)]].follows
    offset = (places == joint) * reference.state.scale
    for name, changed, cause in (
        ("degrees", np.where(grippers, states, np.degrees(states)), UNITS),
        ("grippers 0 to 100", np.where(grippers, 100 * states, states), UNITS),
        ("a joint off by its range", states + offset, OUTSIDE),
    ):
        yield name, episode._replace(states=changed), (cause, None, None)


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
        if name.startswith("untouched") and alarms:
            print(f"  {name}, episode {comparison.episode.id}: {', '.join(sorted(alarms))}")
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


def prove(address, parity, most, *, changes):
    session = Session(StudyOptions(dataset=address))
    recordings, limits = session.recordings, Limits.of(session.template.generic)
    episodes, wiring, summaries, todays = read(recordings), recordings.wiring, [], {}
    camera, chosen = next(iter(wiring.cameras)), range(parity, len(episodes), 2)
    scanned = np.random.RandomState(0).permutation(len(episodes))
    for place, episode in enumerate(episodes):
        whole = recorded(episode, wiring)
        summaries.append(whole.summary(limits, summaries[0] if summaries else None, episode.id))
        if place in chosen:
            todays[place] = whole
    tally = Tally(camera)

    def without(places):
        """As the command reads them: only some have a course."""
        with_a_course = [place for place in scanned if place not in places][: limits.most_scanned]
        kept = []
        for place, summary in enumerate(summaries):
            if place in with_a_course:
                kept.append(summary)
            elif place not in places:
                views = {name: copy(view) for name, view in summary.views.items()}
                for view in views.values():
                    vars(view)["course"] = None  # which keeps what the view has worked out
                kept.append(replace(summary, views=views))
        return reference_of(recordings, kept, limits)

    def compared(reference, today):
        return compare(today.summary(limits, summaries[0]), reference)

    for summary in summaries:
        for view in summary.views.values():
            _ = view.outline, view.background, view.knock, view.colour
    whole = without([])
    for fold in range(parity, FOLDS, 2) if most is None else [parity]:
        places = range(fold, len(episodes), FOLDS)
        reference = without(places)
        for way, place in enumerate(places[:most]):
            usual = tally.add("untouched", compare(summaries[place], reference))
            second = first_second(episodes[place], todays[place], wiring)
            tally.add("untouched, the first second", compared(reference, second))
            tally.add("untouched, among the training episodes", compare(summaries[place], whole))
            for name, today, truth in (
                trials(todays[place], camera, reference, recordings.robot, way) if changes else ()
            ):
                tally.add(name, compared(reference, today), truth, usual)
                if name in ("shift 0.05", "slid 0.05"):
                    tally.add(f"{name}, among the training episodes", compared(whole, today), truth)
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
    parser.add_argument("--untouched", action="store_true", help="only the false alarms")
    arguments = parser.parse_args()
    for address in arguments.datasets:
        prove(address, ["even", "odd"].index(arguments.episodes), arguments.quick, changes=not arguments.untouched)


if __name__ == "__main__":
    main()
