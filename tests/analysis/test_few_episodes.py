"""The study from 5 to 9 episodes, and for a policy that has no noise."""

import arm
import constructed
import numpy as np
import pytest
from analysis.test_rules import verdict

from benchmarks.faults import fault
from probes import open_study
from probes.analysis.estimates import Bootstrap, difference
from probes.registration.files import load_registration

DESIGN = load_registration().study


def test_from_5_to_9_units_the_interval_is_the_range_of_their_own_figures():
    values = np.array([[1, 2, 9], [3, 4, 5], [0, 7, 8], [5, 5, 5], [3, 3, 6]], float).ravel()
    bootstrap = Bootstrap(np.repeat(np.arange(5), 3), 5, DESIGN)
    median, doubled = (bootstrap.estimate("", bootstrap.median(times * values)) for times in (1, 2))
    assert [(e.value, e.low, e.high, e.doubt) for e in (median, difference("", doubled, median))] == [(5, 2, 7, "")] * 2


@pytest.mark.parametrize(("units", "least"), [(4, 5), (9, 10)])
def test_fewer_than_are_registered_decide_nothing(units, least):
    bootstrap = Bootstrap(np.arange(units), units, DESIGN.model_copy(update={"min_units": least}))
    assert f"it takes {least} episodes" in bootstrap.estimate("", bootstrap.median(np.ones(units))).doubt


@pytest.mark.parametrize("broken", [fault("negated", dims=constructed.JOINTS), fault("unrelated")])
def test_at_8_episodes_a_reversed_policy_and_a_random_one_fail(droid_study, broken):
    assert verdict(droid_study(episodes=8, fault=broken), "open_loop.zero_velocity") == "fail"


def test_record_warns_of_a_baseline_that_is_no_good(probes):
    run = probes.run("-m", "gate", "--record", "--episodes", 3, wrist=0, bias=2)
    for text in (
        " ".join(run.output.split()),
        *((run.folder / name).read_text() for name in ("summary.md", "report.html")),
    ):
        assert [words in text for words in ("no better than standing still", "may not use the wrist")] == [True] * 2
        assert "use the exterior" not in text


def test_the_replanning_floor_is_how_far_chunks_half_a_window_apart_disagree(arm_dataset, tmp_path):
    policy = arm.Policy(noise=0)
    study = open_study(policy, arm_dataset, prediction_cache=tmp_path)
    assert study.ratio_to_floor("other_top").value == pytest.approx(0.3 / (0.1 * 2**0.5), rel=0.05)
    state, robot = study.sample.states[1], study.sample.robot
    episode = arm.columns(int(state.episode.id))

    def chunk(step):
        return policy.infer({key: episode[key][step] for key in robot.keys} | {"prompt": "cups"})["actions"]

    apart = ((chunk(state.step)[15:] - chunk(state.step + 15)[:15]) / robot.scales)[:, robot.moving]
    assert study.table.columns["floor"][1] == pytest.approx(np.sqrt(np.square(apart).mean()), rel=1e-4)
    assert np.isnan(study.table.columns["floor"][4])  # its episode ends too soon


def test_claims_on_it_are_advisory_and_every_output_names_it(on_the_arm):
    run = on_the_arm.run("-m", "scene or sanity", noise=0, side=0)
    assert (run.status, run.verdicts["scene.other_top"], run.verdicts["scene.other_side"]) == (0, "pass", "fail")
    files = [
        run.folder / "summary.md",
        run.folder / "report.html",
        run.folder / "results.json",
        run.folder.with_suffix(".xml"),
    ]
    assert ["replanning" in text for text in (run.output, *(file.read_text() for file in files))] == [True] * 5
