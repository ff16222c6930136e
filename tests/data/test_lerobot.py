import json
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem
from fsspec.spec import AbstractBufferedFile
from lerobot_files import UNSEEN, frame_error, make_episodes, write_lerobot, write_video
from recordings import read_recordings

from probes.data.episodes import Selection, encode_png
from probes.data.lerobot.dataset import LeRobotDataset, find
from probes.data.location import Location
from probes.support.errors import SetupError

EPISODES = make_episodes([11, 6, 9, 5, 7])
ONE = EPISODES[:1]
CODEC_LOSS = 8
V2_DATA = "data/chunk-000/episode_000000.parquet"
V2_VIDEO = "videos/chunk-000/wrist_image_left/episode_000000.mp4"
V3_LISTING = "meta/episodes/chunk-000/file-000.parquet"


def open_dataset(folder):
    return LeRobotDataset(Location.at(str(folder)))


def read(folder, **columns):
    return sorted(read_recordings(open_dataset(folder), **columns), key=lambda e: e.id)


def refusal(folder, **columns):
    """The message with which reading all of a dataset ends."""
    with pytest.raises(SetupError) as caught:
        [episode.frames(range(len(episode.joints))) for episode in read(folder, **columns)]
    assert "\n" not in str(caught.value)
    return str(caught.value)


def edit_info(folder, **changes):
    path = folder / "meta/info.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_column(path, name, change):
    table = pq.read_table(path)
    values = pa.array([change(value) for value in table[name].to_pylist()])
    pq.write_table(table.drop_columns(name).append_column(name, values), path)


def renamed(**names):
    return lambda columns: {names.get(name, name): values for name, values in columns.items()}


def assert_same_numbers(episode, source):
    for field in ("joints", "gripper", "actions"):
        np.testing.assert_array_equal(getattr(episode, field), getattr(source, field), strict=True)


@pytest.mark.parametrize(
    ("version", "layout", "video"),
    [
        ("v2.0", "droid", "h264"),
        ("v2.1", "openpi", None),
        ("v2.1", "openpi", "av1"),
        ("v3.0", "openpi", None),
        ("v3.0", "droid", "av1"),
        ("v3.0", "droid", "h264"),
        ("v2.1", "droid", "open-gop"),
        ("v3.0", "droid", "open-gop"),
    ],
)
def test_what_was_written_is_read(tmp_path, version, layout, video):
    folder = write_lerobot(tmp_path / "mine", EPISODES, version, layout, video, per_file=2)
    dataset = open_dataset(folder)
    assert (dataset.format, dataset.name, dataset.total) == (f"LeRobot {version}", "mine", 5)
    for index, (episode, source) in enumerate(zip(read(folder), EPISODES, strict=True)):
        assert (episode.id, episode.lab) == (str(index), None)
        assert episode.success == (source.success if layout == "droid" else None)
        assert episode.instructions == source.instructions[: 3 if layout == "droid" else 1]
        assert_same_numbers(episode, source)
        steps = [*reversed(range(len(source.joints))), 2]
        frames, expected = episode.frames(steps), source.frames(steps)
        assert frames.keys() == expected.keys()
        for camera in expected:
            errors = [frame_error(*pair) for pair in zip(frames[camera], expected[camera], strict=True)]
            assert max(errors) <= (CODEC_LOSS if video else 0)


def test_neighbouring_frames_differ_by_more_than_the_codec_is_allowed():
    images = [image for e in EPISODES for image in e.frames(range(len(e.joints)))["wrist"]]
    assert min(map(frame_error, images, images[1:])) > 4 * CODEC_LOSS


def test_frames_stop_at_the_ends_of_an_episode_in_a_shared_video(tmp_path):
    episode = read(write_lerobot(tmp_path, EPISODES[:3], "v3.0", video="h264"))[1]
    assert episode.frames([]) == {"exterior_1": [], "exterior_2": [], "wrist": []}
    for step in (-1, 6):
        with pytest.raises(IndexError):
            episode.frames([step])


@pytest.mark.parametrize("layout", [{"row_group_size": 4}, {"write_statistics": False}])
def test_row_groups_need_not_follow_episodes(tmp_path, layout):
    path = write_lerobot(tmp_path, EPISODES[:3], "v3.0") / "data/chunk-000/file-000.parquet"
    pq.write_table(pq.read_table(path), path, **layout)
    episode = read(tmp_path)[1]
    assert_same_numbers(episode, EPISODES[1])
    assert episode.frames([5, 0]) == EPISODES[1].frames([5, 0])


