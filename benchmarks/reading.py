"""Time to sample 100 LeRobot episodes of three 640x480 videos into an empty cache."""

import argparse
import io
import json
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from benchmarks.machine import hardware
from probes.data.sample import load_sample
from probes.registration.files import load_registration
from probes.support.cache import Cache

STEPS, FPS = 300, 15
CAMERAS = ("exterior_image_1_left", "exterior_image_2_left", "wrist_image_left")
CODECS = {
    "av1": ("libsvtav1", {"g": "2", "crf": "30", "preset": "12"}),  # LeRobot's default spacing and quality
    "h264": ("libx264", {"g": "30", "crf": "23", "preset": "veryfast"}),
}


def video(codec: str) -> bytes:
    """A pan over a scene with detail at every scale, and a sensor's grain."""
    os.environ.setdefault("SVT_LOG", "1")
    random, size = np.random.default_rng(0), (640 + STEPS, 480)
    layers = [Image.fromarray(random.integers(256, size=(n, 2 * n, 3), dtype=np.uint8)) for n in (4, 16, 64, 480)]
    scene = np.average([np.asarray(layer.resize(size)) for layer in layers], 0, [8, 4, 2, 1]).astype(np.uint8)
    buffer, (name, options) = io.BytesIO(), CODECS[codec]
    with av.open(buffer, "w", "mp4") as container:
        stream = container.add_stream(name, FPS, options=dict(options), width=640, height=480, pix_fmt="yuv420p")
        for step in range(STEPS):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(scene[:, step : step + 640].copy(), "rgb24")))
        container.mux(stream.encode())
    return buffer.getvalue()


def write(folder: Path, episodes: int, codec: str) -> None:
    """Every video is a link to one. The gripper closes and opens, so that an episode gives 8 states."""
    for name in ("meta", "data", "videos"):
        (folder / name).mkdir(parents=True)
    (folder / "one.mp4").write_bytes(video(codec))
    actions = np.random.default_rng(0).uniform(-0.3, 0.3, (STEPS, 8))
    actions[:, 7] = abs(np.arange(STEPS) - STEPS / 2) < STEPS / 4
    numbers = {"actions": actions, "joint_position": actions[:, :7], "gripper_position": actions[:, 7:]}
    table = pa.table({name: list(values) for name, values in numbers.items()})
    for index in range(episodes):
        pq.write_table(table, folder / f"data/{index}.parquet")
        for camera in CAMERAS:
            (folder / f"videos/{camera}-{index}.mp4").hardlink_to(folder / "one.mp4")
    features = {name: {"dtype": "float64", "shape": values.shape[1:]} for name, values in numbers.items()}
    features |= {camera: {"dtype": "video", "shape": (480, 640, 3)} for camera in CAMERAS}
    paths = {"data_path": "data/{episode_index}.parquet", "video_path": "videos/{video_key}-{episode_index}.mp4"}
    info = {"codebase_version": "v2.1", "fps": FPS, "total_episodes": episodes, "features": features}
    (folder / "meta/info.json").write_text(json.dumps(info | paths))
    rows = [json.dumps({"episode_index": index, "length": STEPS}) for index in range(episodes)]
    (folder / "meta/episodes.jsonl").write_text("\n".join(rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--codec", choices=CODECS, default="av1")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        write(Path(folder, "data"), options.episodes, options.codec)
        start, processor = time.perf_counter(), time.process_time()
        sample = load_sample(f"{folder}/data", options.episodes, load_registration(), Cache.at(folder))
        print(
            f"{len(sample.episodes)} episodes of {options.codec}, {len(sample.states) * len(CAMERAS)} frames: "
            f"{time.perf_counter() - start:.1f} s ({time.process_time() - processor:.1f} s of processor time), "
            f"on {hardware()} at a load of {os.getloadavg()[0]:.1f}"
        )


if __name__ == "__main__":
    main()
