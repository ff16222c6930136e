"""Copies and glitches are named, and neither counts as evidence."""

import arm
import constructed
import lerobot_files
import numpy as np
import pytest

from probes.data.glitches import GlitchSearch
from probes.data.recordings import open_recordings
from probes.data.sample import sample_of
from probes.registration.files import read_template
from probes.robots.droid import DROID
from probes.robots.robot import Dimension, Kind, Robot
from probes.support.cache import Cache


def write(folder, episodes, video=None):
    return lerobot_files.write_columns(folder, episodes, "v3.0", video, fps=30, names={"action": arm.NAMES})


@pytest.fixture
def sampled(tmp_path):
    def load(episodes, count=100):
        folder = write(tmp_path / f"data{len(list(tmp_path.iterdir()))}", episodes)
        template, cache = read_template(), Cache.at(tmp_path / "cache")
        recordings = open_recordings(str(folder), template.generic, cache)
        return sample_of(recordings, count, template.for_robot(recordings.robot), cache, course=3)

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


def with_glitch(episode, column, steps, number=arm.ELBOW, value=4095):
    values = episode[column].copy()
    values[steps, number] = value
    return episode | {column: values}


def six(edit=lambda episode: episode):
    return [edit(arm.columns(index)) if index == 2 else arm.columns(index) for index in range(6)]


def test_a_glitch_is_named_and_nothing_is_compared_with_it_or_asked_at_it(sampled):
    def edit(episode):
        return with_glitch(with_glitch(episode, "action", slice(20, 40)), arm.STATE, slice(23, 46))

    sample, clean = sampled(six(edit)), sampled(six())
    assert sample.reading.notes == [
        "Episode 2 has a glitch: elbow.pos, observation.state[1] reads 4095 at 26 steps from 20 to 45. "
        "Those steps are left out."
    ]
    assert (sample.counts, clean.reading.notes) == (clean.counts, [])
    expected = np.vstack([arm.recorded(2)[:90], np.full((200, 5), np.nan, np.float32)])
    expected[20:40] = np.nan
    np.testing.assert_array_equal(sample.actions_of(sample.episodes[2]), expected[:90])
    states = [state for state in sample.states if state.episode.id == "2"]
    assert [state.step for state in states[:5]] == [9, 19, 46, 63, 81]
    for state in states:
        assert not 20 <= state.step <= 45
        assert state.inputs.state[-1] == state.step
        np.testing.assert_array_equal(state.recorded, expected[state.step :][: len(state.recorded)])
    assert not {state.phase for state in states} & {sample.robot.turns[0].phase}  # it closes at step 25
    for shifted in sample.shifted([-1, 0, 3]):
        assert (
            max(np.nanmax([*state.inputs.state, *state.previous, *state.recorded.flat]) for state in shifted.states)
            < 200
        )


def test_an_episode_with_no_sound_step_is_left_out(sampled):
    sample = sampled(six(lambda episode: with_glitch(episode, arm.STATE, slice(None))))
    assert ids(sample) == ["0", "1", "3", "4", "5"]
    assert sample.reading.notes[0].endswith("reads 4095 at every step. The episode is left out.")


def test_copies_of_a_glitched_episode_do_not_make_the_glitch_look_usual(sampled):
    episodes = six(lambda episode: with_glitch(episode, "action", slice(20, 80)))
    sample = sampled([*episodes, *[episodes[2]] * 6])
    assert (list(sample.reading.glitches), len(sample.episodes)) == (["2"], 6)


def test_every_episode_of_a_large_sample_is_searched():
    search = GlitchSearch(robot_with_no_state())
    for index in range(230):
        actions = arm.recorded(index % 7).copy()
        actions[50, 0] = 4095 if index in (0, 100, 229) else actions[50, 0]
        search.add(str(index), (actions[:, :0], actions))
    assert {key: found.steps for key, found in search.found().items()} == {"0": [50], "100": [50], "229": [50]}


def robot_with_no_state():
    dimensions = [Dimension(name=name, kind=Kind.COMMAND, low=0, high=1, mean=0) for name in arm.NAMES]
    return Robot(rate=30, cameras=(), state=(), dimensions=dimensions, executed=15)


@pytest.mark.parametrize(("value", "is_glitch"), [(4095, True), (4, False)])
def test_for_a_preset_only_an_impossible_value_is_a_glitch(value, is_glitch):
    """So that the figures of a published study cannot change."""
    search = GlitchSearch(DROID)
    for index in range(6):
        actions = constructed.recorded(index).copy()
        actions[5, 0] = value if index == 2 else actions[5, 0]
        search.add(str(index), (np.tile([0, 0, 0, -2, 0, 2, 0, 0], (len(actions), 1)), actions))
    assert bool(search.found()) is is_glitch