def test_path_templates_are_followed(tmp_path):
    write_lerobot(tmp_path, ONE)
    (tmp_path / V2_DATA).rename(tmp_path / "0.parquet")
    edit_info(tmp_path, data_path="{episode_index}.parquet")
    assert_same_numbers(read(tmp_path)[0], ONE[0])


def test_a_path_column_gives_ids_labs_and_outcomes(tmp_path):
    write_lerobot(tmp_path, EPISODES, paths=True)
    assert [(e.id, e.lab, e.success) for e in read(tmp_path)] == [(e.id, e.lab, e.success) for e in EPISODES]
    wanted = read_recordings(open_dataset(tmp_path), 0, lambda name: name.startswith("LAB3/"))
    assert [episode.lab for episode in wanted] == ["LAB3"]


def test_success_may_be_flagged_on_the_last_step_alone(tmp_path):
    write_lerobot(tmp_path, ONE, edit=lambda columns: columns | {"done": np.arange(11)[:, None] == 10})
    assert read(tmp_path, success="done")[0].success is True


def test_the_order_is_seeded_and_favours_no_episode(tmp_path):
    dataset = open_dataset(write_lerobot(tmp_path, EPISODES, "v3.0"))

    def order(seed):
        asked = []
        assert list(dataset.episodes(seed, asked.append, Selection())) == []
        return asked

    assert order(1) == order(1) != order(2)
    assert [episode.id for episode in read_recordings(dataset, 1)] == order(1)
    # Episodes 0 to 2 share a file, and must be no likelier to be drawn together.
    pairs = Counter(frozenset(order(seed)[:2]) for seed in range(300))
    assert len(pairs) == 10
    assert 15 <= min(pairs.values()) <= max(pairs.values()) <= 45


def test_find(tmp_path):
    folder = write_lerobot(tmp_path / "mine", ONE)
    for address in (folder, folder / "meta", folder / "meta/info.json"):
        assert find(Location.at(str(address))).path == str(folder)
    assert find(Location.at(str(tmp_path))) is None


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
def test_opening_imports_nothing_heavy(tmp_path, version):
    code = (
        "import sys; from probes.data.lerobot.dataset import LeRobotDataset, Location;"
        "LeRobotDataset(Location.at(sys.argv[1]));"
        "print(sorted({'av', 'pyarrow', 'pandas', 'torch'} & set(sys.modules)))"
    )
    assert (
        subprocess.check_output(
            [sys.executable, "-c", code, write_lerobot(tmp_path, ONE, version, video="h264")]
        ).strip()
        == b"[]"
    )


@pytest.mark.parametrize("module", ["av", "pyarrow"])
def test_a_missing_library_names_the_extra(tmp_path, monkeypatch, module):
    write_lerobot(tmp_path, ONE, video="h264")
    monkeypatch.setitem(sys.modules, module, None)
    assert '".[lerobot]"' in refusal(tmp_path)


@pytest.mark.parametrize("name", ["meta/tasks.jsonl", V2_DATA, V2_VIDEO])
def test_the_fingerprint_changes_with_the_files(tmp_path, name):
    before = open_dataset(write_lerobot(tmp_path, ONE, video="h264")).fingerprint
    (tmp_path / "notes.txt").touch()
    assert open_dataset(tmp_path).fingerprint == before
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes() + b"\n")
    assert open_dataset(tmp_path).fingerprint != before


