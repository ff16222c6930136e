"""Datasets that LeRobot's own writer made read back as the episodes that went in."""

import dataclasses
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

import lerobot_files
import numpy as np
import pytest
from recordings import Recording, read_recordings
from rlds_files import write_rlds

from probes.data.episodes import decode_image
from probes.data.lerobot.dataset import LeRobotDataset
from probes.data.location import Location
from probes.data.pictures import brightness
from probes.data.sample import load_sample, sample_of
from probes.data.states import COURSE
from probes.registration.files import load_registration
from probes.support.cache import Cache


class Written(NamedTuple):
    version: str
    layout: str
    pictures: str
    folder: Path


@pytest.fixture(scope="module")
def source_episodes() -> list[Recording]:
    return lerobot_files.make_episodes([19, 13, 22, 17])


@pytest.fixture(
    scope="module",
    params=[
        ("v2.1", "openpi", "image"),
        ("v2.1", "openpi", "video"),
        ("v3.0", "openpi", "image"),
        ("v3.0", "droid", "video"),
    ],
    ids="-".join,
)
def written(request, source_episodes, tmp_path_factory) -> Written:
    version, layout, pictures = request.param
    variable = f"LEROBOT_{version[:2].upper()}_PYTHON"
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is unset; it names a Python whose LeRobot writes {version}")
    scratch = tmp_path_factory.mktemp("lerobot")
    for index, episode in enumerate(source_episodes):
        _save(episode, layout, scratch / f"{index:06d}.npz")
    script = Path(__file__).with_name("write_with_lerobot.py")
    subprocess.run(
        [os.environ[variable], script, scratch, scratch / "dataset", pictures],
        env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(scratch / "hub"), "SVT_LOG": "1"},
        check=True,
    )
    return Written(version, layout, pictures, scratch / "dataset")


def _save(episode: Recording, layout: str, path: Path) -> None:
    cameras = {
        lerobot_files.CAMERAS[layout][camera]: [decode_image(image) for image in images]
        for camera, images in episode.frames(range(len(episode.joints))).items()
    }
    np.savez(path, task=lerobot_files.task(episode, layout), **lerobot_files.signals(episode, layout), **cameras)


@pytest.fixture(scope="module")
def read_episodes(written) -> list[Recording]:
    """In the order of `source_episodes`."""
    dataset = LeRobotDataset(Location.at(str(written.folder)))
    return sorted(read_recordings(dataset), key=lambda episode: int(episode.id))


def test_the_files_are_laid_out_as_their_version_has_it(written, source_episodes):
    dataset = LeRobotDataset(Location.at(str(written.folder)))
    assert (dataset.format, dataset.total) == (f"LeRobot {written.version}", len(source_episodes))
    files_a_camera = 1 if written.version == "v3.0" else len(source_episodes)
    videos = 3 * files_a_camera if written.pictures == "video" else 0
    assert len(list(written.folder.rglob("*.mp4"))) == videos


def test_states_and_actions_are_exact(read_episodes, source_episodes):
    for read, source in zip(read_episodes, source_episodes, strict=True):
        for field in ("joints", "gripper", "actions"):
            np.testing.assert_array_equal(getattr(read, field), getattr(source, field), strict=True)


def test_instructions_and_outcomes_survive_as_far_as_the_layout_holds_them(written, read_episodes, source_episodes):
    read = [(episode.instructions, episode.success) for episode in read_episodes]
    if written.layout == "droid":
        assert read == [(episode.instructions, episode.success) for episode in source_episodes]
    else:
        assert read == [(episode.instructions[:1], None) for episode in source_episodes]


def test_every_frame_is_the_right_one(written, read_episodes, source_episodes):
    loss = 8 if written.pictures == "video" else 0
    for read, source in zip(read_episodes, source_episodes, strict=True):
        steps = range(len(source.joints))
        frames, expected = read.frames(steps), source.frames(steps)
        assert frames.keys() == expected.keys()
        for camera in expected:
            pairs = zip(frames[camera], expected[camera], strict=True)
            assert max(lerobot_files.frame_error(*pair) for pair in pairs) <= loss


def test_the_sampled_states_are_those_of_the_same_episodes_as_rlds(written, source_episodes, tmp_path):
    rlds = write_rlds(tmp_path / "rlds", [dataclasses.replace(episode, lab=None) for episode in source_episodes])
    ours, theirs = (load_sample(str(f), 9, load_registration(), Cache.at(tmp_path)) for f in (written.folder, rlds))
    fixed = [[(s.episode.id, s.step) for s in sample.states if s.phase != COURSE] for sample in (ours, theirs)]
    assert fixed[0] == fixed[1]
    # The course's states follow the order in which a format is read, so a gate takes them from its baseline.
    theirs = sample_of(theirs.recordings, 9, load_registration(), Cache.at(tmp_path), given=ours.steps)
    for a, b in zip(ours.states, theirs.states, strict=True):
        assert (a.episode.id, a.step) == (b.episode.id, b.step)
        assert a.inputs.differences(b.inputs) <= ({"exterior", "wrist"} if written.pictures == "video" else set())
        ours_light, their_light = ([brightness(s.pictures[name]) for name in s.inputs.cameras] for s in (a, b))
        assert ours_light == pytest.approx(their_light, abs=3)
        np.testing.assert_array_equal(a.recorded, b.recorded)
