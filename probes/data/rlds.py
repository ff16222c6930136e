"""DROID's RLDS shards, read through tensorflow-datasets."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from probes.data.episodes import INSTRUCTIONS, Episode
from probes.data.location import Location
from probes.registration.ids import origin
from probes.support.errors import SetupError, one_line, require
from probes.support.hashing import digest, seeded

_CAMERAS = {"exterior_1": "exterior_image_1_left", "exterior_2": "exterior_image_2_left", "wrist": "wrist_image_left"}


def find(location: Location) -> Location | None:
    """The version folder, given itself, its parent or a TFDS data folder. The newest version is taken."""
    for depth in range(3):
        found = location.fs.glob(f"{_literal(location.path)}/{'*/' * depth}dataset_info.json")
        folders = [path.rpartition("/")[0] for path in found if "incomplete" not in path.split("/")[-2]]
        parents = sorted({folder.rpartition("/")[0] for folder in folders})
        if len(parents) > 1:
            raise SetupError(f"{location} holds several datasets. Give one of them: {', '.join(parents)}")
        if folders:
            return Location(location.fs, max(folders, key=_version))
    return None


def _literal(path: str) -> str:
    return re.sub(r"([*?\[])", r"[\1]", path)


def _version(folder: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", folder.rpartition("/")[2])]


class RldsDataset:
    def __init__(self, location: Location, columns: Mapping[str, str]) -> None:
        self._location = location
        self._cameras = _CAMERAS | {role: name for role, name in columns.items() if role in (*_CAMERAS, "unseen")}
        if self._cameras.get("unseen") == "exterior_2":
            self._cameras["unseen"] = self._cameras["exterior_2"]
        if unused := columns.keys() - self._cameras.keys():
            raise SetupError(f"data.columns.{min(unused)}: in RLDS, only cameras can be mapped.")
        info = (location / "dataset_info.json").read_json()
        try:
            self.name: str = info["name"]
            self.format = f"RLDS {info['version']}"
            (train,) = (split for split in info["splits"] if split["name"] == "train")
            self._lengths = [int(length) for length in train["shardLengths"]]
        except (KeyError, TypeError, ValueError) as error:
            raise SetupError(
                f"{location / 'dataset_info.json'} describes no `train` split ({one_line(error)}). Copy it again."
            ) from error
        count = len(self._lengths)
        self._shards = [f"{self.name}-train.tfrecord-{i:05d}-of-{count:05d}" for i in range(count)]
        self.total = sum(self._lengths)
        self.fingerprint = digest(info, self._stamps())

    def _stamps(self) -> list[list[str]]:
        stamps = self._location.stamps()
        if missing := [name for name in self._shards if name not in stamps]:
            unfinished = " A .gstmp file shows an unfinished download." * any(".gstmp" in n for n in stamps)
            raise SetupError(
                f"{self._location / missing[0]} is missing ({len(missing)} of {len(self._shards)} shards are)."
                f"{unfinished} Download the dataset again."
            )
        return [stamps[name] for name in self._shards]

    def episodes(self, seed: int, wanted: Callable[[str], bool]) -> Iterator[Episode]:
        """Whole shards in a seeded order. TFDS shuffles episodes as it writes them, so a shard is a fair sample."""
        parse = self._parser()
        for shard in seeded(seed, "shards").permutation(len(self._shards)):
            first = sum(self._lengths[:shard])
            for index, example in enumerate(self._examples(shard, parse), first):
                if wanted((episode := self._episode(example, index)).id):
                    yield episode

    def _parser(self) -> Callable[[Any], Any]:
        """From a record to arrays, with every image left encoded."""
        tf, tfds = _tensorflow(), require("tensorflow_datasets", "rlds")
        file = self._location / "features.json"
        content = file.read_json()
        try:
            features = tfds.features.FeatureConnector.from_json(content)
        except Exception as error:
            raise SetupError(f"{file} cannot be read ({one_line(error)}). Copy it again.") from error
        decoders = {"steps": tfds.decode.SkipDecoding()}
        parse = tf.function(lambda record: features.deserialize_example(record, decoders=decoders))
        return lambda record: tf.nest.map_structure(lambda tensor: tensor.numpy(), parse(record))

    def _examples(self, shard: int, parse: Callable[[Any], Any]) -> Iterator[Any]:
        tf, file, count = _tensorflow(), self._location / self._shards[shard], 0
        try:
            with file.on_disk() as path:
                for record in tf.data.TFRecordDataset(str(path)):
                    count += 1
                    yield parse(record)
        except (tf.errors.OpError, OSError) as error:
            raise SetupError(
                f"{file} is cut or damaged ({type(error).__name__} after {count} episodes). Download it again."
            ) from error
        if count != self._lengths[shard]:
            raise SetupError(f"{file} holds {count} episodes, not {self._lengths[shard]}. Download it again.")

    def _episode(self, example: Any, index: int) -> Episode:
        try:
            steps = example["steps"]
            seen, commanded = steps["observation"], steps["action_dict"]
            # The field `action` is a Cartesian position, whatever its description says.
            actions = np.column_stack([commanded["joint_velocity"], commanded["gripper_position"]])
            joints, gripper = seen["joint_position"], seen["gripper_position"].reshape(-1)
            images = {
                role: seen[name]
                for role, name in self._cameras.items()
                if name in seen or name != _CAMERAS["exterior_2"]
            }
        except KeyError as error:
            raise SetupError(f"{self._location} is not in DROID's schema: it has no field {error}.") from error

        def frames(at: Sequence[int]) -> dict[str, list[bytes]]:
            return {role: [encoded[step] for step in at] for role, encoded in images.items()}

        path = example.get("episode_metadata", {}).get("file_path", b"").decode(errors="replace")
        texts = [text.decode(errors="replace").strip() for key in INSTRUCTIONS for text in steps.get(key, [])[:1]]
        return Episode(*origin(path, index), tuple(filter(None, texts)), joints, gripper, actions, frames)


def _tensorflow() -> Any:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    tf = require("tensorflow", "rlds")
    if tf.config.get_visible_devices("GPU"):
        tf.config.set_visible_devices([], "GPU")  # it would take the memory that the policy needs
    return tf
