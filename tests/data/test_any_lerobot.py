"""LeRobot datasets of any robot, with the flaws that real ones have."""

import json
import shutil

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lerobot_files import write_columns, write_video

from probes.data.episodes import Column, Holds, Selection, decode_image, encode_png
from probes.data.formats import open_dataset
from probes.support.errors import SetupError

CAMERA = "observation.images.top"
CHOSEN = Selection(("action",), (CAMERA,))
LISTING = "meta/episodes/chunk-000/file-000.parquet"
VERSIONS = pytest.mark.parametrize("version", ["v2.1", "v3.0"])


def pictures(numbers):
    """Each shows its number in binary, as stripes."""
    bits = np.array(numbers)[:, None] >> np.arange(8) & 1
    return np.broadcast_to((40 + 170 * bits).repeat(16, 1)[:, None, :, None], (len(bits), 64, 128, 3)).astype(np.uint8)


def shown(episode, steps):
    stripes = [decode_image(image)[32, 8::16, 0] > 128 for image in episode.frames(steps)[CAMERA]]
    return [int(bits @ 2 ** np.arange(8)) for bits in stripes]


def arm(first=0, steps=10, **changes):
    counts = np.arange(first, first + steps)
    return {"action": counts[:, None] * np.ones(3), CAMERA: pictures(counts), "task": "stack"} | changes


def read(folder, selection=CHOSEN):
    dataset = open_dataset(str(folder))
    return dataset, {episode.id: episode for episode in dataset.episodes(0, lambda _: True, selection)}


def declare(folder, features):
    path = folder / "meta/info.json"
    info = json.loads(path.read_text())
    path.write_text(json.dumps(info | {"features": info["features"] | features}))


def edit_rows(path, change):
    pq.write_table(pa.Table.from_pylist([change(row) for row in pq.read_table(path).to_pylist()]), path)


@VERSIONS
@pytest.mark.parametrize("video", [None, "h264"])
@pytest.mark.parametrize("lacking", [(), ("frame_index",), ("frame_index", "index", "timestamp")])
def test_any_rate_gaps_in_the_indices_and_no_counters(tmp_path, version, video, lacking):
    episodes = [arm(first, **dict.fromkeys(lacking)) for first in (0, 10, 20)]
    dataset, found = read(write_columns(tmp_path, episodes, version, video, fps=29.97, indices=[1, 4, 9]))
    assert (dataset.rate, dataset.total, dataset.notes, sorted(found)) == (29.97, 3, [], ["1", "4", "9"])
    assert dataset.columns == {"action": Column(Holds.NUMBERS, 3), CAMERA: Column(Holds.IMAGES)}
    np.testing.assert_array_equal(found["4"].numbers["action"], episodes[1]["action"].astype("f"), strict=True)
    assert (shown(found["4"], [9, 0, 3, 0]), found["4"].instructions) == ([19, 10, 13, 10], [("stack",)] * 10)


@pytest.mark.parametrize(
    ("names", "usable"),
    [
        (["a", "b", "c"], True),
        ([["a", "b", "c"]], True),
        ({"arm": ["a", "b"], "hand": ["c"]}, True),
        ({"c": 2, "a": 0, "b": 1}, True),
        (None, False),
        (["action"], False),
        (["a", "a", "b"], False),
    ],
)
def test_names_of_numbers(tmp_path, names, usable):
    dataset = open_dataset(str(write_columns(tmp_path, [arm()], names={"action": names})))
    assert dataset.columns["action"].names == (("a", "b", "c") if usable else ())


@VERSIONS
def test_columns_of_no_use_are_left_out_with_a_note(tmp_path, version):
    useless = {
        "observation.images.side": {"dtype": "video", "shape": [64, 128, 3]},
        "observation.images.range": {"dtype": "video", "shape": [64, 128, 1], "info": {"video.is_depth_map": True}},
        "cloud": {"dtype": "float32", "shape": [4096, 3]},
        "sound": {"dtype": "audio", "shape": [1]},
    }
    channel_first = {CAMERA: {"dtype": "video", "shape": [3, 64, 128]}}
    declare(write_columns(tmp_path, [arm()], version, "h264"), useless | channel_first)
    dataset, found = read(tmp_path)
    assert (list(dataset.columns), shown(found["0"], [5])) == (["action", CAMERA], [5])
    assert [note.split("`")[1] for note in dataset.notes] == list(useless)


