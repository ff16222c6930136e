"""How often `probes audit` and `probes rig` name a defect that was put into real episodes.

A dataset is decoded once into small frames, and the defects are put in there. From then on the commands' own code
runs. The checks were tuned on the even episodes with the first sizes of `SIZES`. The odd episodes, with the second
sizes, are the proof.
"""

import argparse
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.evidence import audit_defects as put
from benchmarks.evidence.rig import verdicts
from probes.checks.audit import dataset, jumps, takes
from probes.checks.rig import cameras, drift, joints, state, timing
from probes.checks.rig.comparison import compare, in_every_episode, merged
from probes.checks.rig.recording import compare_recording, episodes_of, summarise
from probes.data import formats
from probes.robots.robot import Kind
from probes.session import Session, StudyOptions
from probes.support.errors import NotApplicableError

SIZES = {  # for tuning, and for the proof
    "black": ([(0, 1), (0.8, 1)], [(0, 1), (0.85, 1), (0.3, 0.4)]),  # shares of the episode
    "flicker": ([7], [5, 12]),  # one frame in so many
    "frozen": ([(0, 1), (0.5, 1)], [(0, 1), (0.4, 1), (0.25, 0.7)]),
    "exchanged": ([0.5, 0.1], [0.5, 0.3, 0.04]),  # of the episodes
    "late": ([10, -8], [7, 12, -9]),  # frames
    "repeated": ([2], [2, 3]),  # times as slow as the camera was
    "rate": ([0.93, 0.5], [0.95, 0.75, 1.1]),
    "glitch": ([4095], [2047, -3000]),
    "pause": ([6], [5, 9]),  # seconds
    "given up": ([0.3, 0.5], [0.25, 0.4, 0.55]),  # the share that is left
    "stuck": ([(0, 1), (0.4, 1)], [(0, 1), (0, 1), (0.3, 1)]),
    "knock": ([0.16], [0.09, 0.2]),  # of the width
    "shift": ([0.08, 0.125], [0.065, 0.1, 0.15]),
    "rotation": ([8], [7, 11]),  # degrees
    "from": ([0.4, 0.75], [0.3, 0.55, 0.85]),  # the share of the episodes before a change
    "degrees": ([15], [10]),  # of a recalibration
}
REST = 1.5  # degrees: the standard deviation of a fixed resting pose
EACH = 3  # episodes of one audit that get one kind of defect


def audit_verdicts(audit):
    """What the command's tests decide, by case and input, without pytest and without the skipped."""
    registration = audit.registration
    cases = registration.cases
    checks = {
        ("audit_episodes.compared", ""): (dataset.all_was_read, audit),
        ("rig_rate.same", ""): (in_every_episode, audit.episodes, timing.has_the_rate),
        ("audit_exchanged.own", ""): (takes.cameras_keep_their_names, audit),
        ("audit_glitches.none", ""): (takes.have_no_glitch, audit),
        ("audit_copies.none", ""): (takes.have_no_copy, audit),
        ("audit_pauses.short", ""): (takes.have_no_long_pause, audit, cases["audit_pauses.short"]),
        ("audit_takes.finished", ""): (takes.are_finished, audit, cases["audit_takes.finished"]),
    }
    of_a_camera = {
        "rig_blank.picture": cameras.is_not_blank,
        "rig_frozen.live": cameras.is_live,
        "rig_repeats.fresh": timing.does_not_repeat,
        "rig_delay.in_step": timing.is_in_step,
        "rig_knock.steady": drift.is_not_knocked,
        "rig_colour.kept": cameras.is_in_colour,
    }
    for camera in audit.reference.cameras:
        for name, check in of_a_camera.items():
            checks[name, camera] = (in_every_episode, audit.with_camera(camera), check, camera)
        for case in registration.claims["audit_pose"].values():
            checks[case.name, camera] = (jumps.pose_is_kept, audit, camera, case)
    if audit.reference.state:
        checks["rig_alive.state", "state"] = (in_every_episode, audit.episodes, joints.is_alive)
        checks["rig_units.same", "state"] = (in_every_episode, audit.episodes, state.has_the_usual_units)
        checks["rig_follows.commands", "state"] = (takes.joints_follow_their_commands, audit)
        checks["rig_offset.commands", "state"] = (jumps.joints_read_as_commanded, audit)
        checks["audit_calibration.kept", "state"] = (jumps.calibration_is_kept, audit, cases["audit_calibration.kept"])
    found = {}
    for key, (check, *arguments) in checks.items():
        with suppress(NotApplicableError):
            found[key] = check(*arguments)
    return found


