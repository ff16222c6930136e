"""What sampling a LeRobot dataset into an empty cache costs, and then showing the states to a policy.

vga   100 episodes of three 640x480 videos
hd    10 episodes of five 1080p videos
many  1,000 of 10,000 short episodes with no camera, all in one row group
"""

import argparse
import json
import os
import resource
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from benchmarks.machine import hardware
from probes import open_study

FPS, STATE = 30, "observation.state"
CODECS = {
    "av1": ("libsvtav1", {"g": "2", "crf": "30", "preset": "12"}),  # LeRobot's default spacing and quality
    "h264": ("libx264", {"g": "30", "crf": "30", "preset": "superfast"}),
    "h264-long": ("libx264", {"g": "250", "crf": "30", "preset": "superfast"}),  # x264's default spacing
}


@dataclass(frozen=True)
class Case:
    episodes: int
    sampled: int
    steps: int
    cameras: int = 0
    size: tuple[int, int] = (0, 0)
    codec: str = ""
    videos: int = 0  # that differ; the other files are links to them, which saves only the time to write them


CASES = {
    "vga": Case(100, 100, 300, 3, (640, 480), "av1", videos=3),
    "hd": Case(10, 10, 90, 5, (1920, 1080), "h264", videos=50),
    "many": Case(10_000, 1_000, 40),
}


def numbers(episode: int, steps: int) -> dict[str, np.ndarray]:
    """Five joints and a gripper that closes and opens. The state ends with the episode and the step."""
    at = np.arange(steps)
    actions = np.sin(episode + at[:, None] / [9, 11, 13, 15, 17, 1])
    actions[:, 5] = abs(at - steps / 2) < steps / 4
    states = np.column_stack([actions[np.maximum(at - 2, 0)], np.full(steps, episode), at])
    return {"action": actions.astype(np.float32), STATE: states.astype(np.float32)}


def write_video(path: Path, case: Case, codec: str, seed: int) -> list[int]:
    """Write a pan over a scene with detail at every scale. Returns each frame's checksum, from a plain pass of av."""
    os.environ.setdefault("SVT_LOG", "1")
    (width, height), random = case.size, np.random.default_rng(seed)
    layers = [Image.fromarray(random.integers(256, size=(n, 2 * n, 3), dtype=np.uint8)) for n in (4, 16, 64, 480)]
    wide = [np.asarray(layer.resize((width + case.steps, height))) for layer in layers]
    scene = np.average(wide, 0, [8, 4, 2, 1]).astype(np.uint8)
    name, options = CODECS[codec]
    with av.open(str(path), "w") as container:
        stream: Any = container.add_stream(name, FPS, dict(options), width=width, height=height, pix_fmt="yuv420p")
        for step in range(case.steps):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(scene[:, step : step + width].copy(), "rgb24")))
        container.mux(stream.encode())
    with av.open(str(path)) as container:
        return [zlib.crc32(frame.to_ndarray(format="rgb24").tobytes()) for frame in container.decode(video=0)]