@VERSIONS
@pytest.mark.parametrize("clock", [np.arange(1, 11), np.arange(10) * 1.3, np.array([0, 1, 2, 5, 6, 7, 8, 9, 10, 14])])
def test_with_one_frame_a_step_the_clock_does_not_matter(tmp_path, version, clock):
    episodes = [arm(first, timestamp=clock / 20) for first in (0, 10)]
    _, found = read(write_columns(tmp_path, episodes, version, "h264", fps=20))
    assert [number for key in "01" for number in shown(found[key], range(10))] == list(range(20))


@VERSIONS
def test_where_steps_were_dropped_and_frames_were_not_the_clock_decides(tmp_path, version):
    kept = np.array([0, 1, 4, 5, 9])
    episodes = [arm(first, action=np.zeros((5, 3)), timestamp=(kept + 0.3) / 20, frame_index=kept) for first in (0, 10)]
    _, found = read(write_columns(tmp_path, episodes, version, "h264", fps=20))
    assert shown(found["1"], range(5)) == (10 + kept).tolist()


@VERSIONS
def test_open_groups_of_pictures_give_each_frame_alone_or_together(tmp_path, version):
    _, found = read(write_columns(tmp_path, [arm(first, 37) for first in (0, 37, 74)], version, "open-gop"))
    for index, episode in found.items():
        expected = list(range(37 * int(index), 37 * int(index) + 37))
        assert [shown(episode, [step])[0] for step in range(37)] == shown(episode, range(37)) == expected


def test_damage_late_in_an_open_group_of_pictures_is_still_an_error(tmp_path):
    [path] = write_columns(tmp_path, [arm(0, 40)], video="open-gop").rglob("*.mp4")
    noise = np.random.default_rng(0).integers(256, size=(40, 64, 128, 3), dtype=np.uint8)
    write_video(path, [encode_png(pixels) for pixels in noise], "open-gop")
    with av.open(str(path)) as container:
        packet = [packet for packet in container.demux() if packet.is_keyframe][3]
    content = bytearray(path.read_bytes())
    content[packet.pos + packet.size // 2 : packet.pos + packet.size] = bytes(packet.size - packet.size // 2)
    path.write_bytes(content)
    with pytest.raises(SetupError, match="damaged"):
        read(tmp_path)[1]["0"].frames([25])


@pytest.mark.parametrize(("version", "absent", "left"), [("v2.1", "*0001.*", "023"), ("v3.0", "file-001.*", "01")])
def test_a_partial_download(tmp_path, version, absent, left):
    for path in write_columns(tmp_path, [arm()] * 4, version, "h264", per_file=2).rglob(absent):
        path.unlink()
    dataset, found = read(tmp_path)
    assert ("".join(sorted(found)), dataset.total) == (left, len(left))
    assert [note.startswith(f"{4 - len(left)} of 4 listed episodes") for note in dataset.notes] == [True]


def edit_meta(folder, name, *changes):
    path = folder / "meta" / name
    for old, new in changes:
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("info.json", "{episode_chunk", "{chunk_index"),
        ("info.json", '"chunks_size": 2', '"chunks_size": 2.0'),
        ("info.json", '"total_episodes": 3', '"total_episodes": "3"'),
        ("info.json", " 3\n", " 3.0\n"),  # in the shapes
        ("info.json", " 3\n", ' "3"\n'),
        ("episodes.jsonl", '"length": 10', '"length": 10.0'),
        ("tasks.jsonl", '"task_index": 0', '"task_index": "0"'),
    ],
)
def test_metadata_as_other_writers_spell_it(tmp_path, name, old, new):
    edit_meta(write_columns(tmp_path, [arm(0), arm(10), arm(20)], video="h264"), name, (old, new))
    dataset, found = read(tmp_path)
    assert (dataset.notes, shown(found["2"], [4]), found["2"].instructions[0]) == ([], [24], ("stack",))
    assert found["2"].numbers["action"][4].tolist() == [24] * 3


