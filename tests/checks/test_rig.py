import json
import os
import subprocess
import sys
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pytest
from lerobot_files import write_columns
from rig_episodes import CAMERAS, LENGTH, NAMES, RATE, recorded
from stored_runs import stored_run

from benchmarks.evidence.rig import NO_SHEET, verdicts
from probes.checks.rig import cameras, drift
from probes.checks.rig.comparison import compare, in_every_episode, merged
from probes.checks.rig.course import Course
from probes.checks.rig.episodes import EpisodeSummary, frame_steps, views_of
from probes.checks.rig.limits import Limits
from probes.checks.rig.reference import Reference
from probes.checks.rig.sheet import StoredSheet
from probes.commands import main
from probes.conditions import images
from probes.data.footage import footage_of
from probes.data.recordings import selection_of
from probes.record import ToleranceRecord
from probes.record.rig import RigResults
from probes.registration.files import read_template
from probes.report.as_html import as_html
from probes.report.rig import rig_document
from probes.robots.robot import Dimension, Grip, Robot
from probes.session import Session, StudyOptions
from probes.support.errors import NotApplicableError

ROBOT = Robot(
    rate=RATE,
    cameras=(),
    state=(),
    executed=1,
    dimensions=[
        Dimension(name=name, kind="position", low=0, high=1, mean=0.5, follows=place, moves=name != "parked", grip=grip)
        for place, (name, grip) in enumerate(
            zip(NAMES, [None] * 3 + [Grip(threshold=0.5, rests_low=True)], strict=True)
        )
    ],
)


def summary(states, frames, like=None, name="it", actions=None, rate=RATE):
    """The commands are the readings, unless others are given."""
    footage = {camera: footage_of(each[: len(states)], frame_steps(len(states))) for camera, each in frames.items()}
    courses = {camera: Course.of(each.thumbnails, limits()) for camera, each in footage.items()}
    views = views_of({camera: each.frames for camera, each in footage.items()}, courses, like)
    return EpisodeSummary(name, len(states), states, states if actions is None else actions, rate, views)


@cache
def limits(registration=None):
    return Limits.of(read_template(registration).generic)


def rig_of(episodes, registration=None):
    return Reference([summary(*episode) for episode in episodes], ROBOT, NAMES, limits(registration))


@pytest.fixture(scope="module")
def rig():
    return rig_of(map(recorded, range(8)))


def compared(rig, states, frames, name="it", **options):
    return compare(summary(states, frames, rig.episodes[0], name, **options), rig)


def changes(comparison, sheet=NO_SHEET):
    failing = [verdict for verdict in verdicts(comparison, sheet).values() if verdict.outcome == "fail"]
    return merged(finding for verdict in failing for finding in verdict.findings)


def said(rig, states, frames, **options):
    return changes(compared(rig, states, frames, **options))


def which(outcome, comparison, sheet=NO_SHEET):
    """The case and the input of each test that has this outcome."""
    return [key for key, verdict in verdicts(comparison, sheet).items() if verdict.outcome == outcome]


def with_top(change, **options):
    states, frames = recorded(50, **options)
    return states, frames | {"top": np.array([change(frame) for frame in frames["top"]]).clip(0, 255).astype(np.uint8)}


@pytest.mark.parametrize("episode", [0, 50, 51, 52])
def test_an_object_in_another_place_is_no_alarm_and_all_is_judged(rig, episode):
    outcomes = [verdict.outcome for verdict in verdicts(compared(rig, *recorded(episode))).values()]
    assert outcomes == ["pass"] * (17 * len(CAMERAS) + 7 + len(NAMES))