def findings_of(found):
    return merged(finding for verdict in found.values() if verdict.outcome == "fail" for finding in verdict.findings)


class Proof:
    def __init__(self, name, recordings, episodes, half, cache):
        self.name, self.recordings, self.takes, self.cache = name, recordings, episodes, cache
        self.sizes = {kind: both[half] for kind, both in SIZES.items()}
        self.random = np.random.RandomState(half)
        self.counts = defaultdict(Counter)
        self.robot = robot = recordings.robot
        self.cameras = list(episodes[0].frames)
        self.driven = [index for index in robot.moving if robot.dimensions[index].follows is not None]
        self.positions = [index for index in robot.joints if robot.dimensions[index].kind is Kind.POSITION]
        every_state = np.vstack([take.states for take in episodes])
        self.middle, self.span = np.median(every_state, axis=0), np.ptp(every_state, axis=0)
        self.audits = 0
        self.usual = {}  # the causes that each untouched episode is named for

    def pick(self, choices):
        return choices[self.random.randint(len(choices))]

    def session(self, episodes):
        self.audits += 1
        columns, wiring = self.recordings.dataset.columns, self.recordings.wiring
        formats.BUILT_IN["memory"] = lambda _: put.InMemory(episodes, columns, wiring, f"{self.name} {self.audits}")
        try:
            session = Session(StudyOptions(dataset="memory", cache=self.cache))
            return session.recordings, session.template.generic
        finally:
            del formats.BUILT_IN["memory"]

    def audit(self, episodes):
        """For each episode, the causes that it is named for, with what each is about."""
        recordings, registration = self.session(episodes)
        self.last = audit_verdicts(dataset.audit_dataset(recordings, registration))
        named = defaultdict(set)
        for finding in findings_of(self.last):
            for episode in finding.episodes:
                named[int(episode)].add(finding.cause)
        return named

    def moved_number(self, take, steps):
        """A number that the episode commands through a third of its range, in these steps. Others cannot show."""
        numbers = [self.robot.dimensions[index].follows for index in self.driven]
        travels = np.ptp(take.states[steps][:, numbers], axis=0) / self.span[numbers]
        return self.pick(
            [each for each, travel in zip(numbers, travels, strict=True) if travel >= min(1 / 3, travels.max())]
        )

    def defects(self):
        """For each kind that one episode can have: the cause that must be named, and what puts it in."""
        size, rate = (lambda kind: self.pick(self.sizes[kind])), self.robot.rate
        rates = [index for index, each in enumerate(self.robot.dimensions) if each.kind is Kind.RATE]

        def camera():
            return self.pick(self.cameras)

        def stuck(take):
            steps = put.part(take, *size("stuck"))
            return put.stuck(take, self.moved_number(take, steps), steps)

        def inverted(take):
            number = self.moved_number(take, slice(None))
            return put.inverted(take, number, self.middle[number])

        def somewhere(take):
            return self.random.randint(len(take) // 4, 3 * len(take) // 4)

        def repeated(take):
            name = camera()
            changes = np.abs(np.diff(take.frames[name][..., 3].astype(int), axis=0)).mean(axis=(1, 2))
            pairs = np.sort([changes[:-1], changes[1:]], axis=0)
            was = 2 if pairs[0].sum() < pairs[1].sum() / 3 else 1  # such a camera repeats every frame already
            return put.repeated(take, name, was * size("repeated"))

        return {
            "black": ("black", lambda take: put.black(take, camera(), put.part(take, *size("black")))),
            "flickering": ("black", lambda take: put.black(take, camera(), slice(3, None, size("flicker")))),
            "frozen": ("frozen", lambda take: put.frozen(take, camera(), put.part(take, *size("frozen")))),
            "grey": ("grey", lambda take: put.grey(take, camera())),
            "out of step": ("out of step", lambda take: put.late(take, camera(), size("late"))),
            "repeated frames": ("repeats", repeated),
            "knocked": (
                "knocked",
                lambda take: put.shifted(take, self.cameras[0], size("knock"), 0, slice(somewhere(take), None)),
            ),
            "rate": ("rate", lambda take: put.slower(take, size("rate"))),
            "stuck joint": ("stuck", stuck),
            "inverted joint": ("inverted", inverted),
            "dead state": ("dead", lambda take: replace(take, states=take.states[[0] * len(take)] * self.pick([0, 1]))),
            "glitch": (
                "glitch",
                lambda take: put.glitched(take, self.moved_number(take, slice(None)), somewhere(take), size("glitch")),
            ),
            "pause": ("pause", lambda take: put.paused(take, somewhere(take), round(size("pause") * rate), rates)),
            "given up": ("given up", lambda take: put.given_up(take, size("given up"))),
        }

    def count(self, kind, is_named, others):
        self.counts[kind].update(trials=1, named=int(is_named), others=int(bool(others)))

    def count_the_sound(self, named, places):
        for place in places:
            self.count("audit: sound episodes beside them", False, named[place] - self.usual[place])
            if named[place] - self.usual[place]:
                self.note("sound", place, named)

    def note(self, kind, place, named):
        """A hook for whoever wants to see the misses."""

    def untouched(self):
        self.usual = self.audit(self.takes)
        for finding in findings_of(self.last):
            print(f"  untouched, {len(finding.episodes)} episodes: {finding.what}")

    def single_episodes(self, rounds):
        """Each audit has every kind, in episodes of their own, as far as half of the episodes go."""
        waiting = [kind for _ in range(rounds) for kind in [*self.defects(), "copy"] for _ in range(EACH)]
        room = len(self.takes) // 2 // EACH * EACH
        for first in range(0, len(waiting), room):
            episodes, order, truth = list(self.takes), self.random.permutation(len(self.takes)).tolist(), {}
            for kind, place in zip(waiting[first : first + room], order, strict=False):
                if kind == "copy":
                    truth[len(episodes)] = (kind, "copy")
                    episodes.append(self.takes[place])
                else:
                    cause, change = self.defects()[kind]
                    episodes[place], truth[place] = change(episodes[place]), (kind, cause)
            named = self.audit(episodes)
            for place, (kind, cause) in truth.items():
                self.count(f"audit: {kind}", cause in named[place], named[place] - {cause} - self.usual[place])
                if named[place] - self.usual[place] != {cause}:
                    self.note(kind, place, named)
            self.count_the_sound(named, set(range(len(self.takes))) - truth.keys())

    def group(self, kind, cause, places, change, sound=None):
        """One audit with one defect in many episodes. It is named if the list is wrong by a tenth at the most."""
        episodes = [change(take) if place in places else take for place, take in enumerate(sound or self.takes)]
        named = self.audit(episodes)
        found = {place for place in range(len(episodes)) if cause in named[place]}
        found -= {place for place in found - places if cause in self.usual[place]}
        if (
            cause == "exchanged" and 2 * len(places) == len(episodes) and 0 in places
        ):  # nothing tells which half is right
            places = set(range(len(episodes))) - places
        is_named = len(found ^ places) <= len(places) / 10
        others = set().union(*(named[place] - {cause} - self.usual[place] for place in range(len(episodes))))
        self.count(f"audit: {kind}", is_named, others)
        if others or not is_named:
            self.note(f"{kind} in {sorted(places)}", None, named)

    def from_some_episode_on(self):
        return set(range(round(self.pick(self.sizes["from"]) * len(self.takes)), len(self.takes)))

    def groups(self):
        everything, camera = range(len(self.takes)), self.cameras[0]
        for share in self.sizes["exchanged"] if len(self.cameras) > 1 else ():
            places = set(self.random.choice(everything, round(share * len(everything)), replace=False).tolist())
            self.group("exchanged cameras", "exchanged", places, put.exchanged)
        steps, share = self.sizes["late"][0], self.sizes["rate"][0]
        self.group("all out of step", "out of step", set(everything), lambda take: put.late(take, camera, steps))
        self.group("all at another rate", "rate", set(everything), lambda take: put.slower(take, share))
        for size in self.sizes["shift"]:
            right, down = size * np.array(self.pick([(1, 0), (-1, 0.4), (0.4, -1), (0, 1)]))
            change = partial(put.shifted, camera=camera, right=right, down=down)
            self.group(f"camera shifted by {size:.1%}", "moved", self.from_some_episode_on(), change)
        for size in self.sizes["rotation"]:
            places = self.from_some_episode_on()
            self.group("camera rotated", "moved", places, lambda take, size=size: put.rotated(take, camera, size))
        for index in self.random.permutation(self.positions)[:2].tolist():
            change = self.recalibration(index, with_the_command=False)
            self.group("reading recalibrated", "calibration", self.from_some_episode_on(), change)
        for index in self.random.choice(self.robot.joints, 4).tolist():
            change = self.recalibration(index, with_the_command=True)
            self.group(
                "recalibrated at a fixed rest", "calibration", self.from_some_episode_on(), change, self.resting()
            )

    def degree(self, index):
        """In a joint's own units. A position has the range of a joint that goes through 90°."""
        span = self.span[self.robot.dimensions[index].follows]
        return np.radians(1) if span < 7 else span / 90

    def offset(self, take, index, degrees, *, with_the_command):
        command = index if with_the_command and index in self.positions else None
        return put.recalibrated(take, self.robot.dimensions[index].follows, degrees * self.degree(index), command)

    def recalibration(self, index, *, with_the_command):
        degrees = self.sizes["degrees"][0] * self.pick([-1, 1])
        return partial(self.offset, index=index, degrees=degrees, with_the_command=with_the_command)

    def resting(self):
        """The episodes of a robot that rests at one pose, as none of the real ones does: each joint's course is moved
        so that it starts at the median start, give or take `REST`."""
        episodes = list(self.takes)
        for index in self.robot.joints:
            starts = np.array([take.states[0, self.robot.dimensions[index].follows] for take in self.takes])
            gaps = (np.median(starts) - starts) / self.degree(index) + self.random.normal(0, REST, len(starts))
            for place, gap in enumerate(gaps):
                episodes[place] = self.offset(episodes[place], index, gap, with_the_command=True)
        return episodes

    def rig(self, count):
        """Some episodes are today's, one at a time, and the rest are training's."""
        places = self.random.permutation(len(self.takes))[:count].tolist()
        kinds = {kind: each for kind, each in self.defects().items() if kind not in ("glitch", "pause", "given up")}
        kinds["written twice"] = ("repeats", put.written_twice)
        causes = self.rig_check(self.takes, places)
        for place in places:
            trials = dict(kinds)
            if self.positions:
                change = self.recalibration(self.pick(self.positions), with_the_command=False)
                trials["reading recalibrated"] = ("calibration", change)
            self.today(causes, self.takes[place], trials, "untouched")
        resting = self.resting()
        causes = self.rig_check(resting, places)
        for place in places:
            change = self.recalibration(self.pick(self.robot.joints), with_the_command=True)
            trials = {"recalibrated at a fixed rest": ("calibration", change)}
            self.today(causes, resting[place], trials, "untouched, at a fixed rest")

    def rig_check(self, episodes, left_out):
        """A function from today's episode to the causes that it is named for."""
        training, registration = self.session([take for place, take in enumerate(episodes) if place not in left_out])
        columns, wiring = training.dataset.columns, training.wiring
        reference = compare_recording(put.InMemory(episodes[:1], columns, wiring, ""), training, registration).reference

        def causes(take):
            today = put.InMemory([take], columns, wiring, "")
            (episode,) = episodes_of(today, wiring, 0)
            summary = summarise(episode, today, wiring, reference.limits, reference.episodes[0])
            self.last = verdicts(compare(summary, reference))
            return {finding.cause for finding in findings_of(self.last)}

        return causes

    def today(self, causes, take, trials, untouched):
        usual = causes(take)
        self.count(f"rig: {untouched}", False, usual)
        if usual:
            self.note(untouched, None, usual)
        for kind, (cause, change) in trials.items():
            found = causes(change(take))
            accepted = {cause, "outside"} if cause == "calibration" else {cause}
            self.count(f"rig: {kind}", bool(found & accepted), found - accepted - usual)
            if not found & accepted or found - accepted - usual:
                self.note(f"rig {kind}", None, found)

    def show(self):
        for kind, count in self.counts.items():
            print(f"  {kind:42} named in {count['named']:3} of {count['trials']:3}; another cause in {count['others']}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--episodes", choices=["even", "odd"], default="odd")
    parser.add_argument("--most", type=int, default=50, help="episodes of each dataset (%(default)s)")
    parser.add_argument("--rounds", type=int, default=3, help=f"of {EACH} episodes for each defect (%(default)s)")
    parser.add_argument("--today", type=int, default=8, help="episodes that the rig check is given (%(default)s)")
    arguments = parser.parse_args()
    half = ["even", "odd"].index(arguments.episodes)
    for address in arguments.datasets:
        start = time.process_time()
        with TemporaryDirectory() as cache:
            recordings = Session(StudyOptions(dataset=address, cache=cache)).recordings
            proof = Proof(address, recordings, put.read_takes(recordings, half, arguments.most), half, cache)
            print(f"{address}: {len(proof.takes)} {arguments.episodes} episodes")
            proof.untouched()
            proof.single_episodes(arguments.rounds)
            proof.groups()
            proof.rig(arguments.today)
        proof.show()
        print(f"  {time.process_time() - start:.0f} s of CPU", flush=True)


if __name__ == "__main__":
    main()
