"""From a dataset to states: RLDS, sampling, filters and real episodes."""

import dataclasses
import shutil

import constructed
import fsspec
import lerobot_files
import numpy as np
import pytest
from command import Command
from fsspec.implementations.memory import MemoryFileSystem
from rlds_files import write_rlds

from probes import conditions, describe, open_study
from probes.data.recordings import open_recordings
from probes.data.sample import sample_of
from probes.data.states import COURSE, chosen_steps
from probes.registration.files import load_registration
from probes.registration.schema import Data
from probes.robots.droid import DROID
from probes.support.cache import Cache
from probes.support.errors import SetupError

EPISODES = constructed.episodes(12, cameras=constructed.CAMERAS[:3])


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_rlds(tmp_path_factory.mktemp("tfds") / "droid", EPISODES, shards=4)


@pytest.fixture
def rlds(original, tmp_path):
    return shutil.copytree(original, tmp_path / "data [1]" / "droid" / "1.0.1")


@pytest.fixture
def sampled(tmp_path):
    """Without the states of the course, which depend on the order in which a format is read."""

    def load(address, episodes=100, seed=0, **filters):
        standard = load_registration()
        changes = {"data": Data(**filters), "study": standard.study.model_copy(update={"seed": seed})}
        registration, cache = standard.model_copy(update=changes), Cache.at(tmp_path / "cache")
        sample = sample_of(open_recordings(str(address), registration, cache), episodes, registration, cache, course=1)
        return sample.only([index for index, state in enumerate(sample.states) if state.phase != COURSE])

    return load


def test_states_hold_what_was_recorded_at_their_steps(sampled, rlds):
    states = [state for state in sampled(rlds).states if state.episode.id == EPISODES[9].id]
    assert [(state.phase, state.step) for state in states] == [
        *[("early", 3), ("early", 9), ("middle", 15), ("late", 21), ("late", 27)],
        *[("start", 0), ("closing", 3), ("opening", 13)],
    ]
    last = states[4]
    assert (last.episode.lab, last.episode.success, last.inputs.prompt) == ("LAB1", False, "task 9")
    frames = (last.inputs.exterior, last.views["exterior_2"], last.inputs.wrist)
    assert [frame.pixels()[0, 0].tolist() for frame in frames] == [[9, camera, 27] for camera in range(3)]
    np.testing.assert_array_equal([last.previous, *last.recorded[:3]], EPISODES[9].actions[26:])
    assert np.isnan(last.recorded[3:]).all()


@pytest.mark.parametrize(("version", "layout"), [("v2.1", "openpi"), ("v3.0", "droid")])
def test_lerobot_gives_the_states_of_rlds(sampled, rlds, tmp_path, version, layout):
    lerobot = sampled(lerobot_files.write_lerobot(tmp_path / "lerobot", EPISODES, version, layout, paths=True))
    for ours, theirs in zip(lerobot.states, sampled(rlds).states, strict=True):
        assert (ours.episode.id, ours.step, ours.inputs, ours.views) == (
            (theirs.episode.id, theirs.step, theirs.inputs, theirs.views)
        )
        np.testing.assert_array_equal(ours.recorded, theirs.recorded)


def test_the_version_folder_its_parent_and_the_data_folder_are_one_dataset(sampled, rlds):
    shutil.copytree(rlds, rlds.with_name("1.0.0"))
    assert len({sampled(folder).recordings.dataset.fingerprint for folder in (rlds, rlds.parent, rlds.parents[1])}) == 1


def test_a_bucket_is_read_shard_by_shard_only_as_needed_and_only_once(sampled, rlds, monkeypatch):
    fetched = []

    class Bucket(MemoryFileSystem):
        def get_file(self, path, local):
            fetched.append(path)
            super().get_file(path, local)

    monkeypatch.setattr(fsspec.core, "url_to_fs", lambda address: (Bucket(), "/" + address.removeprefix("gs://")))
    Bucket().pipe({f"/bucket/droid/1.0.1/{path.name}": path.read_bytes() for path in rlds.iterdir()})
    chosen = sampled("gs://bucket/droid", 5).episodes
    assert (len(chosen), len(fetched)) == (5, 2)
    assert sampled("gs://bucket/droid", 5).episodes == chosen
    assert len(fetched) == 2
    assert any(sampled("gs://bucket/droid", 5, seed).episodes != chosen for seed in (1, 2))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.rename(f"{path}_.gstmp"), "is missing.*unfinished download"),
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "is cut or damaged"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"task", b"tusk", 1)), "is cut or damaged"),
        (lambda path: path.write_bytes(b""), "holds 0 episodes, not 3"),
    ],
)
def test_a_bad_shard_is_named_even_after_a_good_run(sampled, rlds, damage, cause):
    sampled(rlds)
    damage(next(rlds.glob("*00002-of-00004")))
    with pytest.raises(SetupError, match=f"00002-of-00004 {cause}"):
        sampled(rlds)


