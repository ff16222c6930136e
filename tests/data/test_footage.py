import numpy as np
import pytest
from lerobot_files import write_columns

from probes.data.episodes import Selection, decode_image
from probes.data.footage import read_footage
from probes.data.formats import open_dataset

CAMERA = "observation.images.top"


@pytest.mark.parametrize(
    ("version", "video"), [("v2.1", None), ("v2.1", "h264"), ("v3.0", "open-gop"), ("v3.0", "av1")]
)
def test_each_step_has_its_own_thumbnail_and_the_chosen_ones_their_frames(tmp_path, version, video):
    shades = 20 + 6 * np.arange(33).reshape(3, 11)
    episodes = []
    for row in shades:
        frames = np.broadcast_to(row[:, None, None, None], (11, 64, 128, 3)).astype(np.uint8)
        episodes.append({CAMERA: frames, "action": np.zeros((11, 2), np.float32)})
    dataset = open_dataset(str(write_columns(tmp_path, episodes, version, video)))
    for episode in dataset.episodes(0, lambda _: True, Selection(cameras=(CAMERA,))):
        thumbnails, frames = read_footage(episode, {"top": CAMERA}, [0, 7])["top"]
        assert thumbnails.shape == (11, 32, 64)
        assert thumbnails.mean(axis=(1, 2)) == pytest.approx(shades[episode.index], abs=2.5)
        assert np.array_equal(frames, [decode_image(each) for each in episode.frames([0, 7])[CAMERA]])