@pytest.mark.parametrize(
    ("change", "cause", "words"),
    [
        (lambda image: image[:, ::-1], "flipped", "left to right"),
        (lambda image: image[::-1], "flipped", "upside down"),
        (lambda image: image[::-1, ::-1], "flipped", "half a turn"),
        (lambda image: image[..., ::-1], "BGR", "BGR"),
        (lambda image: image // 100, "black", "black"),
        (lambda image: image[:, :72], "size", "72x72, and 96x72 in training. That is another aspect"),
        (lambda image: image.repeat(2, 0).repeat(2, 1), "size", "192x144"),
        (lambda image: np.rot90(image).repeat(4, 1)[:72, ::3], "other view", "did not see"),
    ],
)
def test_one_fault_of_a_camera_is_one_finding(rig, change, cause, words):
    (finding,) = said(rig, *with_top(change))
    assert (finding.about, finding.cause) == (["top"], cause)
    assert words in finding.what


@pytest.mark.parametrize(
    ("change", "dose", "way", "error", "words"),
    [
        (images.shift, 0.03, [0], 0.003, "to the right"),
        (images.shift, 0.12, [3], 0.003, "of its width up"),
        (images.rotation, 4, [0], 0.3, "° anticlockwise"),
        (images.rotation, 12, [1], 0.3, "° clockwise"),
        (images.zoom, 0.2, [0], 0.01, "zoomed in"),
        (images.zoom, 0.1, [1], 0.01, "zoomed out"),
        (images.brightness, 0.4, [], 0.03, "dimmer"),
        (images.white_balance, 0.15, [0], 0.02, "redder"),
        (images.white_balance, 0.15, [1], 0.02, "bluer"),
        (images.blur, 0.02, [], 0.005, "blurred"),
    ],
)
def test_a_disturbance_is_measured_in_the_sheets_doses(rig, change, dose, way, error, words):
    comparison = compared(rig, *with_top(lambda image: change(image, dose, *way)))
    assert which("fail", comparison) == [(f"rig_picture.{change.__name__}", "top")]
    assert comparison.pictures["top"].drifts[change.__name__].size == pytest.approx(dose, abs=error)
    assert words in changes(comparison)[0].what


def test_a_crop_from_further_left_is_a_shift_to_the_right(rig):
    comparison = compared(rig, *recorded(50, left=6))
    assert comparison.pictures["top"].drifts["shift"].size == pytest.approx(6 / 96, abs=0.002)
    assert "of its width to the right. " in changes(comparison)[0].what


def test_two_faults_are_both_named(rig):
    findings = said(rig, *with_top(lambda image: images.shift(image, 0.05)[::-1, :, ::-1]))
    assert [finding.cause for finding in findings] == ["flipped", "BGR", "moved"]


def test_exchanged_cameras_are_one_finding_and_so_is_one_that_is_read_twice(rig):
    states, frames = recorded(50)
    (both,) = said(rig, states, {"top": frames["side"], "side": frames["top"]})
    (one,) = said(rig, states, frames | {"top": frames["side"]})
    assert (both.cause, both.about) == ("exchanged", ["side", "top"])
    assert (one.cause, one.about) == ("exchanged", ["top"])


@pytest.mark.parametrize(("start", "words"), [(0, "all through"), (LENGTH // 2, "(step 18) to the end")])
def test_a_picture_that_stays_while_the_robot_moves_is_frozen(rig, start, words):
    states, frames = recorded(50)
    frames["top"][start:] = frames["top"][start]
    (finding,) = said(rig, states, frames)
    assert finding.cause == "frozen"
    assert words in finding.what


@pytest.mark.parametrize("length", [1, LENGTH])
def test_an_idle_recording_is_compared_but_cannot_show_that_a_camera_is_live(rig, length):
    states, frames = recorded(50, idle=True)
    assert said(rig, states[:length], frames) == []
    frames = {name: pixels[[0] * LENGTH] for name, pixels in frames.items()}
    unjudged = {case for case, _ in which("unclassified", compared(rig, states[:length], frames))}
    assert unjudged == {"rig_frozen.live", "rig_delay.in_step", "rig_follows.commands"}
    states, frames = with_top(lambda image: images.shift(image, 0.05), idle=True)
    assert [finding.cause for finding in said(rig, states[:length], frames)] == ["moved"]


def test_each_pose_that_training_saw_fits_and_one_between_them_does_not():
    two_poses = rig_of(recorded(episode, left=10 * (episode % 2)) for episode in range(8))
    assert [len(said(two_poses, *recorded(50, left=left))) for left in (0, 10, 5)] == [0, 0, 2]


def test_a_new_scene_in_every_episode_is_not_judged():
    scenes = rig_of(recorded(episode, scene=2 * episode) for episode in range(6))
    comparison = compared(scenes, *recorded(50, scene=50))
    assert changes(comparison) == []
    passing = {case for case, about in which("pass", comparison) if about in CAMERAS}
    of_the_course = {"rig_repeats.fresh", "rig_delay.in_step", "rig_knock.steady", "rig_colour.kept"}
    assert passing == {"rig_size.same", "rig_blank.picture", "rig_frozen.live", *of_the_course}
    assert len(which("unclassified", comparison)) == 10 * len(CAMERAS)


def test_where_training_has_every_light_it_is_not_said_to_fit():
    lights = [(recorded(place)[0], {"top": recorded(place)[1]["top"] // 2**place}) for place in range(3)]
    states, frames = recorded(50)
    comparison = compared(rig_of(lights), states, {"top": frames["top"]})
    assert ("rig_picture.brightness", "top") in which("unclassified", comparison)


def test_the_worst_episode_decides_and_one_that_cannot_be_checked_is_no_pass(rig):
    sound = compared(rig, *recorded(51), "sound")
    dim = compared(rig, *with_top(lambda image: image * 0.6), "dim")
    black = compared(rig, *with_top(lambda image: image * 0), "black")
    verdict = in_every_episode([sound, dim, black], drift.has_not_drifted, "top", "brightness", NO_SHEET)
    assert (verdict.outcome, [finding.episodes for finding in verdict.findings]) == ("fail", [["dim"]])
    assert in_every_episode([sound, dim], cameras.is_not_flipped, "top")
    with pytest.raises(NotApplicableError, match="no live picture"):
        in_every_episode([sound, black], cameras.is_not_flipped, "top")


STEPS = np.arange(LENGTH)


def over_time(change):
    states, frames = recorded(50)
    return states, frames | {"top": change(frames["top"])}


def where(is_changed, changed, frames):
    return np.where(is_changed[:, None, None, None], changed, frames).astype(np.uint8)


def knocked(frames):
    return where(STEPS >= 20, np.roll(frames, 15, axis=2), frames)


def late(frames):
    return frames[(STEPS - 4).clip(0)]


@pytest.mark.parametrize(
    ("change", "cause", "start", "words"),
    [
        (lambda frames: where(STEPS >= 30, 0, frames), "black", 30, "17% of its frames"),
        (lambda frames: where(STEPS % 7 == 4, 0, frames), "black", 4, "14% of its frames"),
        (lambda frames: frames[np.where((STEPS > 10) & (STEPS < 25), 10, STEPS)], "frozen", 10, "steps 10 to 24"),
        (knocked, "knocked", 20, "15.6% of its width to the right"),
        (lambda frames: frames[..., [1, 1, 1]], "grey", 0, "all through"),
        (lambda frames: frames[STEPS // 2 * 2], "repeats", 0, "every 2 steps"),
        (late, "out of step", 0, "4 frames (267 ms) late"),
    ],
)
def test_a_fault_of_a_camera_over_time_is_one_finding_with_its_moment(rig, change, cause, start, words):
    (finding,) = said(rig, *over_time(change))
    assert (finding.cause, finding.about, finding.moments[0].start) == (cause, ["top"], start)
    assert words in finding.what


@pytest.mark.parametrize(
    ("change", "cause", "about", "words"),
    [
        (lambda states: 0 * states, "dead", [], "all zeros"),
        (lambda states: states[0 * STEPS], "dead", [], "frozen all through"),
        (lambda states: np.where([0, 1, 0, 0], states[STEPS.clip(max=12)], states), "stuck", ["lift"], "to the end"),
        (lambda states: states * [1, 1, 1, 0], "stuck", ["grip"], "all through"),
        (lambda states: states * [1, 1, 1, -1] + [0, 0, 0, 1], "inverted", ["grip"], "against its commands"),
        (lambda states: np.add(states, [0, 0.15, 0, 0]), "calibration", ["lift"], "0.15 higher against its commands"),
        (lambda states: np.add(states, [0, 2 * np.pi, 0, 0]), "whole turn", ["lift"], "(6.28)"),
    ],
)
def test_a_reading_is_held_against_the_commands_and_the_picture(rig, change, cause, about, words):
    states, frames = recorded(50)
    (finding,) = said(rig, change(states), frames, actions=states)
    assert (finding.cause, finding.about) == (cause, ["state", *about])
    assert words in finding.what


def test_a_recalibration_that_the_commands_share_shows_at_rest_unless_the_joint_comes_back(rig):
    states, frames = recorded(50)
    (finding,) = said(rig, np.add(states, [0, 0.15, 0, 0]), frames)
    assert (finding.cause, "lift rests elsewhere: it starts 0.15 higher" in finding.what) == ("calibration", True)
    comparison = compared(rig, np.add(states, [0, 0.15, 0, 0])[::-1] - [0, 0.15, 0, 0], {})
    assert ("rig_rest.pose", "state") in which("unclassified", comparison)


def test_another_rate_is_a_change(rig):
    assert [finding.cause for finding in said(rig, *recorded(50), rate=RATE / 2)] == ["rate"]


def test_half_a_turn_shows_on_an_angle_that_wraps():
    def wrapped(episode, turn=0):
        states = recorded(episode)[0]
        states[:, 1] = (states[:, 1] + 2.3 + turn + np.pi) % (2 * np.pi) - np.pi
        return states, {}

    trained = rig_of(map(wrapped, range(5)))
    assert said(trained, *wrapped(50)) == []
    assert [(each.cause, each.about) for each in said(trained, *wrapped(50, np.pi))] == [("outside", ["state", "lift"])]


def test_a_few_odd_training_episodes_do_not_blunt_it():
    episodes = [recorded(episode) for episode in range(11)]
    episodes[3] = recorded(3, left=-12)
    episodes[6] = (episodes[6][0] * 57, {camera: frames[:, ::-1] for camera, frames in episodes[6][1].items()})
    trained = rig_of(episodes)
    assert [finding.cause for finding in said(trained, *recorded(50, left=4))] == ["moved", "moved"]
    like_the_odd = verdicts(compared(trained, *recorded(50, left=-12)))["rig_picture.shift", "top"]
    assert (like_the_odd.outcome, "12.5% from most training episodes" in like_the_odd.detail) == ("unclassified", True)
    assert [finding.cause for finding in said(trained, *with_top(lambda image: image[::-1]))] == ["flipped"]
    assert [finding.cause for finding in said(trained, np.add(recorded(50)[0], [1, 0, 0, 0]), {})] == ["outside"]


def frozen_top():
    states, frames = recorded(50)
    return states, frames | {"top": frames["top"][[0] * LENGTH]}


def with_state(change):
    states, frames = recorded(50)
    return change(states), frames


@pytest.mark.parametrize(
    ("case", "line", "today"),
    [
        ("rig_knock.steady", "limit = 0.3", lambda: over_time(knocked)),
        ("rig_delay.in_step", "limit = 1", lambda: over_time(late)),
        ("rig_blank.picture", "limit = 1", lambda: with_top(lambda image: image * 0)),
        ("rig_frozen.live", "limit = 2", frozen_top),
        ("rig_flipped.upright", "limit = 2", lambda: with_top(lambda image: image[::-1])),
        ("rig_picture.shift", "limit = 0.08", lambda: recorded(50, left=4)),
        ("rig_units.same", "limit = 500", lambda: with_state(lambda states: states * [1, 1, 1, 100])),
        ("rig_range.inside", "limit = 2", lambda: with_state(lambda states: np.add(states, [1, 0, 0, 0]))),
        ("rig_range.inside", "margin = 100", lambda: with_state(lambda states: np.add(states, [1, 0, 0, 0]))),
    ],
)
def test_a_limit_is_the_registrations(rig, tmp_path, case, line, today):
    (tmp_path / "mine.toml").write_text(f"claims.{case}.{line}")
    lenient = rig_of(map(recorded, range(3)), tmp_path / "mine.toml")
    assert case in dict(which("fail", compared(rig, *today())))
    assert case not in dict(which("fail", compared(lenient, *today())))


DEGREES = [180 / np.pi] * 3 + [1]


def about_the_state(then, today, **options):
    trained = rig_of((recorded(episode)[0] * then, {}) for episode in range(5))
    return [finding.what for finding in said(trained, today(recorded(50, **options)[0]), {})]


@pytest.mark.parametrize(
    ("then", "today", "words"),
    [
        (1, lambda states: states * DEGREES, ["in degrees, where training is in radians. That holds for pan, lift, p"]),
        (DEGREES, lambda states: states, ["in radians, where training is in degrees. That holds for pan, lift, p"]),
        (1, lambda states: states * [1, 1, 1, 100], ["0 to 100 in place of 0 to 1. That holds for grip."]),
        ([1, 1, 1, 100], lambda states: states, ["0 to 1 in place of 0 to 100. That holds for grip."]),
        (1, lambda states: states * [1, -1, 1, 1], ["lift is outside"]),
        (1, lambda states: np.add(states, [0, 0, 0.2, 0]), ["parked is outside what training saw, by 0.2"]),
        (1, lambda states: states * [1, 1, 1, 100] + [1, 0, 0, 0], ["That holds for grip.", "pan is outside"]),
        (1, lambda states: states * [1, np.nan, 1, 1], ["no number for lift"]),
    ],
)
def test_a_fault_of_the_state_names_its_dimensions(then, today, words):
    found = about_the_state(then, today)
    assert [each in what for each, what in zip(words, found, strict=True)] == [True] * len(words), found


def test_a_robot_that_rests_near_zero_is_not_in_other_units():
    creep = np.linspace(0, 1, LENGTH)[:, None] * [0.9, 0, 0, 0.9]
    scale = [*DEGREES[:3], 100]
    assert about_the_state(scale, lambda states: states * scale + creep, idle=True) == []
    (what,) = about_the_state(DEGREES, lambda states: states, idle=True)
    assert "in radians" in what


def line(name, within, beyond, policy="mine", **fields):
    return ToleranceRecord(policy=policy, name=name, unit="%", within=within, beyond=beyond, **fields)


@pytest.fixture(scope="module")
def shifted(rig):
    return compared(rig, *with_top(lambda image: images.shift(image, 0.05)))


@pytest.mark.parametrize(
    ("lines", "outcome", "words"),
    [
        ([line("top.shift", 0.08, 0.16)], "pass", "within the tolerance of the policy (up to 8.0%)"),
        ([line("top.shift", 0.02, 0.04)], "fail", "beyond the tolerance"),
        ([line("top.shift", 0.04, 0.08)], "fail", "undecided"),
        ([line("top.shift", None, None)], "fail", "undecided"),
        ([line("top.zoom", None, None, reliance="ignored")], "pass", "ignores this camera"),
        ([line("top.shift", None, None, reliance="undecided")], "fail", "does not show whether the policy uses"),
        ([line("top.shift", 0.02, None, reliance="weak")], "fail", "undecided"),
        ([line("side.shift", None, None, reliance="ignored")], "fail", "no line for top.shift"),
        ([line("top.shift", 0.08, None), line("top.shift", 0, 0.02, "other")], "fail", "tolerance of other"),
    ],
)
def test_a_change_is_held_against_the_sheet(shifted, lines, outcome, words):
    verdict = drift.has_not_drifted(shifted, "top", "shift", StoredSheet(lines))
    assert verdict.outcome == outcome
    assert words in verdict.findings[0].what


def test_a_move_is_one_finding_and_is_tolerated_only_as_a_whole(rig):
    comparison = compared(rig, *with_top(lambda image: images.rotation(images.shift(image, 0.05), 5, 0)))
    sheet = StoredSheet([line("top.shift", 0.08, None), line("top.rotation", 1, 2)])
    assert len(which("fail", comparison)) == 2
    assert len(changes(comparison)) == 1
    assert which("fail", comparison, sheet) == [("rig_picture.rotation", "top")]
    assert drift.has_not_drifted(comparison, "top", "shift", sheet).findings == ()


def test_a_sheet_excuses_no_flip_and_makes_no_alarm_of_noise(rig):
    flipped = compared(rig, *with_top(lambda image: image[::-1]))
    assert changes(flipped, StoredSheet([line("top.shift", None, None, reliance="ignored")])) == changes(flipped) != []
    in_place, strict = compared(rig, *recorded(50)), StoredSheet([line("top.shift", 0, 1e-9)])
    assert (which("fail", in_place, strict), which("unclassified", in_place, strict)) == (
        [],
        [("rig_picture.shift", "top")],
    )


def test_an_offset_of_the_state_is_held_against_the_sheet(rig):
    comparison = compared(rig, *with_state(lambda states: np.add(states, [0, 0, 0.2, 0])))
    assert changes(comparison, StoredSheet([line("state.parked", 0.3, None)])) == []
    (finding,) = changes(comparison, StoredSheet([line("state.parked", 0.05, 0.1)]))
    assert (finding.cause, finding.about) == ("outside", ["state", "parked"])


def write(folder, episodes, names=NAMES, video=None):
    columns = [
        {f"observation.images.{name}": pixels for name, pixels in frames.items()}
        | {"observation.state": states, "action": states[:, :4], "task": "reach"}
        for states, frames in episodes
    ]
    return write_columns(folder, columns, video=video, names={"action": NAMES, "observation.state": names})


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    return write(tmp_path_factory.mktemp("rig") / "training", list(map(recorded, range(5))), video="h264")


@pytest.fixture
def command(training, tmp_path, capsys):
    def run(today, *options, dataset=training):
        folders = ["--dataset", dataset, "--out", tmp_path / "out", "--prediction-cache", tmp_path / "cache"]
        status = main(["rig", *map(str, [today, *folders, "--junitxml", tmp_path / "rig.xml", *options])])
        return status, "".join(capsys.readouterr())

    return run


def stored(tmp_path):
    return RigResults.model_validate_json((tmp_path / "out" / "rig.json").read_text(encoding="utf-8"))


def in_junit(tmp_path, kind):
    """The names of the tests that have a <failure>, an <error> or a <skipped>."""
    cases = ElementTree.parse(tmp_path / "rig.xml").iter("testcase")
    return [case.get("name") for case in cases if case.find(kind) is not None]


def test_the_command_passes_a_fitting_video_and_leaves_a_runs_files_alone(command, rig, tmp_path):
    run = {name: name for name in ("results.json", "examples.json", "report.html", "summary.md", "states.csv")}
    (tmp_path / "out").mkdir()
    for name, text in run.items():
        (tmp_path / "out" / name).write_text(text)
    status, output = command(write(tmp_path / "<b>today", [recorded(50)], video="h264"))
    assert (status, "Today's recording fits the training data." in output) == (0, True), output
    assert {name: (tmp_path / "out" / name).read_text() for name in run} == run

    page = (tmp_path / "out" / "rig.html").read_text(encoding="utf-8")
    assert (page.count("data:image/jpeg"), "&lt;b&gt;today" in page, "<b>today" in page) == (6, True, False)
    results = stored(tmp_path)
    assert page == as_html(rig_document(results))
    assert (results.format, results.findings, {test.verdict for test in results.tests}) == (1, [], {"pass"})
    assert in_junit(tmp_path, "failure") == in_junit(tmp_path, "skipped") == []

    cases = {test.case for test in results.tests}
    registered = {name for name in read_template().generic.cases if name.startswith("rig_")}
    assert cases == {
        name for name in registered if not name.startswith(("rig_rollouts.", "rig_replay.", "rig_course."))
    }  # rollouts'
    of_columns = {
        "rig_recording.compared",
        "rig_training.usual",
        "rig_camera.present",
        "rig_state.present",
        "rig_order.same",
    }
    assert cases - of_columns == {case for case, _ in verdicts(compared(rig, *recorded(50)))}


def test_what_would_stop_a_study_is_a_finding(command, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k finite")
    states, frames = recorded(50)
    broken = states * np.float32(DEGREES), {"top": frames["top"][[0] * LENGTH]}
    status, output = command(write(tmp_path / "today", [broken], NAMES[::-1], "h264"))
    assert status == stored(tmp_path).exit_status == 1
    for words in ("side is missing", "top is frozen", "in degrees", "grip where training has pan", "4 changes"):
        assert words in output
    assert {finding.cause: finding.explains for finding in stored(tmp_path).findings} == {
        "missing": ["rig_camera.present"],
        "frozen": ["rig_frozen.live"],
        "order": ["rig_order.same"],
        "units": ["rig_units.same"],
    }
    assert in_junit(tmp_path, "failure") == [
        "test_the_camera_is_there[side-present]",
        "test_the_camera_is_live[top-live]",
        "test_the_state_is_in_the_same_order[same]",
        "test_the_state_is_in_the_same_units[same]",
    ]
    status, output = command(write(tmp_path / "wider", [(np.hstack([states, states]), frames)], None))
    assert (status, "of another size" in output, "1 change." in output) == (1, True, True)


def test_a_change_in_one_of_several_episodes_is_not_averaged_away(command, tmp_path):
    today = write(tmp_path / "today", [recorded(51), with_top(lambda image: image * 0.6)])
    status, output = command(today)
    assert (status, "Seen in episode 1 only" in output, output.count(", brightness ")) == (1, True, 1), output
    assert {camera.name: camera.today.episode for camera in stored(tmp_path).cameras}["top"] == "1"

    (tmp_path / "mine.toml").write_text("claims.rig_picture.brightness.advisory = true")
    status, output = command(today, "--registration", tmp_path / "mine.toml")
    assert (status, "does not fit the training data: 1 change. The registration" in output) == (0, True), output


def test_the_command_tells_of_a_change_that_is_of_no_one_input(command, tmp_path):
    states, frames = recorded(50)
    columns = {f"observation.images.{name}": pixels for name, pixels in frames.items()}
    columns |= {"observation.state": states, "action": states, "timestamp": np.arange(LENGTH, dtype="f4") * 2 / RATE}
    today = write_columns(tmp_path / "today", [columns], names={"action": NAMES, "observation.state": NAMES})
    status, output = command(today)
    assert (status, "The rate is 7.5 steps a second" in output) == (1, True)
    assert "The rate is 7.5 steps a second" in (tmp_path / "out" / "rig.html").read_text()


def test_what_was_not_judged_exits_0_and_is_not_said_to_fit(command, tmp_path):
    states, frames = recorded(50, idle=True)
    still = {camera: pixels[[0] * LENGTH] for camera, pixels in frames.items()}
    status, output = command(write(tmp_path / "today", [(states, still)]))
    assert (status, stored(tmp_path).decision.reason) == (0, "not_all_judged")
    assert "Could not judge whether all of today's recording fits" in output
    assert "top is not shown to be live" in output
    assert in_junit(tmp_path, "skipped")[:2] == [f"test_the_camera_is_live[{camera}-live]" for camera in CAMERAS]
    assert in_junit(tmp_path, "failure") == []
    status, output = command(tmp_path / "today", "--fail-unclassified")
    assert (status, "Could not judge whether all of today's recording fits" in output) == (10, True), output


def test_a_check_that_is_turned_off_is_not_said_to_fit(command, tmp_path):
    (tmp_path / "mine.toml").write_text("claims.rig_flipped.upright.enabled = false")
    today = write(tmp_path / "today", [with_top(lambda image: image[::-1])])
    status, output = command(today, "--registration", tmp_path / "mine.toml")
    assert (status, stored(tmp_path).decision.reason) == (0, "not_all_judged")
    assert "Some checks of top were not made: the registration turns it off." in output


def test_the_command_takes_a_sheet_of_this_robot_and_no_other(command, training, tmp_path):
    today = write(tmp_path / "today", [with_top(lambda image: image * 1.25)])
    robot = Session(StudyOptions(dataset=str(training), cache=tmp_path / "cache")).robot
    lines = [line("top.brightness", 0.3, 0.5)]
    for fields, expected, words in [
        ({"robot": robot}, 4, "holds no tolerance sheet"),
        ({"tolerances": lines}, 4, "of another robot"),
        ({"robot": robot, "tolerances": lines}, 0, "brighter is taken as dimmer"),
    ]:
        (tmp_path / "results.json").write_text(stored_run().model_copy(update=fields).model_dump_json())
        status, output = command(today, "--tolerances", tmp_path)
        assert (status, words in output) == (expected, True), output
    assert (stored(tmp_path).findings, [finding.cause for finding in stored(tmp_path).tolerated]) == ([], ["lit"])

    # The last release wrote this of an undecided camera too.
    old = {"policy": "mine", "name": "top.brightness", "unit": "%", "within": None, "beyond": None, "ignored": True}
    sheet = json.loads((tmp_path / "results.json").read_text()) | {"tolerances": [old]}
    (tmp_path / "results.json").write_text(json.dumps(sheet))
    status, output = command(today, "--tolerances", tmp_path)
    assert (status, "ignores" in output) == (1, False), output


def test_a_broken_set_up_is_one_message_and_writes_nothing(command, training, tmp_path):
    one = write(tmp_path / "one", [recorded(50)])
    for today, dataset, words in [(tmp_path / "none", training, "Today's recording"), (training, one, "it takes 3")]:
        status, output = command(today, dataset=dataset)
        assert (status, output.count("ERROR"), words in output) == (4, 1, True), output
        assert in_junit(tmp_path, "error") != []
    status, output = command(one, "--junitxml", tmp_path / "rig.xml" / "inside.xml")
    assert (status, "cannot be written" in output) == (4, True), output
    (tmp_path / "mine.toml").write_text("claims.rig_picture.shift.limit = -1")
    status, output = command(one, "--registration", tmp_path / "mine.toml")
    assert (status, output.count("ERROR"), "rig_picture.shift.limit" in output) == (4, 1, True), output
    assert not (tmp_path / "out").exists()


def test_a_change_blocks_where_python_skips_assertions(training, tmp_path):
    today = write(tmp_path / "today", [with_top(lambda image: image[::-1])])
    words = [sys.executable, "-m", "probes", "rig", today, "--dataset", training, "--prediction-cache", "cache"]
    run = subprocess.run(words, cwd=tmp_path, env=os.environ | {"PYTHONOPTIMIZE": "1"}, capture_output=True, text=True)
    assert (run.returncode, "top is flipped upside down" in run.stdout) == (1, True), run.stderr
    assert sorted(path.name for path in (tmp_path / "probes-results").iterdir()) == ["rig.html", "rig.json"]


def test_a_presets_columns_are_found_under_another_formats_names(command, tmp_path):
    (tmp_path / "few.toml").write_text("claims.rig_training.usual = { max_episodes = 4, trials = 1 }")
    demo = Session(StudyOptions(dataset="demo:fixed_cameras", cache=tmp_path / "cache")).recordings
    episode = next(demo.dataset.episodes(1, lambda _: True, selection_of(demo.wiring)))
    (states, actions), steps = demo.wiring.track(episode.numbers), range(0, len(episode.instructions), 5)
    outside, hand = (episode.frames(steps)[column] for column in demo.wiring.cameras.values())
    columns = {"exterior_image_1_left": hand, "wrist_image_left": outside}
    columns |= {"joint_position": states[::5, :7], "gripper_position": states[::5, 7:], "actions": actions[::5]}
    status, output = command(
        write_columns(tmp_path / "today", [columns]), "--registration", tmp_path / "few.toml", dataset=demo.address
    )
    assert (status, "exterior and wrist are exchanged" in output, "1 change." in output) == (1, True, True), output