@pytest.mark.parametrize("start", [b"\xef\xbb\xbf", b"\xef\xbb\xbf\r\n"])
def test_metadata_saved_by_a_windows_editor(tmp_path, start):
    for path in (write_lerobot(tmp_path, EPISODES) / "meta").iterdir():
        path.write_bytes(start + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert [e.instructions for e in read(tmp_path)] == [e.instructions[:1] for e in EPISODES]


class TestColumns:
    def test_one_exterior_camera_is_ordinary(self, tmp_path):
        write_lerobot(tmp_path, make_episodes([3], ["exterior_1", "wrist"]))
        assert read(tmp_path)[0].frames([0]).keys() == {"exterior_1", "wrist"}
        assert "`exterior_2` does not exist. Correct `unseen`" in refusal(tmp_path, unseen="exterior_2")

    @pytest.mark.parametrize(
        ("name", "camera"),
        [(UNSEEN, "unseen"), ("exterior_2", "exterior_2"), ("exterior_image_2_left", "exterior_2")],
    )
    def test_the_unseen_camera_is_the_one_named(self, tmp_path, name, camera):
        [source] = make_episodes([3], ["exterior_1", "exterior_2", "wrist", "unseen"])
        write_lerobot(tmp_path, [source])
        assert "unseen" not in read(tmp_path)[0].frames([1])
        expected = source.frames([1])
        assert read(tmp_path, unseen=name)[0].frames([1]) == expected | {"unseen": expected[camera]}

    def test_a_choice_overrides_a_known_name(self, tmp_path):
        [episode] = read(write_lerobot(tmp_path, ONE), wrist="exterior_image_1_left")
        assert episode.frames([0])["wrist"] == ONE[0].frames([0])["exterior_1"]

    def test_eight_numbers_are_the_joints_and_then_the_gripper(self, tmp_path):
        def edit(columns):
            state = np.hstack([columns.pop("joint_position"), columns.pop("gripper_position")])
            return renamed(actions="action")(columns) | {"state": state}

        write_lerobot(tmp_path, ONE, edit=edit)
        arms = {"joint_velocity": "action", "joint_position": "state"}
        for grippers in ({}, {"gripper_action": "action", "gripper_position": "state"}):
            assert_same_numbers(read(tmp_path, **arms, **grippers)[0], ONE[0])

    @pytest.mark.parametrize(("name", "width"), [("action", 7), ("action", 8), ("actions", 7)])
    def test_velocities_are_never_guessed(self, tmp_path, name, width):
        def edit(columns):
            actions = columns.pop("actions")
            return renamed(joint_position="observation.state")(columns) | {name: actions[:, :width]}

        message = refusal(write_lerobot(tmp_path, ONE, edit=edit))
        assert ": no column is known to hold joint velocities" in message
        assert '`joint_velocity = "<column>"` under [data.columns]' in message

    def test_two_columns_that_could_be_velocities(self, tmp_path):
        write_lerobot(tmp_path, ONE, layout="droid", edit=renamed(action="actions"))
        assert "both `actions` and `action.joint_velocity` could be `joint_velocity`" in refusal(tmp_path)
        chosen = {"joint_velocity": "action.joint_velocity", "gripper_action": "action.gripper_position"}
        assert_same_numbers(read(tmp_path, **chosen)[0], ONE[0])

    def test_an_unknown_camera_is_offered(self, tmp_path):
        message = refusal(write_lerobot(tmp_path, ONE, edit=renamed(wrist_image_left="hand")))
        assert "no column is recognised as `wrist`" in message
        assert message.endswith("exterior_image_2_left, hand.")

    @pytest.mark.parametrize(
        ("columns", "cause"),
        [
            ({"wrist": "hand"}, "`hand` does not exist"),
            ({"wrist": "actions"}, "holds 8 numbers, not images"),
            ({"joint_velocity": "gripper_position"}, "holds 1 number, not 7 numbers or 8 numbers"),
            ({"gripper_action": "joint_position"}, "holds 7 numbers, not 1 number or 8 numbers"),
            ({"episode_path": "actions"}, "not text"),
        ],
    )
    def test_a_wrong_choice(self, tmp_path, columns, cause):
        message = refusal(write_lerobot(tmp_path, ONE), **columns)
        assert cause in message
        assert "[data.columns]" in message


class TestBrokenFiles:
    @pytest.mark.parametrize(
        ("changes", "cause"),
        [
            ({"fps": 30}, "has 30 frames a second"),
            ({"codebase_version": "v1.6"}, "info.json is of LeRobot version v1.6"),
            ({"fps": 0}, "info.json gives 0 frames a second"),
            ({"features": None}, "info.json: `features` is None, which was not understood"),
            ({"features": {"action": "float32"}}, "info.json: `features.action` is 'float32'"),
            ({"chunks_size": 2.5}, "info.json: `chunks_size` is 2.5"),
            ({"fps": "fast"}, "info.json: `fps` is 'fast'"),
            ({"storage_format": "lance", "data_path": None}, "has the `storage_format` lance"),
            ({"data_path": "data/{episode_index:03s}"}, "`data_path` is 'data/{episode_index:03s}', which is no"),
            ({"data_path": "data/{episode_index"}, "`data_path` is 'data/{episode_index', which is no"),
            ({"data_path": "data/{shard}.parquet"}, "info.json: `data_path` has {shard}, which was not understood"),
        ],
    )
    def test_info(self, tmp_path, changes, cause):
        edit_info(write_lerobot(tmp_path, ONE), **changes)
        assert cause in refusal(tmp_path)
        assert "damaged" not in refusal(tmp_path)

    @pytest.mark.parametrize(
        ("name", "old", "new", "cause"),
        [
            ("info.json", '"fps"', '"rate"', "info.json lacks the key `fps`"),
            ("episodes.jsonl", '"length"', '"steps"', "episodes.jsonl, line 1 lacks the key `length`"),
            ("episodes.jsonl", '"length": 11', '"length": null', "episodes.jsonl, line 1: `length` is None"),
            ("tasks.jsonl", '"task"', '"text"', "tasks.jsonl, line 1 lacks the key `task`"),
            ("tasks.jsonl", '{"task_index": 0', '[0]\n{"task_index": 0', "line 1 holds [0], where keys and values"),
        ],
    )
    def test_a_whole_file_is_not_called_damaged(self, tmp_path, name, old, new, cause):
        path = write_lerobot(tmp_path, ONE) / "meta" / name
        path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
        assert cause in refusal(tmp_path)

    @pytest.mark.parametrize("name", [V2_DATA, V2_VIDEO, "meta/episodes.jsonl", "meta/tasks.jsonl"])
    def test_a_file_that_is_cut_or_missing(self, tmp_path, name):
        path = write_lerobot(tmp_path, EPISODES[:2], video="h264") / name
        path.write_bytes(path.read_bytes()[:-40])
        message = refusal(tmp_path)
        assert message.startswith(str(path))
        assert "cut short" in message
        path.unlink()
        assert refusal(tmp_path) == f"{path} is missing. Copy or download the whole dataset again."

    def test_a_missing_list_of_episodes(self, tmp_path):
        shutil.rmtree(write_lerobot(tmp_path, ONE, "v3.0") / "meta/episodes")
        assert "meta/episodes is missing" in refusal(tmp_path)

    def test_a_missing_task(self, tmp_path):
        (write_lerobot(tmp_path, ONE) / "meta/tasks.jsonl").write_text("")
        assert "tasks.jsonl lacks task 0" in refusal(tmp_path)

    @pytest.mark.parametrize("video", ["av1", "h264", "open-gop"])
    def test_a_damaged_video(self, tmp_path, video):
        path = write_lerobot(tmp_path, ONE, video=video) / V2_VIDEO
        with av.open(str(path)) as container:
            packet = next(container.demux())
        content = bytearray(path.read_bytes())
        content[packet.pos + packet.size - 24 : packet.pos + packet.size] = bytes(24)
        path.write_bytes(content)
        assert refusal(tmp_path).startswith(f"{path} cannot be read")

    def test_a_whole_video_in_an_unknown_codec(self, tmp_path):
        path = write_lerobot(tmp_path, ONE, video="h264") / V2_VIDEO
        path.write_bytes(path.read_bytes().replace(b"avc1", b"zzzz").replace(b"avcC", b"free"))
        assert refusal(tmp_path).startswith(f"{path} is in a codec that av cannot decode")

    def test_a_video_that_is_short(self, tmp_path):
        path = write_lerobot(tmp_path, ONE, video="h264") / V2_VIDEO
        write_video(path, ONE[0].frames(range(10))["wrist"], "h264")
        assert refusal(tmp_path).startswith(f"{path} has no frame at 0.667 s")

    def test_a_clip_that_ends_before_its_episode(self, tmp_path):
        write_lerobot(tmp_path, EPISODES[:2], "v3.0", video="h264")
        edit_column(tmp_path / V3_LISTING, "videos/wrist_image_left/from_timestamp", lambda t: t + 1 / 15)
        assert "0.067 s to 0.733 s, too short for its 11 steps" in refusal(tmp_path)

    @pytest.mark.parametrize(
        ("name", "change", "cause"),
        [
            ("episode_index", lambda index: index + 1, "holds 0 steps of episode 0"),
            ("frame_index", lambda step: step // 2, "two steps of episode 0 have the same `frame_index`"),
            ("actions", lambda action: action[:7], "`actions` does not hold 8 numbers"),
            ("actions", lambda action: list(map(str, action)), "`actions` does not hold 8 numbers"),
            ("timestamp", lambda time: f"{time} s", "`timestamp` does not hold 1 number at"),
            ("task_index", lambda _: None, "`task_index` does not hold 1 number at"),
            ("episode_index", str, "`episode_index` holds string, not numbers"),
            ("gripper_position", lambda _: None, "`gripper_position` does not hold"),
            ("wrist_image_left", lambda image: image | {"bytes": None}, "holds the paths of images"),
            ("wrist_image_left", lambda image: image | {"bytes": image["bytes"][:60]}, "damaged"),
        ],
    )
    def test_a_column_that_disagrees_with_the_metadata(self, tmp_path, name, change, cause):
        edit_column(write_lerobot(tmp_path, ONE) / V2_DATA, name, change)
        message = refusal(tmp_path)
        assert message.startswith(str(tmp_path / V2_DATA))
        assert cause in message

    def test_a_column_that_the_data_lacks(self, tmp_path):
        path = write_lerobot(tmp_path, ONE) / V2_DATA
        pq.write_table(pq.read_table(path).drop_columns("actions"), path)
        assert refusal(tmp_path).startswith(f"{path} lacks the column `actions`")


class Remote(AbstractFileSystem):
    """A local folder, served by byte ranges as a hub serves it, that counts what is asked of it."""

    protocol = "remote"
    cachable = False

    def __init__(self, folder: Path):
        super().__init__()
        self.folder, self.fetched, self.online = folder, Counter(), True

    def _relative(self, info):
        return info | {"name": f"hub/{Path(info['name']).relative_to(self.folder)}"}

    def info(self, path, **_):
        return self._relative(LocalFileSystem().info(self.folder / path.removeprefix("hub/")))

    def ls(self, path, detail=True, **_):
        return [
            self._relative(i) for i in LocalFileSystem().ls(self.folder / path.removeprefix("hub").lstrip("/"), True)
        ]

    def _open(self, path, mode="rb", block_size=None, autocommit=True, cache_options=None, **options):
        return RemoteFile(self, path, mode, block_size, **options)

    def episode_files(self):
        return {name for name in self.fetched if not name.startswith("meta/")}


class RemoteFile(AbstractBufferedFile):
    def _fetch_range(self, start, end):
        if not self.fs.online:
            raise ConnectionError("no route")
        name = self.path.removeprefix("hub/")
        content = (self.fs.folder / name).read_bytes()[start:end]
        self.fs.fetched[name] += len(content)
        return content


class TestRemote:
    def test_only_the_files_of_the_wanted_episodes_are_touched(self, tmp_path):
        remote = Remote(write_lerobot(tmp_path, EPISODES, video="h264"))
        dataset = LeRobotDataset(Location(remote, "hub"))
        assert set(remote.fetched) == {"meta/info.json", "meta/episodes.jsonl"}
        [episode] = read_recordings(dataset, 0, lambda name: name == "3")
        assert remote.episode_files() == {"data/chunk-001/episode_000003.parquet"}
        episode.frames([0])
        assert [Path(name).stem for name in remote.episode_files()] == ["episode_000003"] * 4

    def test_episodes_are_read_one_at_a_time(self, tmp_path):
        remote = Remote(write_lerobot(tmp_path, EPISODES))
        list(islice(read_recordings(LeRobotDataset(Location(remote, "hub"))), 2))
        assert len(remote.episode_files()) == 2

    @pytest.mark.parametrize("video", [None, "h264"])
    def test_only_part_of_a_shared_file_is_fetched(self, tmp_path, video):
        noise = np.random.default_rng(0).integers(256, size=(11, 128, 128, 3), dtype=np.uint8)
        images = [encode_png(pixels) for pixels in noise]
        source = replace(ONE[0], frames=lambda steps: {"wrist": [images[step] for step in steps]})
        remote = Remote(write_lerobot(tmp_path, [source] * 12, "v3.0", video=video, per_file=12))
        dataset = LeRobotDataset(Location(remote, "hub"))
        [episode] = read_recordings(dataset, 0, lambda name: name == "7", exterior_1="wrist_image_left")
        assert remote.fetched.total() < 3 * len(images[0])
        episode.frames([4])
        [(name, fetched)] = remote.fetched.most_common(1)
        assert len(images[0]) < fetched < (tmp_path / name).stat().st_size / 2

    def test_a_lost_connection_is_not_called_damage(self, tmp_path):
        remote = Remote(write_lerobot(tmp_path, ONE, video="h264"))
        [episode] = read_recordings(LeRobotDataset(Location(remote, "hub")))
        remote.online = False
        with pytest.raises(SetupError, match=r"^remote://hub/videos/.*no route.*Check the connection"):
            episode.frames([0])