def write(folder: Path, case: Case, codec: str) -> None:
    """A v3.0 dataset with a video file an episode, and beside it the checksums of all its frames."""
    for name in ("meta/episodes", "data", "videos"):
        (folder / name).mkdir(parents=True)
    episodes = [numbers(index, case.steps) for index in range(case.episodes)]
    columns = {"episode_index": pa.array(np.repeat(np.arange(case.episodes), case.steps))}
    features = {}
    for name in ("action", STATE):
        values = np.concatenate([episode[name] for episode in episodes])
        columns[name] = pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
        features[name] = {"dtype": "float32", "shape": values.shape[1:]}
    table = pa.table(columns)
    pq.write_table(table, folder / "data/0.parquet", row_group_size=len(table))

    rows, checksums, written = [], {}, list[tuple[Path, list[int]]]()
    for index in range(case.episodes):
        row = {"episode_index": index, "length": case.steps, "data/chunk_index": 0, "data/file_index": 0}
        for number in range(case.cameras):
            camera = f"observation.images.camera_{number}"
            features[camera] = {"dtype": "video", "shape": (*case.size[::-1], 3)}
            clip = {"chunk_index": 0, "file_index": index, "from_timestamp": 0, "to_timestamp": case.steps / FPS}
            row |= {f"videos/{camera}/{key}": value for key, value in clip.items()}
            path, count = folder / f"videos/{camera}-{index}.mp4", index * case.cameras + number
            if count < case.videos:
                written.append((path, write_video(path, case, codec, count)))
            else:
                path.hardlink_to(written[count % case.videos][0])
            checksums[f"{camera}-{index}"] = written[count % case.videos][1]
        rows.append(row)
    pq.write_table(pa.Table.from_pylist(rows), folder / "meta/episodes/0.parquet")
    paths = {"data_path": "data/{file_index}.parquet", "video_path": "videos/{video_key}-{file_index}.mp4"}
    info = {"codebase_version": "v3.0", "fps": FPS, "total_episodes": case.episodes, "features": features}
    (folder / "meta/info.json").write_text(json.dumps(info | paths))
    (folder / "checksums.json").write_text(json.dumps(checksums))


class Checking:
    """A batched policy that stands still, and checks every frame that it is shown."""

    noise_shape = (FPS, 6)

    def __init__(self, folder: Path) -> None:
        self._checksums = json.loads((folder / "checksums.json").read_text())
        self.shown = self.wrong = 0

    def infer(self, obs: dict[str, Any], *, noise: np.ndarray) -> dict[str, np.ndarray]:
        return {"actions": self.infer_batch([obs], noise[None, None])[0, 0]}

    def infer_batch(self, observations: list[dict[str, Any]], noises: np.ndarray) -> np.ndarray:
        for obs in observations:
            episode, step = map(int, obs[STATE][-2:])
            for camera in obs.keys() - {STATE, "prompt"}:
                self.shown += 1
                self.wrong += zlib.crc32(obs[camera].tobytes()) != self._checksums[f"{camera}-{episode}"][step]
        return np.array([obs[STATE][:6] for obs in observations])[:, None, None] + 0.01 * np.array(noises)


def megabytes(folder: Path, pattern: str = "*") -> float:
    return sum(path.stat().st_size for path in folder.rglob(pattern) if path.is_file()) / 1e6


def measure(folder: Path, case: Case) -> None:
    policy = Checking(folder)
    with TemporaryDirectory() as cache:
        start = time.process_time()
        study = open_study(policy, folder, episodes=case.sampled, prediction_cache=cache)
        sampled = time.process_time()
        print(
            f"{len(study.sample.episodes)} of {case.episodes} episodes, {len(study.sample.states)} states: sampled in "
            f"{sampled - start:.1f} s of processor time, into {megabytes(Path(cache)):.0f} MB of cache from "
            f"{megabytes(folder, '*.mp4'):.0f} MB of video"
        )
        if case.cameras:
            study.prepare({"unchanged", "moments", "whole course"})
            print(
                f"{policy.shown} frames shown to a policy in {time.process_time() - sampled:.1f} s of processor time, "
                f"{policy.wrong} of them with other pixels than the video's"
            )
    print(f"Peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB, on {hardware()}")
    if policy.wrong:
        raise SystemExit(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("case", choices=CASES, nargs="?", default="vga")
    parser.add_argument("--codec", choices=CODECS, help="default: the case's own")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write the dataset here, or use the one that is here")
    options = parser.parse_args()
    case = CASES[options.case]
    with TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary, "data")
        if not folder.exists():
            with ProcessPoolExecutor(1) as pool:  # so that the writer's memory is not counted
                pool.submit(write, folder, case, options.codec or case.codec).result()
        measure(folder, case)


if __name__ == "__main__":
    main()
