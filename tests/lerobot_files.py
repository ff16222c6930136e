"""Write episodes as a LeRobot dataset, with pyarrow and av."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from recordings import Recording

from probes.data.episodes import decode_image, encode_png

FPS = 15
UNSEEN = "observation.images.side"
CAMERAS = {
    "openpi": {
        "exterior_1": "exterior_image_1_left",
        "exterior_2": "exterior_image_2_left",
        "wrist": "wrist_image_left",
        "unseen": UNSEEN,
    },
    "droid": {
        "exterior_1": "observation.images.exterior_1_left",
        "exterior_2": "observation.images.exterior_2_left",
        "wrist": "observation.images.wrist_left",
        "unseen": UNSEEN,
    },
}

Columns = dict[str, Any]  # for each name, an array or a list with one value a step

_CHUNKS_SIZE = 2  # so that a few episodes span several chunks
_V2_PATHS = {
    "data_path": "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet",
    "video_path": "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4",
}
_V3_PATHS = {
    "data_path": "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
    "video_path": "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4",
}
CODECS = {
    # The fastest presets can repeat a frame when one flat colour follows another.
    "av1": ("libsvtav1", {"g": "2", "crf": "10", "preset": "8", "svtav1-params": "lp=1"}),
    # B-frames and distant key frames, which make seeking hard.
    "h264": ("libx264", {"crf": "10", "x264-params": "keyint=8:bframes=2:b-adapt=0:scenecut=0:threads=1"}),
    "open-gop": (
        "libx264",
        {"crf": "10", "x264-params": "open-gop=1:bframes=3:keyint=8:b-adapt=0:scenecut=0:threads=1"},
    ),
}
_COLOURS = [(r, g, b) for r in range(30, 230, 39) for g in range(30, 230, 39) for b in range(30, 230, 39)]


def make_episodes(
    lengths: Sequence[int], cameras: Sequence[str] = ("exterior_1", "exterior_2", "wrist")
) -> list[Recording]:
    """Episodes of random numbers. Among 216 frames, any two differ by far more than a codec's loss."""
    rng = np.random.default_rng(0)
    colours = iter(np.resize(np.array(_COLOURS, np.uint8), (sum(lengths) * len(cameras), 3)))
    episodes = []
    for index, length in enumerate(lengths):
        images = {camera: [_picture(next(colours)) for _ in range(length)] for camera in cameras}
        success = index % 2 == 0
        texts = (f"Put cup {index} in the café's sink", "Move the cup", "Clear the table")
        episodes.append(
            Recording(
                id=f"LAB{index}/{'success' if success else 'failure'}/2023-07-07/{index}/trajectory.h5",
                lab=f"LAB{index}",
                success=success,
                instructions=texts[: 3 - index % 4],
                joints=rng.normal(size=(length, 7)).astype(np.float32),
                gripper=rng.random(length, np.float32),
                actions=rng.random((length, 8), np.float32),
                frames=lambda steps, images=images: {c: [images[c][s] for s in steps] for c in images},
            )
        )
    return episodes


def _picture(colour: np.ndarray) -> bytes:
    pixels = np.full((64, 96, 3), colour)
    pixels[:16, :16] = 255  # shows a flip
    return encode_png(pixels)


def frame_error(one: bytes, other: bytes) -> float:
    """The mean absolute difference in the worst channel. Two frames of `make_episodes` score over 35."""
    return float(np.abs(decode_image(one).astype(int) - decode_image(other)).mean(axis=(0, 1)).max())


def signals(episode: Recording, layout: str) -> Columns:
    """The columns, other than cameras, of openpi's converter or of lerobot/droid_1.0.1."""
    joints, gripper = episode.joints.astype(np.float32), episode.gripper.astype(np.float32)[:, None]
    actions = episode.actions.astype(np.float32)
    if layout == "openpi":
        return {"joint_position": joints, "gripper_position": gripper, "actions": actions}
    first, second, third = (*episode.instructions, "", "", "")[:3]
    targets = joints + np.float32(0.2) * actions[:, :7]
    columns = {
        "language_instruction": [first] * len(joints),
        "language_instruction_2": [second] * len(joints),
        "language_instruction_3": [third] * len(joints),
        "observation.state.joint_position": joints,
        "observation.state.gripper_position": gripper,
        "observation.state": np.hstack([joints, gripper]),
        "action.joint_position": targets,
        "action.joint_velocity": actions[:, :7],
        "action.gripper_position": actions[:, 7:],
        "action": np.hstack([targets, actions[:, 7:]]),
    }
    if episode.success is not None:
        columns["is_episode_successful"] = np.full((len(joints), 1), episode.success)
    return columns


