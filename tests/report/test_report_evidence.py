"""The traces that a run stores, and the charts that are read at a glance."""

import base64
import io
import re

import arm
import numpy as np
import pytest
from PIL import Image
from stored_runs import figure, finding, page, parts_of, section, sections, stored_examples, stored_run, stored_traces

from benchmarks.faults import fault
from probes.record import Examples
from probes.record.traces import traces_of
from probes.report.charts import Box, Label, Line, Plot
from probes.report.document import Group, Row, Tracks
from probes.robots.robot import Camera


def off_in_places(call):
    shoulder, elbow = (call.episode == 3) * (20 + 20 * (call.step == 63)), (call.episode == 1) * 2
    return call.actions + np.array([shoulder, elbow, 0, 0, 0])


@pytest.fixture(scope="module")
def study(arm_study):
    """Its shoulder is far off in episode 3, most at step 63, and its elbow is a little off in episode 1."""
    return arm_study(fault=fault(off_in_places), error=0, noise=0.001)


def test_the_worst_episode_is_stored_whole_with_the_frames_of_its_worst_chunk(study):
    worst = traces_of(study).episodes[0]
    assert (worst.episode, worst.chunks[0].step) == ("3", 63)
    assert np.array(worst.recorded) == pytest.approx(arm.recorded(3)[:90], abs=1e-3)
    assert np.array(worst.chunks[0].actions)[0] - arm.recorded(3)[63:90] == pytest.approx(
        np.tile([40, 0, 0, 0, 0], (27, 1)), abs=0.3
    )
    assert np.diff(sorted(chunk.step for chunk in worst.chunks)).min() >= 30
    pixels = np.array(Image.open(io.BytesIO(base64.b64decode(worst.chunks[0].frames["side"]))))
    assert np.median(pixels[..., 2]) == pytest.approx(63, abs=8)  # a frame's blue is its step


def test_a_chunk_is_stored_with_every_step_that_is_run(arm_study):
    chunks = traces_of(arm_study(horizon=50, episodes=2)).episodes[0].chunks
    assert max(len(chunk.actions[0]) for chunk in chunks) == 50  # the study's window is 30


def test_a_finding_about_a_dimension_chooses_the_episodes(study):
    found = finding(study.predictor.source.name, about=["elbow.pos"])
    assert traces_of(study, [found]).episodes[0].episode == "1"


def test_standing_still_has_the_error_that_the_study_measures(study):
    stored, robot = traces_of(study).standing_still, study.sample.robot
    measured = [np.nanmean(study.columns[f"baseline.zero_velocity.{robot.dimensions[i].name}"]) for i in robot.moving]
    assert [stored[i] for i in robot.moving] == pytest.approx(measured, abs=1e-3)


def test_an_earlier_releases_cache_gives_the_windows_of_its_states(study, monkeypatch):
    monkeypatch.setattr("probes.data.sample._actions_key", lambda _: "absent")
    whole = study.sample.actions_of(study.sample.episodes[3])
    assert whole == pytest.approx(arm.recorded(3)[:90])  # this robot's windows cover an episode
    five = study.sample.only(study.sample.studied).actions_of(study.sample.episodes[3])
    assert np.flatnonzero(np.isnan(five[:, 0])).tolist() == list(range(9))


def test_a_trace_is_drawn_where_it_lies_and_a_gap_breaks_it():
    results, stored = stored_run(), stored_traces()
    stored.episodes[0].recorded[10:20] = [None] * 10
    results.findings = [finding(about=["joint_2"])]
    episodes = section(results, "episodes", Examples(traces=[stored]))
    first, second = parts_of(episodes, Group)[0].blocks[:2]
    assert [(panel.caption[0], panel.style) for panel in (first, second)] == [
        ("joint 2", "faulty"),
        ("the gripper", ""),
    ]
    recorded, predicted = parts_of(second, Line)[:2]  # recorded 0, and predicted 1 from step 50, at 15 steps a second
    assert np.flatnonzero(np.isnan(recorded.ys)).tolist() == list(range(10, 20))
    assert (recorded.xs[50], predicted.xs[0], predicted.ys[0]) == (50.5 / 15, 50.5 / 15, 1)
    assert (second.caption[1].text, parts_of(second, Plot)[0].across.high) == ("off by 1 (root mean square)", 100 / 15)
    assert (parts_of(second, Plot)[0].ticks, parts_of(second, Plot)[0].up.ticks[-1]) == ("xy", (1, "1"))
    assert (parts_of(second, Label)[0].text, parts_of(second, Box)[0].xs) == ("A", (50 / 15, 65 / 15))


