"""What the JSON files of meta/ may hold. One that parses is whole, so an error names the key at fault."""

import math
import string
from typing import Any, TypeVar

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from probes.data.location import Location
from probes.support.errors import SetupError

INFO = "meta/info.json"
VERSIONS = ("v2.0", "v2.1", "v3.0")

# What a template of paths may name. Version 2 calls a chunk's number `episode_chunk`, and some of its writers do not.
_FIELDS_OF_2 = ("episode_index", "episode_chunk", "chunk_index")
_FIELDS_OF_3 = ("chunk_index", "file_index")

Model = TypeVar("Model", bound=BaseModel)


class Feature(BaseModel):
    dtype: Any = None
    shape: Any = ()
    names: Any = None
    info: dict[str, Any] | None = None
    video_info: dict[str, Any] | None = None


class _Format(BaseModel):
    codebase_version: str
    storage_format: str | None = None


class Info(_Format):
    fps: float
    total_episodes: NonNegativeInt | None = None
    chunks_size: NonNegativeInt | None = None
    data_path: str = Field(min_length=1)
    video_path: str | None = None
    features: dict[str, Feature]

    @property
    def is_shared(self) -> bool:
        """Whether episodes share files, as in version 3."""
        return self.codebase_version == "v3.0"


class ListedEpisode(BaseModel):
    """A line of episodes.jsonl."""

    episode_index: NonNegativeInt
    length: int
    tasks: Any = None


class Task(BaseModel):
    """A row of tasks.jsonl or tasks.parquet."""

    task_index: int
    task: str | None


def understood(model: type[Model], value: object, where: object) -> Model:
    """`value` as a `model`. `where` is the file, or the line of it."""
    try:
        return model.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        if not key:
            raise SetupError(f"{where} holds {repr(value)[:60]}, where keys and values belong. Mend it.") from error
        if first["type"] == "missing":
            raise SetupError(f"{where} lacks the key `{key}`. Add it, or convert the dataset again.") from error
        raise SetupError(
            f"{where}: `{key}` is {repr(first['input'])[:60]}, which was not understood. {first['msg']}. "
            "Mend it, or convert the dataset again."
        ) from error


def read_info(file: Location) -> Info:
    """meta/info.json, if it is of a format that can be read."""
    content = file.read_json()
    declared = understood(_Format, content, file)
    if declared.codebase_version not in VERSIONS:
        raise SetupError(
            f"{file} is of LeRobot version {declared.codebase_version}. "
            f"Convert the dataset to one that can be read: {', '.join(VERSIONS)}."
        )
    if declared.storage_format not in (None, "lerobot"):
        raise SetupError(
            f"{file} has the `storage_format` {declared.storage_format}, which cannot be read. "
            "Give the dataset in LeRobot's default format, of parquet files and videos."
        )
    info = understood(Info, content, file)
    if not 0 < info.fps < math.inf:
        raise SetupError(f"{file} gives {info.fps:g} frames a second. Set `fps` to the rate of the recording.")
    fields = dict.fromkeys(_FIELDS_OF_3 if info.is_shared else _FIELDS_OF_2, 0)
    _check_template(file, "data_path", info.data_path, fields)
    if not any(feature.dtype == "video" for feature in info.features.values()):
        return info.model_copy(update={"video_path": None})
    _check_template(file, "video_path", info.video_path or "", fields | {"video_key": ""})
    return info


def _check_template(file: Location, key: str, template: str, fields: dict[str, Any]) -> None:
    try:
        for _, name, _, _ in string.Formatter().parse(template):
            if name is not None and name not in fields:
                known = ", ".join(f"{{{field}}}" for field in fields)
                raise SetupError(f"{file}: `{key}` has {{{name}}}, which was not understood. It may have {known}.")
        template.format(**fields)
    except (LookupError, ValueError) as error:
        raise SetupError(f"{file}: `{key}` is {template!r}, which is no template of paths ({error}).") from error
