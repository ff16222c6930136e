"""RLDS sets of any robot."""

import os
import subprocess
import sys

import numpy as np
import pytest
from rlds_files import write_examples

from probes.data.episodes import Column, Holds, Selection, decode_image
from probes.data.formats import open_dataset

PIXELS = np.random.default_rng(0).integers(256, size=(3, 8, 12, 3), dtype=np.uint8)
CAMERAS = ("observation/image", "observation/raw", "observation/packed")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    from tensorflow_datasets import features as kinds

    seen = {
        "image": kinds.Image(shape=(8, 12, 3)),
        "raw": kinds.Tensor(shape=(8, 12, 3), dtype=np.uint8),
        "packed": kinds.Tensor(shape=(8, 12, 3), dtype=np.uint8, encoding="zlib"),
        "depth": kinds.Image(shape=(8, 12, 1), dtype=np.uint16),
        "natural_language_instruction": kinds.Tensor(shape=(), dtype=np.str_),
        "instruction": kinds.Tensor(shape=(6,), dtype=np.int32),
    }
    action = {"world_vector": kinds.Tensor(shape=(3,), dtype=np.float64, encoding="bytes"), "close": np.bool_}
    features = kinds.FeaturesDict(
        {"steps": kinds.Dataset({"observation": seen, "action": action}), "attributes": {"success": np.bool_}}
    )
    steps = [
        {
            "observation": dict.fromkeys(("image", "raw", "packed"), PIXELS[step])
            | {"depth": np.zeros((8, 12, 1), np.uint16), "natural_language_instruction": text}
            | {"instruction": list((b"go" * (step == 2)).ljust(6, b"\0"))},
            "action": {"world_vector": np.full(3, step / 2), "close": step == 1},
        }
        for step, text in enumerate(["", "pick ", "drop"])
    ]
    examples = [{"steps": steps, "attributes": {"success": index == 1}} for index in range(3)]
    template = "{SPLIT}/{DATASET}.{FILEFORMAT}-{SHARD_INDEX}"
    return write_examples(tmp_path_factory.mktemp("rlds"), features, examples, 2, split="play", template=template)


def test_columns_and_what_is_left_out(folder):
    dataset = open_dataset(str(folder))
    assert (dataset.total, dataset.rate) == (3, None)
    assert dataset.columns == {
        **dict.fromkeys(CAMERAS, Column(Holds.IMAGES)),
        **dict.fromkeys(("observation/natural_language_instruction", "observation/instruction"), Column(Holds.TEXT)),
        **dict.fromkeys(("action/close", "attributes/success"), Column(Holds.NUMBERS)),
        "action/world_vector": Column(Holds.NUMBERS, 3),
    }
    assert [note.split("`")[1] for note in dataset.notes] == ["play", "observation/depth"]


def test_what_was_written_is_read(folder):
    selection = Selection(("action/world_vector", "action/close"), CAMERAS, success="attributes/success")
    episodes = {e.id: e for e in open_dataset(str(folder)).episodes(0, lambda _: True, selection)}
    assert {key: episode.success for key, episode in episodes.items()} == {"0": False, "1": True, "2": False}
    episode = episodes["2"]
    assert episode.instructions == [(), ("pick",), ("drop", "go")]
    assert episode.numbers["action/world_vector"].tolist() == [[0] * 3, [0.5] * 3, [1] * 3]
    np.testing.assert_array_equal(episode.numbers["action/close"], np.float32([[0], [1], [0]]), strict=True)
    frames = episode.frames([2, 0])
    np.testing.assert_array_equal([list(map(decode_image, frames[name])) for name in CAMERAS], [PIXELS[[2, 0]]] * 3)


@pytest.mark.slow  # a second interpreter imports TensorFlow
def test_opening_needs_no_tensorflow_and_reading_prints_none_of_its_logs(folder):
    code = (
        "import sys; from probes.data.formats import open_dataset; from probes.data.episodes import Selection;"
        "dataset = open_dataset(sys.argv[1]); print('tensorflow' in sys.modules);"
        "print(len(list(dataset.episodes(0, bool, Selection()))), file=sys.stderr)"
    )
    loud = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "0"}
    run = subprocess.run([sys.executable, "-c", code, folder], capture_output=True, text=True, env=loud)
    assert (run.stdout, run.stderr) == ("False\n", "3\n")
