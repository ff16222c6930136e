import json
import shlex
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from lerobot_files import write_columns
from rig_episodes import CAMERAS, LENGTH, NAMES, RATE, recorded

from benchmarks.evidence import audit_defects as put
from benchmarks.evidence.audit import audit_verdicts, findings_of
from probes.checks.audit.dataset import audit_dataset
from probes.checks.audit.jumps import find_jumps
from probes.checks.rig.course import steps_held
from probes.commands import main
from probes.data.footage import footage_of
from probes.data.recordings import Recordings
from probes.record.audit import AuditResults
from probes.registration.files import read_template
from probes.report.as_html import as_html
from probes.report.audit import audit_document
from probes.report.rig_findings import episodes_in_words
from probes.session import Session, StudyOptions

COUNT = 12


def take(episode):
    states, frames = recorded(episode)
    small = {}
    for camera, pixels in frames.items():
        kept = pixels[:, np.arange(48) * 3 // 2][:, :, np.arange(64) * 3 // 2]
        small[camera] = np.concatenate([kept, footage_of(pixels, []).thumbnails[..., None]], axis=-1)
    return put.Take(states, states, np.arange(LENGTH) / RATE, small)


@pytest.fixture(scope="module")
def takes():
    return [take(episode) for episode in range(COUNT)]


def write(folder, episodes, **options):
    columns = []
    for each in episodes:
        images = {f"observation.images.{name}": pixels[..., :3] for name, pixels in each.frames.items()}
        timestamps = each.times.astype(np.float32)
        columns.append(images | {"observation.state": each.states, "action": each.actions, "timestamp": timestamps})
    return write_columns(folder, columns, video="h264", names={"action": NAMES, "observation.state": NAMES}, **options)


@pytest.fixture(scope="module")
def sound(takes, tmp_path_factory):
    return write(tmp_path_factory.mktemp("audit") / "sound", takes[:6])


@pytest.fixture(scope="module")
def audit(sound):
    """A function from some takes to the verdicts of their audit."""
    session = Session(StudyOptions(dataset=str(sound), cache=sound.parent / "cache"))
    read = session.recordings

    def run(episodes):
        dataset = put.InMemory(episodes, read.dataset.columns, read.wiring, "")
        return audit_verdicts(
            audit_dataset(Recordings("it", dataset, read.wiring, read.robot), session.template.generic)
        )

    return run


def named(verdicts):
    return sorted((finding.cause, sorted(map(int, finding.episodes))) for finding in findings_of(verdicts))


def with_some(takes, changes):
    return [changes.get(place, lambda same: same)(each) for place, each in enumerate(takes)]


def test_each_defect_of_a_camera_is_named_with_its_episode_alone(audit, takes):
    changes = {
        0: lambda each: put.black(each, "top", slice(None)),
        2: lambda each: put.frozen(each, "side", slice(15, None)),
        4: lambda each: put.late(each, "top", 5),
        6: lambda each: put.repeated(each, "side", 3),
        8: lambda each: put.shifted(each, "top", 0.12, 0, slice(18, None)),
        10: lambda each: put.grey(each, "side"),
    }
    expected = [
        ("black", [0]),
        ("frozen", [2]),
        ("out of step", [4]),
        ("repeats", [6]),
        ("knocked", [8]),
        ("grey", [10]),
    ]
    assert named(audit(with_some(takes, changes))) == sorted(expected)


def test_cameras_that_differ_only_by_where_the_objects_lie_are_not_called_exchanged(audit, takes):
    def with_a_box(each, top, side):
        frames = {camera: takes[0].frames["top"].copy() for camera in CAMERAS}
        frames["top"][:, :8, top : top + 8], frames["side"][:, :8, side : side + 8] = 180, 180
        return replace(each, frames=frames)

    places = [(5, 25), (5, 45), (25, 45), (25, 5)] * 3
    verdicts = audit([with_a_box(each, *place) for each, place in zip(takes, places, strict=True)])
    assert verdicts["audit_exchanged.own", ""].outcome == "unclassified"


def test_a_gripper_that_moves_out_of_view_freezes_no_camera(audit, takes):
    def only_the_gripper_moves(each):
        still = put.paused(each, len(each) - 1, RATE, [])
        states = still.states.copy()
        states[-RATE:, 3] = np.linspace(0, 1, RATE)
        return replace(still, states=states, actions=states)

    assert named(audit(with_some(takes, {3: only_the_gripper_moves}))) == []


def test_a_stuck_joint_that_moves_alone_for_a_while_is_no_dead_state(audit, takes):
    def stuck_and_alone(each):
        states, actions = each.states.copy(), each.actions.copy()
        states[2:-4], actions[2:-4, 1:] = states[2], actions[2, 1:]
        return put.stuck(replace(each, states=states, actions=actions), 0)

    found = named(audit(with_some(takes, {3: stuck_and_alone})))
    assert (("stuck", [3]) in found, ("dead", [3]) in found) == (True, False)


def test_each_defect_of_the_numbers_is_named_with_its_episode_alone(audit, takes):
    changes = {
        1: lambda each: put.slower(each, 0.93),
        3: lambda each: put.glitched(each, 1, 9, 4095),
        4: lambda each: put.glitched(each, 0, 20, np.nan),
        5: lambda each: put.paused(each, 12, 4 * RATE, []),
        7: lambda each: put.given_up(each, 0.4),
        9: lambda each: put.stuck(each, 3),
    }
    verdicts = audit([*with_some(takes, changes), takes[2]])
    expected = [("rate", [1]), ("glitch", [3, 4]), ("pause", [5]), ("given up", [7]), ("stuck", [9]), ("copy", [12])]
    assert named(verdicts) == sorted(expected)
    (glitch,) = verdicts["audit_glitches.none", ""].findings
    assert [(moment.start, moment.stop) for moment in glitch.moments] == [(9, 10), (20, 21)]


def test_cameras_that_are_exchanged_in_half_of_the_episodes_are_named_and_nothing_else(audit, takes):
    half = [1, 2, 5, 7, 8, 11]
    assert named(audit(with_some(takes, dict.fromkeys(half, put.exchanged)))) == [("exchanged", half)]


@pytest.mark.parametrize(("start", "command"), [(8, 1), (4, None)])
def test_a_change_from_some_episode_on_names_those_and_leaves_out_the_fewer(audit, takes, start, command):
    def changed(each):
        return put.shifted(put.recalibrated(each, 1, 0.17, command), "side", -0.1, 0)

    later = list(range(start, COUNT))
    verdicts = audit(with_some(takes, dict.fromkeys(later, changed)))
    assert named(verdicts) == [("calibration", later), ("moved", later)]
    for finding in findings_of(verdicts):
        assert f"from episode {start} on" in finding.what
        assert list(map(int, finding.leave_out)) == min(later, list(range(start)), key=len)


def test_what_every_episode_has_is_no_excuse(audit, takes):
    def changed(each):
        return put.frozen(put.late(put.slower(each, 0.93), "top", 6), "side", slice(0, None))

    everything = list(range(6))
    assert named(audit(list(map(changed, takes[:6])))) == [
        (each, everything) for each in ("frozen", "out of step", "rate")
    ]
    assert named(audit([put.stuck(each, 1) for each in takes[:6]])) == [("stuck", everything)]


@pytest.mark.parametrize(
    ("series", "places"),
    [
        ([0] * 8 + [1] * 8, [8]),
        ([0] * 6 + [1] * 7 + [0] * 6, [6, 13]),
        ([0] * 8 + [1] + [0] * 8, []),
        ([0] * 14 + [1] * 2, []),
        (np.linspace(0, 3, 60), []),
    ],
)
def test_a_jump_lasts_and_is_no_drift(series, places):
    assert [jump.place for jump in find_jumps(np.array(series, float)[:, None], 0.5, 3)] == places


@pytest.mark.parametrize(
    ("change", "held"), [([3, 4, 5, 4] * 2, 1), ([5, 0.1] * 8, 2), ([5, 0, 0] * 8, 3), ([0] * 9, None)]
)
def test_the_steps_for_which_a_picture_is_held(change, held):
    assert steps_held(np.array(change, float), 0.2) == held


def test_episodes_are_told_in_ranges_of_those_that_there_are():
    order = ["1", "2", "4", "5", "7", "8"]
    assert episodes_in_words(["1", "4", "5", "7"], order) == "episodes 1 and 4 to 7"
    assert episodes_in_words(order, order) == "all 6 episodes"


@pytest.fixture
def command(tmp_path, capsys):
    def run(dataset, *options):
        folders = ["--out", tmp_path / "out", "--prediction-cache", tmp_path / "cache"]
        status = main(["audit", *map(str, [dataset, *folders, "--junitxml", tmp_path / "audit.xml", *options])])
        return status, "".join(capsys.readouterr())

    return run


def stored(tmp_path):
    return AuditResults.model_validate_json((tmp_path / "out" / "audit.json").read_text(encoding="utf-8"))


def test_the_command_names_episodes_as_lerobot_numbers_them(command, takes, tmp_path):
    episodes = with_some(takes[:7], {2: lambda each: put.black(each, "top", slice(20, None))})
    folder = write(tmp_path / "<b>data", [put.slower(each, 0.9) for each in episodes], indices=[0, 1, 3, 4, 6, 10, 11])
    videos = sorted(folder.glob("videos/*/*side/episode_000010.mp4"))
    videos[0].write_bytes(videos[0].read_bytes()[:600])
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "results.json").write_text("a run's")

    status, output = command(folder)
    results = stored(tmp_path)
    assert (status, results.exit_status, (tmp_path / "out" / "results.json").read_text()) == (1, 1, "a run's"), output
    found = {finding.cause: finding.episodes for finding in results.findings}
    assert found == {"damaged": ["10"], "black": ["3"], "rate": ["0", "1", "3", "4", "6", "11"]}
    options = dict(shlex.split(line)[0].split("=") for line in output.splitlines() if line.startswith("--dataset."))
    lists = {name: json.loads(value) for name, value in options.items()}
    assert lists == {"--dataset.exclude_episodes": [3, 10], "--dataset.episodes": [0, 1, 4, 6, 11]}
    assert "Leaving episodes out does not mend this" in output

    (black,) = [finding for finding in results.findings if finding.cause == "black"]
    shots = [(shot.role, shot.episode, shot.step) for shot in black.shots]
    assert shots == [("before", "3", 19), ("at", "3", 20), ("sound", "1", 20)]
    page = (tmp_path / "out" / "audit.html").read_text(encoding="utf-8")
    assert (page == as_html(audit_document(results)), "&lt;b&gt;data" in page, "<b>data" in page) == (True, True, False)
    cases = ElementTree.parse(tmp_path / "audit.xml").iter("testcase")
    assert sum(case.find("failure") is not None for case in cases) == 3


def test_a_sound_dataset_exits_0_and_what_was_not_read_is_not_called_sound(command, audit, sound, takes, tmp_path):
    status, output = command(sound, "--fail-unclassified")
    assert (status, "No defect was found in the 6 episodes." in output) == (0, True), output
    cases = {test.case for test in stored(tmp_path).tests}
    assert cases == {case for case, _ in audit(takes[:6])}
    assert cases >= {name for name in read_template().generic.cases if name.startswith("audit_")}
    assert {test.about for test in stored(tmp_path).tests} == {"", "state", *CAMERAS}

    status, output = command(sound, "--episodes", 4, "--fail-unclassified")
    assert (status, "Could not judge whether all of the dataset is sound" in output) == (10, True), output
    assert ("Only 4 of the 6 episodes were read" in output, stored(tmp_path).keep_episodes) == (True, None)


def test_a_broken_set_up_is_one_message(command, tmp_path):
    for options, words in [((), "does not exist"), (("--episodes", 0), "--episodes must be")]:
        status, output = command(tmp_path / "none", *options)
        assert (status, output.count("ERROR"), words in output) == (4, 1, True), output
    assert not (tmp_path / "out").exists()