@pytest.mark.parametrize("name", ["dataset_info.json", "features.json"])
@pytest.mark.parametrize("content", ["{", "[]"])
def test_bad_metadata_is_named(sampled, rlds, name, content):
    (rlds / name).write_text(content)
    with pytest.raises(SetupError, match=name):
        sampled(rlds)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("dataset_info.json", '"splits"', '"parts"', "lacks the key `splits`"),
        ("features.json", '"float64"', '"int64"', "does not hold what features.json describes.*steps/"),
    ],
)
def test_whole_files_that_are_not_understood_are_not_called_damaged(sampled, rlds, name, old, new, cause):
    (rlds / name).write_text((rlds / name).read_text().replace(old, new))
    with pytest.raises(SetupError, match=cause):
        sampled(rlds)


@pytest.mark.parametrize("name", ["run[v2]", "a::b", "any*", "what?"])
def test_a_folders_name_is_no_pattern(sampled, original, tmp_path, name):
    shutil.copytree(original, tmp_path / name / "rlds" / name)
    lerobot_files.write_lerobot(tmp_path / name / name, EPISODES[:2], "v3.0", video=None)
    assert [len(sampled(tmp_path / name / folder).episodes) for folder in ("rlds", name)] == [12, 2]


@pytest.mark.parametrize(("method", "name"), [("get_file", "tfrecord"), ("_open", ".json"), ("ls", "droid")])
def test_a_lost_connection_to_a_bucket_is_not_called_damage(sampled, rlds, monkeypatch, method, name):
    def lost(self, path, *others, **options):
        if name in path:
            raise ConnectionResetError("reset by peer")
        return getattr(MemoryFileSystem, method)(self, path, *others, **options)

    MemoryFileSystem().pipe({f"/lost/droid/{path.name}": path.read_bytes() for path in rlds.iterdir()})
    bucket = type("Bucket", (MemoryFileSystem,), {method: lost, "cachable": False})()
    monkeypatch.setattr(fsspec.core, "url_to_fs", lambda address: (bucket, "/lost/droid"))
    with pytest.raises(SetupError, match=r"cannot be fetched \(ConnectionResetError.*Check the connection"):
        sampled("gs://lost/droid")


@pytest.mark.parametrize(("layout", "column"), [("openpi", "task"), ("droid", "language_instruction")])
def test_each_state_has_its_own_steps_task(sampled, tmp_path, layout, column):
    verbs = iter(["pick", "push"])

    def edit(columns):
        verb = next(verbs)
        blank = 5 if verb == "pick" else 10
        second = (
            {"language_instruction_2": [""] * 20 + [f"let go of what you {verb}"] * 10} if layout == "droid" else {}
        )
        return columns | second | {column: [""] * blank + [verb] * (20 - blank) + [f"drop, not {verb}"] * 10}

    sample = sampled(lerobot_files.write_lerobot(tmp_path / "data", EPISODES[:2], layout=layout, edit=edit))
    states = sample.states[:5]
    assert [state.inputs.prompt for state in states] == ["", "pick", "pick", "drop, not pick", "drop, not pick"]
    late = ("drop, not pick", "let go of what you pick")[: 1 + (layout == "droid")]
    assert (states[0].instructions, states[4].instructions) == ((), late)
    assert sample.episodes[0].instructions == ("pick", *late)

    def changed(name):
        return {i: inputs.prompt for i, inputs in conditions.named(name, sample).apply(sample).items() if i < 5}

    assert changed("wrong_instruction") == {2: "push", 3: "drop, not push", 4: "drop, not push"}
    assert changed("paraphrase") == (dict.fromkeys([3, 4], late[1]) if layout == "droid" else {})


def test_a_repeated_annotation_stays_as_baselines_know_it(sampled, tmp_path):
    episode = dataclasses.replace(EPISODES[0], instructions=("go", "go", "move"))
    folder = lerobot_files.write_lerobot(tmp_path / "data", [episode], layout="droid")
    assert sampled(folder).episodes[0].instructions == ("go", "go", "move")


def test_a_total_that_only_reading_corrects_holds_in_the_cache_too(sampled, tmp_path):
    info = lerobot_files.write_lerobot(tmp_path / "data", EPISODES[:5], "v3.0") / "meta/info.json"
    info.write_text(info.read_text().replace('"total_episodes": 5', '"total_episodes": 2'))
    for asked, count in ((3, 3), (3, 3), (9, 5), (2, 2)):
        sample = sampled(tmp_path / "data", asked)
        assert (len(sample.episodes), sample.reading.total, len(sample.reading.notes)) == (count, 5, 1)


