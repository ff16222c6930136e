"""A made-up rig: two cameras on a patterned table, and an arm that crosses it past an object."""

from functools import cache

import numpy as np
import pytest
from lerobot_files import write_columns
from scipy import ndimage
from stored_runs import stored_run

from probes.checks.rig.comparison import Rig
from probes.checks.rig.remarks import Cause, Standing
from probes.checks.rig.sheet import StoredSheet
from probes.checks.rig.takes import frame_steps, take_of
from probes.commands import main
from probes.conditions import images
from probes.data.recordings import selection_of
from probes.record import ToleranceRecord
from probes.session import Session, StudyOptions

NAMES, CAMERAS, LENGTH, MARGIN = ["pan", "lift", "parked", "grip"], ("top", "side"), 24, 12


@cache
def table(seed):
    random = np.random.RandomState(seed)
    shade, hue = (ndimage.gaussian_filter(random.randn(72 + 2 * MARGIN, 96 + 2 * MARGIN), size) for size in (1.5, 5))
    return 120 + (22 * shade / shade.std())[..., None] + (12 * hue / hue.std())[..., None] * [1, 0, -1]


def recorded(episode, *, left=0, scene=0, idle=False):
    """`left` takes the pictures that many pixels further to the left of the table, so they move to the right."""
    random = np.random.RandomState(episode)
    time = np.zeros(LENGTH) if idle else np.linspace(0, 1, LENGTH)
    reach = random.uniform(0.9, 1.1)
    states = np.column_stack([time * reach, 0.5 + 0.8 * time**2 * reach, 0 * time + 0.3, np.sin(np.pi * time)])
    frames = {}
    for place, camera in enumerate(CAMERAS):
        view = table(scene + place)[MARGIN:-MARGIN, MARGIN - left : MARGIN - left + 96]
        pixels = view * random.uniform(0.98, 1.02) + random.normal(0, 1, (LENGTH, 72, 96, 1))
        y, x = random.randint(5, 55), random.randint(5, 80)
        pixels[:, y : y + 12, x : x + 12] = random.uniform(30, 220, 3)
        for frame, column in zip(pixels, (10 + 60 * states[:, 0]).astype(int), strict=True):
            frame[30:, column : column + 9] = 40
        frames[camera] = pixels.clip(0, 255).astype(np.uint8)
    return states.astype(np.float32), frames


def take(states, frames, like=()):
    steps = frame_steps(len(states))
    return take_of("it", states, len(states), {name: [each[s] for s in steps] for name, each in frames.items()}, like)


def rig_of(episodes):
    return Rig([take(*episode) for episode in episodes], NAMES, [0, 1, 3])


@pytest.fixture(scope="module")
def rig():
    return rig_of(map(recorded, range(8)))


def said(rig, states, frames, standing=Standing.CHANGED):
    return [remark for remark in rig.compare(take(states, frames, rig.takes)).remarks if remark.standing is standing]


def with_top(change, **options):
    states, frames = recorded(50, **options)
    return states, frames | {"top": np.array([change(frame) for frame in frames["top"]]).clip(0, 255).astype(np.uint8)}


@pytest.mark.parametrize("episode", [0, 50, 51, 52])
def test_an_object_in_another_place_is_no_alarm_and_all_is_judged(rig, episode):
    assert {remark.standing for remark in rig.compare(take(*recorded(episode))).remarks} == {Standing.FITS}


