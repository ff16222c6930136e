"""RLDS shards, read through tensorflow-datasets."""

import operator
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from probes.data.episodes import Column, Episode, Selection, encode_png
from probes.data.instructions import by_step, instruction_columns
from probes.data.location import Location
from probes.data.rlds_features import fields
from probes.registration.ids import Origin, origin
from probes.support.errors import SetupError, one_line, require
from probes.support.hashing import digest, seeded

Example = dict[str, Any]  # an episode's arrays, by column

_INFO, _FEATURES = "dataset_info.json", "features.json"
_TEMPLATE = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"


def find(location: Location) -> Location | None:
    """The version folder, given itself, its parent or a TFDS data folder. The newest version is taken."""
    level = [location]
    for _ in range(3):
        listings = {
            folder: _listing(folder) for folder in level if folder is location or "incomplete" not in folder.name
        }
        folders = [folder for folder, names in listings.items() if _INFO in names and "incomplete" not in folder.name]
        parents = sorted({folder.parent.path for folder in folders})
        if len(parents) > 1:
            raise SetupError(f"{location} holds several datasets. Give one of them: {', '.join(parents)}")
        if folders:
            return max(folders, key=lambda folder: [int(number) for number in re.findall(r"\d+", folder.name)])
        level = [f / name for f in listings for name, info in listings[f].items() if info["type"] == "directory"]
    return None


def _listing(folder: Location) -> dict[str, dict[str, Any]]:
    with suppress(PermissionError):  # such as lost+found
        return folder.listing()
    return {}