@VERSIONS
def test_with_no_task_index_the_list_of_episodes_gives_the_task(tmp_path, version):
    tasks = ["stack", "", ["lift"] * 5 + ["drop"] * 5]
    dataset, found = read(write_columns(tmp_path, [arm(task=task, task_index=None) for task in tasks], version))
    assert [set(found[key].instructions) for key in "012"] == [{("stack",)}, {()}, {("lift",)}]
    assert ["is given its first" in note for note in dataset.notes] == [True]


def test_a_listed_task_that_is_no_list(tmp_path):
    edit_meta(write_columns(tmp_path, [arm(task_index=None)]), "episodes.jsonl", ('["stack"]', '"stack"'))
    dataset, found = read(tmp_path)
    assert (found["0"].instructions[0], dataset.first_tasks()) == (("stack",), {0: "stack"})


@pytest.mark.parametrize("order", [slice(None), np.random.RandomState(0).permutation(60)])
def test_a_row_group_that_episodes_share_is_decoded_once(tmp_path, monkeypatch, order):
    write_columns(tmp_path, [arm(first) for first in range(0, 60, 10)], "v3.0", per_file=6)
    path = tmp_path / "data/chunk-000/file-000.parquet"
    pq.write_table(pq.read_table(path).take(np.arange(60)[order]), path)
    decoded, decode = [], pq.ParquetFile.read_row_group

    def counted(self, number, columns, **options):
        decoded.extend(columns)
        return decode(self, number, columns, **options)

    monkeypatch.setattr(pq.ParquetFile, "read_row_group", counted)
    for key, episode in read(tmp_path)[1].items():
        first = 10 * int(key)
        assert episode.numbers["action"][:, 0].tolist() == list(range(first, first + 10))
        assert shown(episode, [9, 0]) == [first + 9, first]
    assert (decoded.count("action"), decoded.count(CAMERA)) == (1, 1)


class TestClaims:
    @pytest.mark.parametrize("frames", [10, 1])
    def test_two_episodes_in_one_stretch_are_named_though_neither_is_sampled(self, tmp_path, frames):
        def moved(row):
            times = [name for name in row if "timestamp" in name and row["episode_index"] == 2]
            return row | {name: row[name] - frames / 15 for name in times}

        edit_rows(write_columns(tmp_path, [arm()] * 3, "v3.0", "h264") / LISTING, moved)
        with pytest.raises(SetupError, match="episodes 1 and 2 the same stretch"):
            next(open_dataset(str(tmp_path)).episodes(0, lambda name: name == "0", CHOSEN))

    def test_clips_that_are_all_shifted(self, tmp_path):
        listing = write_columns(tmp_path, [arm()] * 3, "v3.0", "h264") / LISTING
        edit_rows(listing, lambda row: row | {name: row[name] + 1 / 15 for name in row if "timestamp" in name})
        with pytest.raises(SetupError, match=r"ends at 2\.000 s.* up to 2\.067 s"):
            read(tmp_path)[1]["0"].frames([0])

    @VERSIONS
    def test_an_episode_listed_twice(self, tmp_path, version):
        with pytest.raises(SetupError, match="lists episode 1 2 times"):
            read(write_columns(tmp_path, [arm()] * 3, version, indices=[0, 1, 1]))

    def test_a_task_index_with_two_texts(self, tmp_path):
        with (write_columns(tmp_path, [arm()]) / "meta/tasks.jsonl").open("a") as file:
            file.write('{"task_index": 0, "task": "unstack"}')
        with pytest.raises(SetupError, match="has 2 different texts for task 0"):
            read(tmp_path)


@pytest.mark.parametrize("linked", [None, "data/chunk-000/episode_000000.parquet", "data/chunk-000", "data"])
def test_a_file_replaced_with_the_same_size_and_time_is_noticed_behind_links_too(tmp_path, linked):
    folder = write_columns(tmp_path / "data", [arm()])
    (folder / "data/chunk-000/loop").symlink_to(folder / "data")
    if linked:
        (folder / linked).symlink_to((folder / linked).rename(tmp_path / "blob"))
    before = open_dataset(str(folder)).fingerprint
    assert open_dataset(str(folder)).fingerprint == before
    path = (folder / "data/chunk-000/episode_000000.parquet").resolve()
    (tmp_path / "new").write_bytes(path.read_bytes()[::-1])
    shutil.copystat(path, tmp_path / "new")
    (tmp_path / "new").replace(path)
    assert open_dataset(str(folder)).fingerprint != before
