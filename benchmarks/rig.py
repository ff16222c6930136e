"""How often `probes rig` is right: untouched episodes, and the same with one change put in.

Each episode in turn is today's, and is compared with training episodes that do not include it. Episodes are numbered
in the dataset's order. The check was tuned on the even ones, and `--episodes` chooses which are reported.
"""

import argparse
from collections import Counter, defaultdict
from itertools import islice

import numpy as np
from PIL import Image

from probes.checks.rig.check import rig_of
from probes.checks.rig.remarks import Cause, Standing
from probes.checks.rig.takes import frame_steps, take_of
from probes.conditions import images
from probes.data.episodes import decode_image
from probes.data.recordings import SURVEYED, selection_of
from probes.session import Session, StudyOptions

FOLDS = 10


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
        ("mirrored", (lambda image, _: image[:, ::-1], Cause.FLIPPED, None, None)),
        ("upside down", (lambda image, _: image[::-1], Cause.FLIPPED, None, None)),
        ("half a turn", (lambda image, _: image[::-1, ::-1], Cause.FLIPPED, None, None)),
        ("BGR", (lambda image, _: image[..., ::-1], Cause.BGR, None, None)),
        ("black", (lambda image, _: image // 64, Cause.BLACK, None, None)),
        ("square", (lambda image, _: resized(image), Cause.SIZE, None, None)),
        *(dosed(images.shift, dose, Cause.MOVED) for dose in (0.02, 0.05, 0.1)),
        dosed(slid, 0.05, Cause.MOVED),
        *(dosed(images.rotation, dose, Cause.MOVED) for dose in (3, 10)),
        *(dosed(images.zoom, dose, Cause.MOVED) for dose in (0.05, 0.2)),
        *(dosed(images.brightness, dose, Cause.LIT) for dose in (0.15, 0.4)),
        dosed(images.white_balance, 0.1, Cause.LIT),
        dosed(images.blur, 0.01, Cause.BLURRED),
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


def trials(states, frames, camera, rig, robot, way):
    """For each change: its name, the states and frames with it, and what must be said."""
    for name, (change, *truth) in PICTURES.items():
        changed = [np.rint(change(frame, way)).clip(0, 255).astype(np.uint8) for frame in frames[camera]]
        yield name, states, frames | {camera: changed}, truth
    half = len(frames[camera]) // 2
    yield "frozen", states, frames | {camera: frames[camera][:1] * len(frames[camera])}, (Cause.FROZEN, None, None)
    late = [frames[camera][min(place, half)] for place in range(len(frames[camera]))]
    yield "frozen from half way", states, frames | {camera: late}, (Cause.FROZEN, None, None)
    for other in list(frames)[1:3]:
        exchanged = frames | {camera: frames[other], other: frames[camera]}
        yield f"exchanged with {other}", states, exchanged, (Cause.EXCHANGED, None, None)
    places = np.arange(states.shape[1])
    grippers = np.isin(places, [robot.dimensions[index].follows for index in robot.grippers])
    joint = robot.dimensions[robot.joints[way % len(robot.joints)]].follows
    yield "degrees", np.where(grippers, states, np.degrees(states)), frames, (Cause.UNITS, None, None)
    yield "grippers 0 to 100", np.where(grippers, 100 * states, states), frames, (Cause.UNITS, None, None)
    offset = (places == joint) * rig.state.scale
    yield "a joint off by its range", states + offset, frames, (Cause.OUTSIDE, None, None)


class Tally:
    def __init__(self):
        self.counts, self.errors = defaultdict(Counter), defaultdict(list)

    def add(self, name, remarks, truth=(None, None, None), usual=()):
        """`usual` are the alarms that the episode raises untouched."""
        cause, measure, dose = truth
        causes = alarms(remarks)
        self.counts[name].update(
            unjudged=any(remark.standing is Standing.NOT_JUDGED for remark in remarks),
            trials=1,
            named=cause in causes if cause else bool(causes),
            others=bool(causes - {cause, *usual}),
        )
        measures = [each for remark in remarks for each in remark.measures if each.name == measure]
        if measure:
            self.errors[name].append(abs(measures[0].dose - dose) if measures else np.inf)

    def show(self):
        for name, count in self.counts.items():
            line = f"  {name:42} alarm in {count['named']:3} of {count['trials']}"
            is_untouched = name.startswith("untouched")
            line += f", not all judged in {count['unjudged']}" if is_untouched else f", another in {count['others']}"
            if errors := self.errors[name]:
                line += f"; error: median {np.median(errors):.4f}, largest {max(errors):.4f}"
                line += f", within 0.01 in {sum(e <= 0.01 for e in errors)}" * name.startswith(("shift", "slid"))
            print(line)


def alarms(remarks):
    return {remark.cause for remark in remarks if remark.standing is Standing.CHANGED}


def prove(address, parity, most):
    recordings = Session(StudyOptions(dataset=address)).recordings
    episodes, wiring, takes, tally = read(recordings), recordings.wiring, [], Tally()
    for episode in episodes:
        states, frames = recorded(episode, wiring)
        takes.append(take_of(episode.id, states, len(states), frames, takes))
    camera, chosen = next(iter(wiring.cameras)), range(parity, len(episodes), 2)

    def said(rig, states, frames):
        return rig.compare(take_of("today", states, len(states), frames, takes)).remarks

    whole = rig_of(recordings, takes)
    for fold in range(parity, FOLDS, 2) if most is None else [parity]:
        rig = rig_of(recordings, [take for place, take in enumerate(takes) if place % FOLDS != fold])
        for way, place in enumerate(list(range(fold, len(episodes), FOLDS))[:most]):
            states, frames = recorded(episodes[place], wiring)
            untouched = rig.compare(takes[place]).remarks
            tally.add("untouched", untouched)
            second = recorded(episodes[place], wiring, round(wiring.rate))
            tally.add("untouched, the first second", said(rig, *second))
            tally.add("untouched, among the training episodes", whole.compare(takes[place]).remarks)
            for name, its_states, its_frames, truth in trials(states, frames, camera, rig, recordings.robot, way):
                remarks = said(rig, its_states, its_frames)
                tally.add(name, remarks, truth, alarms(untouched))
                if name in ("shift 0.05", "slid 0.05"):
                    tally.add(f"{name}, among the training episodes", said(whole, its_states, its_frames), truth)
    for block in np.array_split(np.arange(len(episodes)), FOLDS) if most is None else ():
        rig = rig_of(recordings, [take for place, take in enumerate(takes) if place not in block])
        for place in set(block.tolist()) & set(chosen):
            tally.add("untouched, without its tenth of the data", rig.compare(takes[place]).remarks)
    print(f"{address}: {len(episodes)} episodes, changes in {camera}")
    tally.show()
    for remark in whole.compare(takes[0]).remarks:
        print(f"  {remark.standing}: {remark.what}")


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