class RldsDataset:
    rate: float | None = None

    def __init__(self, location: Location) -> None:
        self._location = location
        self.notes: list[str] = []
        info = (location / _INFO).read_json()
        try:
            self.name: str = info["name"]
            self.format = f"RLDS {info.get('version', location.name)}"
            self._shards = self._split(info)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise SetupError(
                f"{location / _INFO} describes no split with episodes: {_not_understood(error)}"
            ) from error
        self._features = (location / _FEATURES).read_json()
        try:
            self._fields = fields(self._features)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise SetupError(
                f"{location / _FEATURES} describes no episodes with `steps`, as RLDS has them: {_not_understood(error)}"
            ) from error
        found = {name: field.column for name, field in self._fields.items()}
        self.columns: Mapping[str, Column] = {name: each for name, each in found.items() if isinstance(each, Column)}
        self.notes += [f"`{name}` is left out: {why}." for name, why in found.items() if isinstance(why, str)]
        self._instructions = instruction_columns(self.columns)
        self.total = sum(self._shards.values())
        self.fingerprint = digest(info, self._features, self._stamps())

    def _split(self, info: Any) -> dict[str, int]:
        """Each shard's name and number of episodes: of `train`, or else of the largest split."""
        if info.get("fileFormat", "tfrecord") != "tfrecord":
            raise SetupError(f"{self._location} is stored as {info['fileFormat']}. Build it as tfrecord.")
        splits = [split for split in info["splits"] if split.get("shardLengths")]
        split = max(splits, key=lambda split: (split["name"] == "train", sum(map(int, split["shardLengths"]))))
        if len(splits) > 1 or split["name"] != "train":
            names = ", ".join(f"`{each['name']}`" for each in splits)
            self.notes.append(f"Only the split `{split['name']}` is read; the dataset has {names}.")
        count = len(split["shardLengths"])
        digits = max(5, len(str(count)))
        template = split.get("filepathTemplate", _TEMPLATE).replace("{SHARD_X_OF_Y}", "{SHARD_INDEX}-of-{NUM_SHARDS}")
        known = {"DATASET": self.name, "SPLIT": split["name"], "FILEFORMAT": "tfrecord"}
        return {
            template.format(**known, SHARD_INDEX=f"{index:0{digits}}", NUM_SHARDS=f"{count:0{digits}}"): int(length)
            for index, length in enumerate(split["shardLengths"])
        }

    def _stamps(self) -> list[list[str]]:
        folders = {name[: name.rfind("/") + 1] for name in self._shards}
        stamps = {
            folder + name: stamp
            for folder in folders
            for name, stamp in (self._location / folder[:-1] if folder else self._location).stamps().items()
        }
        if missing := [name for name in self._shards if name not in stamps]:
            unfinished = " A .gstmp file shows an unfinished download." if any(".gstmp" in n for n in stamps) else ""
            raise SetupError(
                f"{self._location / missing[0]} is missing ({len(missing)} of {len(self._shards)} shards are)."
                f"{unfinished} Download the dataset again."
            )
        return [stamps[name] for name in self._shards]

    def episodes(self, seed: int, wanted: Callable[[str], bool], selection: Selection) -> Iterator[Episode]:
        """Whole shards in a seeded order. TFDS shuffles episodes as it writes them, so a shard is a fair sample."""
        names = [*selection.numbers, *selection.cameras, *filter(None, [selection.path, selection.success])]
        names += self._instructions
        if not any(self._fields[name].each_step for name in names):  # one is needed to count the steps
            names += [name for name in self.columns if self._fields[name].each_step][:1]
        parse = self._parser(names)
        shards, lengths = list(self._shards), list(self._shards.values())
        for shard in seeded(seed, "shards").permutation(len(shards)):
            for index, example in enumerate(self._examples(shards[shard], parse), sum(lengths[:shard])):
                steps = next(len(example[name]) for name in example if self._fields[name].each_step)
                path = self._each_step(example, selection.path, 1) if selection.path else []
                source = origin(_text(path[0]) if len(path) else "", index)
                if not steps:
                    note = f"Episode {source.id} is left out: it has no steps."
                    if note not in self.notes:
                        self.notes.append(note)
                elif wanted(source.id):
                    yield self._episode(example, source, steps, selection)

    def _parser(self, names: Sequence[str]) -> Callable[[Any], Example]:
        """From a record to the arrays of these columns, with images left encoded."""
        with _quiet():
            tf, tfds = _tensorflow(), require("tensorflow_datasets", "rlds")
            try:
                whole = tfds.features.FeatureConnector.from_json(self._features)
            except Exception as error:
                file = self._location / _FEATURES
                raise SetupError(f"tensorflow-datasets cannot use {file}: {_not_understood(error)}") from error
        ways = {name: self._fields[name].keys for name in names}
        chosen = {keys: reduce(operator.getitem, keys, whole) for keys in ways.values()}
        images = [keys for keys, feature in chosen.items() if isinstance(feature, tfds.features.Image)]
        decoders, nested = _nested({keys: tfds.decode.SkipDecoding() for keys in images}), _nested(chosen)
        features = tfds.features.FeaturesDict(nested | {"steps": tfds.features.Sequence(nested["steps"])})

        @tf.function(autograph=False)
        def parse(record: Any) -> Example:
            example = features.deserialize_example(record, decoders=decoders)
            return {name: reduce(operator.getitem, keys, example) for name, keys in ways.items()}

        return lambda record: {name: tensor.numpy() for name, tensor in parse(record).items()}

    def _examples(self, shard: str, parse: Callable[[Any], Example]) -> Iterator[Example]:
        tf, file, count = require("tensorflow", "rlds"), self._location / shard, 0
        try:
            with file.on_disk() as path:
                with _quiet():
                    examples = map(parse, tf.data.TFRecordDataset(str(path)))
                while True:
                    with _quiet():
                        example = next(examples, None)
                    if example is None:
                        break
                    count += 1
                    yield example
        except (OSError, tf.errors.NotFoundError, tf.errors.PermissionDeniedError) as error:
            raise SetupError(f"{file} cannot be opened ({one_line(error)}). Check that you can read it.") from error
        except tf.errors.InvalidArgumentError as error:  # the record's checksum held, so the file is whole
            cause = " ".join(error.message.strip().rpartition("\n\n")[2].split())[:400]  # after a long trace
            raise SetupError(
                f"{file} does not hold what {_FEATURES} describes ({cause}). "
                "Give the files of one version of the dataset."
            ) from error
        except tf.errors.OpError as error:
            raise SetupError(
                f"{file} is cut or damaged ({type(error).__name__} after {count} episodes). Download it again."
            ) from error
        if count != self._shards[shard]:
            raise SetupError(f"{file} holds {count} episodes, not {self._shards[shard]}. Download it again.")

    def _each_step(self, example: Example, name: str, steps: int) -> Any:
        return example[name] if self._fields[name].each_step else [example[name]] * steps

    def _episode(self, example: Example, source: Origin, steps: int, selection: Selection) -> Episode:
        values = {name: self._each_step(example, name, steps) for name in example}
        if uneven := [name for name in values if len(values[name]) != steps]:
            raise SetupError(
                f"{self._location}: episode {source.id} has {steps} steps, but {len(values[uneven[0]])} values of "
                f"`{uneven[0]}`. Build the dataset again."
            )

        def frames(at: Sequence[int]) -> dict[str, list[bytes]]:
            return {name: [_encoded(values[name][step]) for step in at] for name in selection.cameras}

        return Episode(
            id=source.id,
            lab=source.lab,
            success=bool(np.any(values[selection.success])) if selection.success else source.success,
            numbers={name: np.array(values[name], np.float32).reshape(steps, -1) for name in selection.numbers},
            instructions=by_step([map(_text, values[name]) for name in self._instructions], steps),
            frames=frames,
        )


def _not_understood(error: Exception) -> str:
    """The end of a message about a JSON file that is whole."""
    cause = f"it lacks the key `{error.args[0]}`" if isinstance(error, KeyError) else one_line(error)
    return f"{cause}. Mend it, or build the dataset again."


def _nested(leaves: Mapping[tuple[str, ...], Any]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for (*branch, last), leaf in leaves.items():
        reduce(lambda node, key: node.setdefault(key, {}), branch, tree)[last] = leaf
    return tree


def _text(value: Any) -> str:
    if not isinstance(value, bytes):
        value = value[0] if value.dtype == object else value[value != 0].astype(np.uint8).tobytes()
    return value.decode(errors="replace")


def _encoded(image: Any) -> bytes:
    return image if isinstance(image, bytes) else encode_png(image[..., 0] if image.shape[2] == 1 else image)


@contextmanager
def _quiet() -> Iterator[None]:
    """TensorFlow's C++ logs straight to file descriptor 2, in part before it reads its own setting for that."""
    sys.stderr.flush()
    terminal = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        sys.stderr.flush()
        os.dup2(terminal, 2)
        os.close(terminal)


def _tensorflow() -> Any:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    tf = require("tensorflow", "rlds")
    if tf.config.get_visible_devices("GPU"):
        tf.config.set_visible_devices([], "GPU")  # it would take the memory that the policy needs
    return tf