def task(episode: Recording, layout: str) -> str:
    return (*episode.instructions, "Do something" if layout == "openpi" else "")[0]


def write_lerobot(
    folder: Path,
    episodes: Sequence[Recording],
    version: str = "v2.1",
    layout: str = "openpi",
    video: str | None = None,
    *,
    paths: bool = False,
    per_file: int = 3,
    edit: Callable[[Columns], Columns] = lambda columns: columns,
) -> Path:
    """Write the episodes below `folder`, and return it.

    `layout` is "openpi" or "droid", and `video` None, "av1", "h264" or "open-gop". `paths` adds a `file_path` column,
    which neither layout has, so that ids and labs survive. In v3.0, `per_file` episodes share a file.
    `edit` changes each episode's columns before they are written.
    """
    columns = [edit(_columns(episode, layout, paths) | {"task": task(episode, layout)}) for episode in episodes]
    return write_columns(folder, columns, version, video, per_file=per_file)


def write_columns(
    folder: Path,
    episodes: Sequence[Columns],
    version: str = "v2.1",
    video: str | None = None,
    *,
    fps: float = FPS,
    names: Mapping[str, Any] | None = None,
    per_file: int = 3,
    indices: Sequence[int] | None = None,
) -> Path:
    """Write any robot's episodes below `folder`, and return it.

    A column is an array of numbers, (steps,) or (steps, width); a list of texts; or a camera's images, encoded or
    as uint8 (steps, height, width, 3). "task" is one text, or one a step. `timestamp`, `frame_index` and the like
    are added unless given, and left out if given as None. `names` has the `names` of info.json for some columns,
    and `indices` the episodes' numbers.
    """
    shared = version == "v3.0"
    templates = _V3_PATHS if shared else _V2_PATHS
    numbered = list(zip(indices or range(len(episodes)), episodes, strict=True))
    tasks: dict[str, int] = {}
    listing: list[dict[str, Any]] = []
    size = per_file if shared else 1
    for number, first in enumerate(range(0, len(episodes), size)):
        chunk, file = divmod(number if shared else numbered[first][0], _CHUNKS_SIZE)
        place = {"chunk_index": chunk, "file_index": file}
        fields = place if shared else {"episode_chunk": chunk, "episode_index": numbered[first][0]}
        group, start = [], 0
        for index, given in numbered[first : first + size]:
            columns = {name: _stored(values) for name, values in given.items() if name != "task" and values is not None}
            length, offset = len(next(iter(columns.values()))), sum(row["length"] for row in listing)
            told = given.get("task", "")
            told = [told] * length if isinstance(told, str) else told
            task_indices = [tasks.setdefault(text, len(tasks)) for text in told]
            columns |= {n: v for n, v in _bookkeeping(index, offset, task_indices, fps).items() if n not in given}
            features = {n: _feature(v, video) | {"names": (names or {}).get(n)} for n, v in columns.items()}
            videos = [name for name, feature in features.items() if feature["dtype"] == "video"]
            row = {"episode_index": index, "tasks": list(dict.fromkeys(told)), "length": length}
            frames = len(columns[videos[0]]) if videos else length
            listing.append(row | _whereabouts(place, videos, start / fps, (start + frames) / fps) if shared else row)
            group.append(columns)
            start += frames
        _write_data(folder / templates["data_path"].format(**fields), group, videos)
        for name in videos:
            path = folder / templates["video_path"].format(video_key=name, **fields)
            write_video(path, [image for columns in group for image in columns[name]], video, fps)
    info = {"codebase_version": version, "fps": fps, "total_episodes": len(episodes), "features": features}
    info |= {"chunks_size": _CHUNKS_SIZE, **templates} | ({} if video else {"video_path": None})
    _write_meta(folder / "meta", info, listing, list(tasks))
    return folder


