"""The cache holds a video's frames in no more room than the video, and gives back the very pixels."""

import av
import lerobot_files
import numpy as np
import pytest
from PIL import Image
from studies import Studies

from probes.data.episodes import Selection, decode_image, encode_png
from probes.data.excerpts import Excerpt
from probes.data.formats import open_dataset
from probes.data.frames import keep_frames, kept_pixels
from probes.support.cache import Cache
from probes.support.errors import SetupError

CAMERA, STEPS = "observation.images.top", 40
LONG = ("libx264", {"crf": "30", "preset": "veryfast", "x264-params": "keyint=250:scenecut=0:threads=1"})


def panning(width=128, height=96):
    coarse = np.random.RandomState(0).randint(256, size=(6, 10, 3), dtype=np.uint8)
    scene = np.asarray(Image.fromarray(coarse).resize((width + STEPS, height)))
    return np.stack([scene[:, step : step + width] for step in range(STEPS)])


def write(folder, codec, frames, pix_fmt="yuv420p", **tags):
    """A dataset of one episode, and its frames as a plain pass of av over its video gives them."""
    steps = np.arange(STEPS)[:, None]
    blank = [encode_png(np.zeros((16, 16, 3), np.uint8))] * STEPS
    episode = {"action": np.sin(steps / [5, 7]), "observation.state": 1.0 * steps, CAMERA: blank}
    [path] = lerobot_files.write_columns(folder, [episode], video="h264").rglob("*.mp4")
    name, options = codec
    with av.open(str(path), "w") as container:
        size = {"width": frames.shape[2], "height": frames.shape[1]}
        stream = container.add_stream(name, lerobot_files.FPS, options=dict(options), pix_fmt=pix_fmt, **size)
        for tag, value in tags.items():
            setattr(stream.codec_context, tag, value)
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")))
        container.mux(stream.encode())
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def frames_of(folder, steps):
    [episode] = open_dataset(str(folder)).episodes(0, lambda _: True, Selection(("action",), (CAMERA,)))
    return episode.frames(steps)[CAMERA]


def size_of(folder, pattern="*"):
    return sum(path.stat().st_size for path in folder.rglob(pattern) if path.is_file())


@pytest.mark.parametrize(
    ("codec", "settings"),
    [
        (lerobot_files.CODECS["av1"], {}),
        (lerobot_files.CODECS["av1"], {"colorspace": 1, "color_range": 2}),
        (lerobot_files.CODECS["h264"], {"colorspace": 1, "color_primaries": 1, "color_trc": 1}),
        (lerobot_files.CODECS["h264"], {"pix_fmt": "yuv444p"}),
        (lerobot_files.CODECS["open-gop"], {}),
        (LONG, {}),
        (("mpeg4", {"bf": "2"}), {}),
    ],
)
def test_a_frame_is_kept_as_its_packets_and_gives_the_videos_own_pixels(tmp_path, codec, settings):
    expected = write(tmp_path / "data", codec, panning(), **settings)
    frames, cache = frames_of(tmp_path / "data", range(STEPS)), Cache.at(tmp_path / "cache")
    assert {type(frame) for frame in frames} == {Excerpt}
    keep_frames({frame.digest: frame for frame in frames}, cache)
    np.testing.assert_array_equal([kept_pixels(frame.digest, cache) for frame in frames], expected)


def test_a_few_frames_of_a_long_run_are_kept_as_images_which_are_quicker_to_show(tmp_path):
    noise = np.random.RandomState(0).randint(256, size=(STEPS, 48, 64, 3), dtype=np.uint8)
    expected = write(tmp_path, LONG, noise)
    frames = frames_of(tmp_path, [30, 7])
    assert [frame[:4] for frame in frames] == [b"\x89PNG"] * 2
    np.testing.assert_array_equal([decode_image(frame) for frame in frames], [expected[30], expected[7]])


def test_packets_that_give_other_pixels_without_their_file_are_not_kept(tmp_path, monkeypatch):
    expected = write(tmp_path, lerobot_files.CODECS["h264"], panning())
    monkeypatch.setattr("probes.data.excerpts.Run.pixels", lambda self, time: expected[0])
    frames = frames_of(tmp_path, [3, 20])
    np.testing.assert_array_equal([decode_image(frame) for frame in frames], [expected[3], expected[20]])


@pytest.fixture
def sampled(tmp_path):
    expected = write(tmp_path / "data", LONG, panning(640, 480))
    return expected, lambda: Studies(None, tmp_path / "data", tmp_path / "cache").sample()


def test_a_sample_takes_about_the_room_of_its_videos(tmp_path, sampled):
    expected, sample = sampled
    for state in sample().states:
        np.testing.assert_array_equal(state.inputs.observation()[CAMERA], expected[state.step])
    assert size_of(tmp_path / "cache") < 2 * size_of(tmp_path / "data") < expected[0].nbytes / 2


def test_a_lost_run_is_read_again_and_other_pixels_never_pass(tmp_path, sampled, monkeypatch):
    expected, sample = sampled
    [run] = sample().kept.folder.glob("run-*")
    run.write_bytes(run.read_bytes()[:-1])
    state = sample().states[0]
    np.testing.assert_array_equal(state.inputs.observation()[CAMERA], expected[state.step])
    monkeypatch.setattr("probes.data.excerpts.Run.pixels", lambda self, time: expected[state.step] ^ 1)
    with pytest.raises(SetupError, match=r"other pixels.*probes cache clear states"):
        state.inputs.observation()