@pytest.mark.parametrize(
    ("change", "cause", "words"),
    [
        (lambda image: image[:, ::-1], Cause.FLIPPED, "left to right"),
        (lambda image: image[::-1], Cause.FLIPPED, "upside down"),
        (lambda image: image[::-1, ::-1], Cause.FLIPPED, "half a turn"),
        (lambda image: image[..., ::-1], Cause.BGR, "BGR"),
        (lambda image: image // 100, Cause.BLACK, "black"),
        (lambda image: image[:, :72], Cause.SIZE, "72x72, and 96x72 in training. That is another aspect"),
        (lambda image: image.repeat(2, 0).repeat(2, 1), Cause.SIZE, "192x144"),
        (lambda image: np.rot90(image).repeat(4, 1)[:72, ::3], Cause.OTHER_VIEW, "did not see"),
    ],
)
def test_one_fault_of_a_camera_is_one_finding(rig, change, cause, words):
    (remark,) = said(rig, *with_top(change))
    assert (remark.about, remark.cause) == (("top",), cause)
    assert words in remark.what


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
    (remark,) = said(rig, *with_top(lambda image: change(image, dose, *way)))
    assert {each.name: each.dose for each in remark.measures if each.is_real} == {
        change.__name__: pytest.approx(dose, abs=error)
    }
    assert words in remark.what


def test_a_crop_from_further_left_is_a_shift_to_the_right(rig):
    top, _ = said(rig, *recorded(50, left=6))
    assert top.measures[0].dose == pytest.approx(6 / 96, abs=0.002)
    assert "of its width to the right. " in top.what


def test_two_faults_are_both_named(rig):
    remarks = said(rig, *with_top(lambda image: images.shift(image, 0.05)[::-1, :, ::-1]))
    assert [remark.cause for remark in remarks] == [Cause.FLIPPED, Cause.BGR, Cause.MOVED]


def test_exchanged_cameras_are_one_finding_and_so_is_one_that_is_read_twice(rig):
    states, frames = recorded(50)
    (both,) = said(rig, states, {"top": frames["side"], "side": frames["top"]})
    (one,) = said(rig, states, frames | {"top": frames["side"]})
    assert [(r.cause, r.about) for r in (both, one)] == [(Cause.EXCHANGED, a) for a in (("side", "top"), ("top",))]


@pytest.mark.parametrize(("start", "words"), [(0, "all through"), (LENGTH // 2, "for part of")])
def test_a_picture_that_stays_while_the_robot_moves_is_frozen(rig, start, words):
    states, frames = recorded(50)
    frames["top"][start:] = frames["top"][start]
    (remark,) = said(rig, states, frames)
    assert remark.cause is Cause.FROZEN
    assert words in remark.what


@pytest.mark.parametrize("length", [1, LENGTH])
def test_an_idle_recording_is_compared_but_cannot_show_that_a_camera_is_live(rig, length):
    states, frames = recorded(50, idle=True)
    assert said(rig, states[:length], frames) == []
    frames = {name: pixels[[0] * LENGTH] for name, pixels in frames.items()}
    assert [r.cause for r in said(rig, states[:length], frames, Standing.NOT_JUDGED)] == [Cause.FROZEN] * 2
    states, frames = with_top(lambda image: images.shift(image, 0.05), idle=True)
    assert [remark.cause for remark in said(rig, states[:length], frames)] == [Cause.MOVED]


def test_each_pose_that_training_saw_fits_and_one_between_them_does_not():
    two_poses = rig_of(recorded(episode, left=10 * (episode % 2)) for episode in range(8))
    assert [len(said(two_poses, *recorded(50, left=left))) for left in (0, 10, 5)] == [0, 0, 2]


def test_a_new_scene_in_every_episode_is_not_judged():
    scenes, today = rig_of(recorded(episode, scene=2 * episode) for episode in range(6)), recorded(50, scene=50)
    assert said(scenes, *today) == []
    assert [remark.about for remark in said(scenes, *today, Standing.FITS)] == [("state",)]
    assert [remark.about for remark in said(scenes, *today, Standing.NOT_JUDGED)] == [("top",), ("side",)]


def test_where_training_has_every_light_it_is_not_said_to_fit():
    lights = [(recorded(place)[0], {"top": recorded(place)[1]["top"] // 2**place}) for place in range(3)]
    states, frames = recorded(50)
    remarks = said(rig_of(lights), states, {"top": frames["top"]}, Standing.NOT_JUDGED)
    assert Cause.LIT in [remark.cause for remark in remarks]


DEGREES = [180 / np.pi] * 3 + [1]


def about_the_state(then, today, **options):
    trained = rig_of((recorded(episode)[0] * then, {}) for episode in range(5))
    return [remark.what for remark in said(trained, today(recorded(50, **options)[0]), {})]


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


@pytest.mark.parametrize(
    ("lines", "standing", "words"),
    [
        ([line("top.shift", 0.08, 0.16)], Standing.TOLERATED, "within the tolerance of the policy (up to 8.0%)"),
        ([line("top.shift", 0.02, 0.04)], Standing.CHANGED, "beyond the tolerance"),
        ([line("top.shift", 0.04, 0.08)], Standing.CHANGED, "undecided"),
        ([line("top.shift", None, None)], Standing.CHANGED, "undecided"),
        ([line("top.zoom", 0.5, None, ignored=True)], Standing.TOLERATED, "ignores this camera"),
        ([line("side.shift", 0.5, None, ignored=True)], Standing.CHANGED, "no line for top.shift"),
        ([line("top.shift", 0.08, None), line("top.shift", 0, 0.02, "other")], Standing.CHANGED, "tolerance of other"),
    ],
)
def test_a_change_is_held_against_the_sheet(rig, lines, standing, words):
    (moved,) = said(rig, *with_top(lambda image: images.shift(image, 0.05)))
    (remark,) = StoredSheet(lines).applied(moved)
    assert remark.standing is standing
    assert words in remark.what


def test_a_sheet_excuses_no_flip_and_makes_no_alarm_of_noise(rig):
    (flipped,) = said(rig, *with_top(lambda image: image[::-1]))
    assert list(StoredSheet([line("top.shift", 0.5, None, ignored=True)]).applied(flipped)) == [flipped]
    in_place = said(rig, *recorded(50), Standing.FITS)[0]
    remarks = StoredSheet([line("top.shift", 0, 1e-9)]).applied(in_place)
    assert [remark.standing for remark in remarks] == [Standing.FITS, Standing.NOT_JUDGED]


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
        status = main(["rig", *map(str, [today, *folders, *options])])
        return status, "".join(capsys.readouterr())

    return run


def test_the_command_passes_a_fitting_video_and_writes_a_page_in_which_text_stays_text(command, tmp_path):
    status, output = command(write(tmp_path / "<b>today", [recorded(50)], video="h264"))
    assert (status, "Today's recording fits the training data." in output) == (0, True), output
    page = (tmp_path / "out" / "rig.html").read_text()
    assert (page.count("data:image/jpeg"), "&lt;b&gt;today" in page, "<b>today" in page) == (6, True, False)


def test_what_would_stop_a_study_is_a_finding(command, tmp_path):
    states, frames = recorded(50)
    broken = states * np.float32(DEGREES), {"top": frames["top"][[0] * LENGTH]}
    status, output = command(write(tmp_path / "today", [broken], NAMES[::-1], "h264"))
    assert status == 1
    for words in ("side is missing", "top is frozen", "in degrees", "grip where training has pan", "4 changes"):
        assert words in output
    status, output = command(write(tmp_path / "wider", [(np.hstack([states, states]), frames)], None))
    assert (status, "of another size" in output, "1 change." in output) == (1, True, True)


def test_a_change_in_one_of_several_episodes_is_not_averaged_away(command, tmp_path):
    status, output = command(write(tmp_path / "today", [recorded(51), with_top(lambda image: image * 0.6)]))
    assert (status, "Seen in episode 1 only" in output, "top is lit as in training" in output) == (1, True, False)


def test_the_command_takes_a_sheet_of_this_robot_and_no_other(command, training, tmp_path):
    today = write(tmp_path / "today", [with_top(lambda image: image * 1.25)])
    robot = Session(StudyOptions(dataset=str(training), cache=tmp_path / "cache")).robot
    lines = [line("top.brightness", 0.3, 0.5)]
    for stored, expected, words in [
        ({"robot": robot, "tolerances": lines}, 0, "brighter is taken as dimmer"),
        ({"robot": robot}, 4, "holds no tolerance sheet"),
        ({"tolerances": lines}, 4, "of another robot"),
    ]:
        (tmp_path / "results.json").write_text(stored_run().model_copy(update=stored).model_dump_json())
        status, output = command(today, "--tolerances", tmp_path)
        assert (status, words in output) == (expected, True), output


def test_a_broken_set_up_is_one_message_and_writes_nothing(command, training, tmp_path):
    one = write(tmp_path / "one", [recorded(50)])
    for today, dataset, words in [(tmp_path / "none", training, "Today's recording"), (training, one, "it takes 3")]:
        status, output = command(today, dataset=dataset)
        assert (status, output.count("ERROR"), words in output) == (4, 1, True), output
    assert not (tmp_path / "out").exists()


def test_a_presets_columns_are_found_under_another_formats_names(command, tmp_path, monkeypatch):
    monkeypatch.setattr("probes.checks.rig.takes.SURVEYED", 4)
    demo = Session(StudyOptions(dataset="demo:fixed_cameras", cache=tmp_path / "cache")).recordings
    episode = next(demo.dataset.episodes(1, lambda _: True, selection_of(demo.wiring)))
    (states, actions), steps = demo.wiring.track(episode.numbers), range(0, len(episode.instructions), 5)
    outside, hand = (episode.frames(steps)[column] for column in demo.wiring.cameras.values())
    columns = {"exterior_image_1_left": hand, "wrist_image_left": outside}
    columns |= {"joint_position": states[::5, :7], "gripper_position": states[::5, 7:], "actions": actions[::5]}
    status, output = command(write_columns(tmp_path / "today", [columns]), dataset=demo.address)
    assert (status, "exterior and wrist are exchanged" in output, "1 change." in output) == (1, True, True), output