def _stored(values: Any) -> Any:
    if isinstance(values[0], str | bytes):
        return values
    values = np.asarray(values)
    return [encode_png(image) for image in values] if values.ndim == 4 else values.reshape(len(values), -1)


def _columns(episode: Recording, layout: str, paths: bool) -> Columns:
    frames = episode.frames(range(len(episode.joints)))
    columns = signals(episode, layout) | {CAMERAS[layout][camera]: frames[camera] for camera in frames}
    return columns | ({"file_path": [f"/nfs/r2d2/{episode.id}"] * len(episode.joints)} if paths else {})


def _bookkeeping(index: int, offset: int, task_indices: list[int], fps: float) -> Columns:
    steps = np.arange(len(task_indices))[:, None]
    return {
        "timestamp": (steps / fps).astype(np.float32),
        "frame_index": steps,
        "episode_index": np.full_like(steps, index),
        "index": offset + steps,
        "task_index": np.array(task_indices)[:, None],
    }


def _whereabouts(place: dict[str, int], videos: list[str], start: float, end: float) -> dict[str, Any]:
    clip = place | {"from_timestamp": start, "to_timestamp": end}
    row = {f"data/{field}": value for field, value in place.items()}
    return row | {f"videos/{name}/{field}": value for name in videos for field, value in clip.items()}


def _feature(values: Any, video: str | None) -> dict[str, Any]:
    if isinstance(values, np.ndarray):
        return {"dtype": values.dtype.name, "shape": values.shape[1:]}
    if isinstance(values[0], str):
        return {"dtype": "string", "shape": [1]}
    return {"dtype": "video" if video else "image", "shape": decode_image(values[0]).shape}


def _array(values: Any) -> pa.Array:
    if isinstance(values, np.ndarray):
        return pa.array(values[:, 0] if values.shape[1] == 1 else list(values))
    return pa.array([value if isinstance(value, str) else {"bytes": value, "path": ""} for value in values])


def _write_data(path: Path, group: list[Columns], videos: list[str]) -> None:
    tables = [pa.table({n: _array(v) for n, v in columns.items() if n not in videos}) for columns in group]
    path.parent.mkdir(parents=True, exist_ok=True)
    with pq.ParquetWriter(path, tables[0].schema) as writer:
        for table in tables:
            writer.write_table(table)


def write_video(path: Path, images: Sequence[bytes], video: str, fps: float = FPS) -> None:
    os.environ.setdefault("SVT_LOG", "1")  # errors only
    path.parent.mkdir(parents=True, exist_ok=True)
    codec, options = CODECS[video]
    with av.open(str(path), "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream(codec, Fraction(fps).limit_denominator(1001), options=dict(options))
        stream.height, stream.width, _ = decode_image(images[0]).shape
        stream.pix_fmt = "yuv420p"
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(decode_image(image), format="rgb24")))
        container.mux(stream.encode())


def _write_meta(meta: Path, info: dict[str, Any], listing: list[dict[str, Any]], tasks: list[str]) -> None:
    meta.mkdir()
    (meta / "info.json").write_text(json.dumps(info, indent=4))
    task_rows = [{"task_index": index, "task": text} for index, text in enumerate(tasks)]
    if info["codebase_version"] != "v3.0":
        for name, rows in (("episodes", listing), ("tasks", task_rows)):
            lines = "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows)
            (meta / f"{name}.jsonl").write_text(lines, encoding="utf-8")
        return
    pq.write_table(pa.Table.from_pylist(task_rows), meta / "tasks.parquet")
    (meta / "episodes/chunk-000").mkdir(parents=True)
    for number, first in enumerate(range(0, len(listing), 4)):
        table = pa.Table.from_pylist(listing[first : first + 4])
        pq.write_table(table, meta / f"episodes/chunk-000/file-{number:03d}.parquet")