def test_a_copied_camera_is_no_second_view(sampled, tmp_path):
    sample = sampled(write_rlds(tmp_path / "one", constructed.episodes(2, cameras=("exterior_1", "wrist"))))
    assert conditions.named("camera_swap", sample).apply(sample) == {}


def test_filters(sampled, rlds):
    assert len(sampled(rlds, successful_only=True).episodes) == 11
    assert {episode.lab for episode in sampled(rlds, 4, labs=["lab1", "LAB2"]).episodes} == {"LAB1", "LAB2"}
    as_copied = "D:\\raw\\" + EPISODES[3].id.replace(":", "_").replace("/", "\\")
    assert [e.id for e in sampled(rlds, episode_ids=[as_copied]).episodes] == [EPISODES[3].id]
    with pytest.raises(SetupError, match=r"episode_ids .* lacks: 77"):
        sampled(rlds, episode_ids=[as_copied, 77])
    with pytest.raises(SetupError, match=r"labs .* lacks: lab9"):
        sampled(rlds, labs=["LAB1", "LAB9"])


def test_episodes_that_share_a_scene_lend_their_instructions(sampled, rlds):
    episodes = {episode.id: episode for episode in sampled(rlds, scenes=[[EPISODES[0].id, EPISODES[5].id]]).episodes}
    assert [episodes[EPISODES[index].id].feasible[:1] for index in (0, 5, 1)] == [("task 5",), ("task 0",), ()]


@pytest.mark.parametrize(
    ("field", "column", "value"), [("actions", "actions", np.nan), ("joints", "joint_position", -np.inf)]
)
def test_a_number_that_is_not_finite_is_refused_by_its_column_and_step(sampled, tmp_path, field, column, value):
    values = getattr(EPISODES[0], field).copy()
    values[[17, 21], 3] = value
    broken = dataclasses.replace(EPISODES[0], **{field: values})
    with pytest.raises(SetupError, match=rf"10:000.* has {value} in `{column}`\[3\] at step 17\. .* at 2 of its 30"):
        sampled(lerobot_files.write_lerobot(tmp_path / "nan", [broken], paths=True))


def test_a_condition_that_changes_another_input_or_nothing_is_caught(sample):
    def mistakes(change):
        return conditions.Condition("mine", change, ("wrist",), None, "").mistakes(sample)

    assert mistakes(lambda state: state.inputs.replace(wrist=state.inputs.exterior)) == []
    assert "changed prompt" in mistakes(lambda state: state.inputs.replace(prompt="x"))[0]
    assert "changed nothing" in mistakes(lambda s: s.inputs.replace(wrist=s.inputs.wrist.map(lambda p: p)))[0]


def test_an_early_grasp():
    actions = np.arange(40.0)[:, None] * np.ones(8)
    actions[2:9], actions[20:29] = 0.9, 0
    assert [step for step in chosen_steps(actions, DROID) if step[0] in ("closing", "opening")] == [("opening", 13)]


@pytest.fixture(scope="module")
def real_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("real-cache")


@pytest.mark.parametrize(
    ("name", "counts", "baselines", "pixels"),
    [
        ("droid_100_lowres", [100, 46, 19, 13, 500], [0.2699, 0.3756, 0.2345], 64.6),
        ("droid_7", [7, 3, 3, 0, 35], [0.3720, 0.4640, 0.3051], 66.4),
    ],
)
def test_real_episodes_give_the_figures_computed_apart(unpacked, real_cache, name, counts, baselines, pixels):
    found = {e.name: e.value for e in describe(open_study("demo", unpacked / name, prediction_cache=real_cache).table)}
    assert [found[f"data.{key}"] for key in ("episodes", "annotated", "failed", "labs", "states")] == counts
    assert [round(found[f"baseline.{k}"], 4) for k in ("zero_velocity", "mean_action", "previous_action")] == baselines
    assert round(found["data.pixel_difference"], 1) == pixels


def test_droid_100s_surprises_are_plain_and_its_counts_are_published(tmp_path, unpacked, real_cache):
    (tmp_path / "cache").symlink_to(real_cache)
    probes = Command(tmp_path, unpacked / "droid_100_lowres")
    shown = probes("inspect", probes.dataset).output
    assert "54 of 100 episodes have no instruction; all 19 failures are among them" in shown
    assert "TRI, has 29" in shown
    verdicts = probes.run("-m", "published").verdicts
    assert sorted(verdicts.values()) == ["pass"] * 7 + ["skipped"] * 2
    assert probes.count("load") == 0