def test_the_error_is_split_by_dimension_and_by_fifths_of_an_episode():
    results = stored_run()
    state, steps = results.data.states[0], [50, 10, 30, 70, 90, 0, 20, 40, 60, 80]
    results.data.states = [state.model_copy(update={"step": step}) for step in steps]
    results.policies[0].measures = {"error": [1.0] * 10, "error.joint_3": [step / 100 for step in steps]}
    _, row = parts_of(section(results, "errors", Examples(traces=[stored_traces()])), Row)
    assert (row.cells[0], parts_of(row, Box)[0].xs[1], parts_of(row, Line)[0].xs[0]) == (
        "joint 3",
        pytest.approx(0.45),
        0.3,
    )
    assert float(row.cells[2].text) == pytest.approx(0.45 * results.robot.scales[2], rel=0.01)
    assert row.cells[-1].values == pytest.approx([0.05, 0.25, 0.45, 0.65, 0.85])


def test_each_input_that_was_measured_is_on_one_scale():
    results = stored_run()
    ratios = {"other_exterior": (3, 2, 4), "other_wrist": (0.01, 0, 0.02), "other_state": (1.1, 0.9, 1.3)}
    results.figures += [figure(f"{name}.ratio", *values) for name, values in ratios.items()]
    meanings = re.findall(r"\((\w+)\)", sections(results)["reliance"])
    assert meanings == ["used", "ignored", "undecided"]
    (chart,) = parts_of(section(results, "reliance"), Tracks)
    assert (chart.axis.low, chart.axis.high > 4) == (0, True)


@pytest.mark.parametrize(("high", "largest", "meaning"), [(8, 0.5, "undecided"), (0.02, 6, "under the floor in most")])
def test_an_input_that_may_matter_is_never_shown_as_ignored(high, largest, meaning):
    results = stored_run()
    results.figures += [figure("other_wrist.ratio", 0.01, 0, high), figure("other_wrist.max_ratio", largest)]
    assert f"The wrist camera 0.01 ({meaning}" in sections(results)["reliance"]


@pytest.mark.parametrize(("policies", "is_cut"), [(1, False), (4, True)])
def test_the_page_of_26_dimensions_and_three_cameras_is_under_5_mb(policies, is_cut):
    """With static for frames, which no real camera's JPEG exceeds."""
    results, examples, random = stored_run("p0"), Examples(), np.random.RandomState(0)
    Image.fromarray(random.randint(256, size=(240, 320, 3), dtype=np.uint8)).save(image := io.BytesIO(), "JPEG")
    frames = dict.fromkeys("abc", base64.b64encode(image.getvalue()).decode())
    dimensions = tuple(results.robot.dimensions[0].model_copy(update={"name": f"d{i}"}) for i in range(26))
    cameras = tuple(Camera(name=name, key=name) for name in frames)
    results.robot = results.robot.model_copy(update={"dimensions": dimensions, "cameras": cameras, "rate": 30})
    results.policies = [stored_run(f"p{i}").policies[0] for i in range(policies)]
    for policy in results.policies:
        stored, state = stored_traces(policy.name), stored_examples(policy.name).examples[0]
        episode, chunk = stored.episodes[0], stored.episodes[0].chunks[0]
        episode.steps, episode.recorded = 400, random.normal(size=(400, 26)).tolist()
        chunk.actions, state.recorded = random.normal(size=(2, 30, 26)).tolist(), episode.recorded[:30]
        episode.chunks = [
            chunk.model_copy(update={"step": 30 * i, "frames": frames if i < 2 else {}}) for i in range(12)
        ]
        stored.episodes *= 3
        state.before = state.after = type(state.before)(**frames, prompt="", actions=chunk.actions * 2)
        examples.traces.append(stored)
        examples.examples += [state.model_copy(update={"condition": f"c{i}", "changes": ["a"]}) for i in range(10)]
    html = page(results, examples)
    assert len(html.encode()) < 5_000_000
    assert (html.count('<details class="episode" open>'), "left out to keep" in html) == (policies, is_cut)
