"""A small v3.0 copy of a LeRobot v2.1 dataset, on which a CPU can train. Run it with LeRobot 0.7.1.

    python -m benchmarks.evidence.lerobot_dataset SOURCE TARGET

LeRobot's converter needs episodes that are numbered from 0 without gaps, so they are numbered again.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

HEIGHT, WIDTH = 48, 64


def convert(source: Path, target: Path) -> None:
    from lerobot.scripts.convert_dataset_v21_to_v30 import convert_dataset

    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent) as scratch:
        copy = Path(scratch, target.name)
        _write_small_copy(source, copy)
        # Training opens a video for each sample, which is slow for a long one.
        convert_dataset(f"local/{target.name}", root=copy, push_to_hub=False, video_file_size_in_mb=1)
        copy.rename(target)


def _write_small_copy(source: Path, copy: Path) -> None:
    info = json.loads((source / "meta/info.json").read_text())
    cameras = [name for name, feature in info["features"].items() if feature["dtype"] == "video"]
    episodes = _lines(source / "meta/episodes.jsonl")
    numbers = {episode["episode_index"]: new for new, episode in enumerate(episodes)}
    frames = 0
    for old, new in numbers.items():
        table = pq.read_table(_file(source, info, "data_path", old))
        for name, values in {
            "episode_index": np.full(len(table), new),
            "index": frames + np.arange(len(table)),
        }.items():
            table = table.set_column(table.column_names.index(name), name, pa.array(values))
        frames += len(table)
        pq.write_table(table, _made(_file(copy, info, "data_path", new)))
        for camera in cameras:
            video = _made(_file(copy, info, "video_path", new, camera))
            _shrink(_file(source, info, "video_path", old, camera), video, info["fps"])
    for name in ("episodes", "episodes_stats"):
        rows = [row for row in _lines(source / f"meta/{name}.jsonl") if row["episode_index"] in numbers]
        lines = [json.dumps(row | {"episode_index": numbers[row["episode_index"]]}) for row in rows]
        _made(copy / f"meta/{name}.jsonl").write_text("\n".join(lines))
    for camera in cameras:
        info["features"][camera] |= {"shape": [HEIGHT, WIDTH, 3], "names": ["height", "width", "channels"]}
        info["features"][camera]["info"] |= {"video.height": HEIGHT, "video.width": WIDTH, "video.codec": "h264"}
    info |= {"total_episodes": len(episodes), "total_frames": frames, "splits": {"train": f"0:{len(episodes)}"}}
    (copy / "meta/info.json").write_text(json.dumps(info))
    (copy / "meta/tasks.jsonl").write_bytes((source / "meta/tasks.jsonl").read_bytes())


def _shrink(source: Path, target: Path, fps: int) -> None:
    with av.open(source) as large, av.open(target, "w") as small:
        options = {"g": "2", "bf": "0", "crf": "20", "preset": "veryfast", "threads": "1"}
        stream = small.add_stream("libx264", fps, options, width=WIDTH, height=HEIGHT, pix_fmt="yuv420p")
        scaler = av.video.reformatter.VideoReformatter()
        for step, frame in enumerate(large.decode(video=0)):
            scaled = scaler.reformat(frame, WIDTH, HEIGHT, "yuv420p", interpolation="AREA")
            scaled.pts, scaled.time_base = step, 1 / stream.codec_context.framerate
            small.mux(stream.encode(scaled))
        small.mux(stream.encode())


def _file(root: Path, info: dict[str, Any], template: str, episode: int, camera: str = "") -> Path:
    chunk = episode // info["chunks_size"]
    return root / info[template].format(episode_chunk=chunk, episode_index=episode, video_key=camera)


def _made(file: Path) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


def _lines(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_text().splitlines() if line.strip()]


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
