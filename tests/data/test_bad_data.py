"""Copies and glitches are named, and neither counts as evidence."""

import arm
import lerobot_files
import pytest

from probes import open_study


def write(folder, episodes, video=None):
    return lerobot_files.write_columns(folder, episodes, "v3.0", video, fps=30, names={"action": arm.NAMES})


@pytest.fixture
def sampled(tmp_path):
    def load(episodes, count=100):
        folder = write(tmp_path / f"data{len(list(tmp_path.iterdir()))}", episodes)
        return open_study("arm:policy", folder, episodes=count, prediction_cache=tmp_path / "cache").sample

    return load


def ids(sample):
    return [episode.id for episode in sample.episodes]


def test_copies_count_once_and_are_named(sampled):
    sample = sampled([arm.columns(source) for source in (0, 1, 1, 2, 1, 1, 1, 1, 1, 1, 1, 0)])
    assert (ids(sample), sample.counts["data.episodes"], sample.counts["data.states"]) == (["0", "1", "3"], 3, 15)
    assert sample.reading.copies == {"11": "0"} | dict.fromkeys(["2", "4", "5", "6", "7", "8", "9", "10"], "1")
    assert sample.reading.notes == [
        "Episodes 2, 4, 5, 6, 7, 8, 9, 10 are copies of episode 1, so they are left out.",
        "Episode 11 is a copy of episode 0, so it is left out.",
    ]


def test_a_copy_takes_no_place_among_the_episodes_that_were_asked_for(sampled):
    sample = sampled([arm.columns(source) for source in (0, 0, 0, 0, 0, 0, 1, 2)], count=3)
    assert sorted({int(state.inputs.state[-2]) for state in sample.states}) == [0, 1, 2]


def test_only_the_same_take_is_a_copy(sampled):
    take = arm.columns(0)
    nudged = take["action"].copy()
    nudged[40, 0] += 0.01
    recompressed = take | {arm.TOP: take[arm.TOP] | 1, "task": "Stack the cups."}
    another_scene = take | {arm.SIDE: 255 - take[arm.SIDE]}
    sample = sampled([take, recompressed, another_scene, take | {"task": "unstack"}, take | {"action": nudged}])
    assert sample.reading.copies == {"1": "0"}
