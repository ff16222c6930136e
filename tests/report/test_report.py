"""What the reports show of a stored run, and in what order."""

import io
import re
import shlex
import shutil
import tarfile
from html import unescape
from pathlib import Path

import pandas as pd
import pytest
from stored_runs import (
    OUTPUTS,
    add_rule,
    decided,
    figure,
    gated,
    in_markdown,
    outcome,
    page,
    parts_of,
    section,
    sections,
    stored_examples,
    stored_run,
    summary,
    swept,
    with_motion,
    with_rules,
)

from probes.record import Examples, Results, read
from probes.report.charts import Box, Line, Plot
from probes.report.document import Tracks
from probes.report.files import write_reports
from probes.report.tables import ranking_table, states_table

EVERY_SECTION = "claims errors checks ratios effects phases labs guesses error outcomes states data again limits"
STORED = Path(__file__).parents[1] / "stored"


def test_three_files_are_written(tmp_path):
    write_reports(stored_run(), stored_examples(), tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"report.html", "summary.md", "states.csv"}


def test_the_report_gives_each_claim_in_full():
    found = sections(stored_run(), stored_examples())
    assert list(found) == ["header", *EVERY_SECTION.split()]
    for part in ("Claim of h1", "unclassified", "0.15 [0.12, 0.16]", "passes if it overlaps", "From a study."):
        assert part in found["claims"]
    assert "Pick up the cup Changed: instruction Wipe it" in found["states"]


def test_the_command_can_be_pasted_into_a_shell():
    results = stored_run(policy="it's mine")
    command = unescape(re.search("<pre>(.*)</pre>", page(results))[1])
    assert shlex.split(command) == ["probes", "run", *results.arguments]


def test_a_ratio_gets_a_line_for_each_rule_that_rests_on_it():
    results = stored_run()
    results.tests.append(outcome("view.swap", "pass", figures=["camera_swap.ratio"], thresholds={"pass_below": 2}))
    (chart,) = parts_of(section(results, "ratios"), Tracks)
    assert [box.xs for box in parts_of(chart, Box)] == [(0.8, 1.25), (-float("inf"), 2)]
    assert chart.axis.low < 0.12 < 2 < chart.axis.high


@pytest.mark.parametrize(
    ("thresholds", "verdict", "words"),
    [
        ({"pass_below": 1.25}, "unclassified", "below 1.25, but the rule's other clause"),
        ({"pass_above": 0.1}, "fail", "above 0.1, but the rule's other clause"),
        ({"band": [0.1, 0.2], "min_episodes": 50}, "unclassified", "but a pass takes 50 episodes"),
        ({"band": [0.8, 1.25], "min_episodes": 50}, "unclassified", None),
        ({"pass_below": 0.15}, "unclassified", None),
        ({"pass_below": 1.25}, "pass", None),
    ],
)
def test_a_verdict_that_its_figure_does_not_explain_says_why(thresholds, verdict, words):
    results = stored_run()
    results.tests[0].thresholds, results.tests[0].verdict = thresholds, verdict
    found = sections(results)
    shown = [found["claims"], found["ratios"], *[summary(results)] * (verdict != "fail")]
    assert [(words or "The interval") in text for text in shown] == [bool(words)] * len(shown)


@pytest.mark.parametrize("report", [summary, lambda results: sections(results)["header"]], ids=["summary", "page"])
def test_what_undermines_a_result_is_said_first(report):
    results = stored_run()
    results.policies[0].kind, results.policies[0].problem = "demo", "It ignores its noise."
    decided(results)
    results.registration.changed = ["study.seed"]
    opening = report(results).partition("| Claim")[0]
    for part in ("the simulated demo", "It ignores its noise.", "CHANGED since it was locked: study.seed"):
        assert part in opening


@pytest.mark.parametrize("verdict", ["fail", "unclassified", "pass"])
def test_with_a_baseline_the_gate_comes_before_the_claims_and_says_why_of_what_did_not_pass(verdict):
    results = gated(stored_run(), verdict)
    found = sections(results)
    assert list(found)[:4] == ["header", "errors", "gate", "claims"]
    for part in ("+50% [+40, +60]", "+50 points", "pass → ? unclassified Title of h1"):
        assert part in found["gate"]
    assert (found["gate"].index("of gate.error") < found["gate"].index("of gate.gripper")) == (verdict != "pass")
    why = "Why error moved."
    assert ("Worst episodes: 7, 3." in found["gate"], "Worst" in summary(results)) == (verdict != "pass", False)
    assert [why in text for text in (found["gate"], in_markdown(results))] == [verdict != "pass"] * 2
    assert "pass → ? unclassified" in summary(results)


def test_policies_are_side_by_side():
    results, other = stored_run(), stored_run("yours")
    other.tests[0].verdict, other.tests[0].blocks = "fail", True
    del other.policies[0].measures["error"]
    for field in ("tests", "figures", "policies"):
        getattr(results, field).extend(getattr(other, field))
    assert re.search(r"Claim of h1\S+ mine \? unclassified .* yours ✗ fail", sections(results)["claims"])
    assert "| ? unclassified 0.15 [0.12, 0.16] | ✗ **fail** (blocks) 0.15 [0.12, 0.16] |" in summary(results)
    table = pd.read_csv(io.StringIO(states_table(results)))
    assert table.groupby("policy")["error"].count().to_dict() == {"mine": 4, "yours": 0}


def test_skipped_tests_are_grouped_by_reason():
    results = stored_run()
    results.tests = [outcome(f"{group}.{i}", "skipped", detail="no wrist") for group in ("h2", "sanity") for i in "abc"]
    found = sections(decided(results))
    assert found["claims"].count("no wrist") == found["checks"].count("no wrist") == 1
    assert "every test was skipped" in found["header"]
    assert "Skipped 3 tests: no wrist" in summary(results)


@pytest.mark.parametrize(("released", "is_droid_100"), [(True, False), (False, True)])
def test_published_figures_need_the_released_checkpoint_on_droid_100(released, is_droid_100):
    results = stored_run()
    results.policies[0].released, results.data.is_droid_100 = released, is_droid_100
    assert "published" not in sections(results)


def test_published_figures_are_beside_ours():
    results = stored_run()
    results.policies[0].released = results.data.is_droid_100 = True
    table = sections(results)["published"]
    for part in ("The 2026 study", "0.185 [0.156, 0.217] 0.2 [0.1, 0.3]", "0.10 to 0.18 0.11 to 0.19", "not measured"):
        assert part in table


def _only_closed_loop(results):
    results.data, results.policies[0].measures, results.policies[0].horizon = None, {}, None
    results.tests = [outcome("closed_loop.task", "pass", figures=["closed_loop.named_task"])]
    results.figures = [figure("closed_loop.named_task", 0.9, 0.8, 1)]


def _nothing_measured(results):
    results.figures, results.policies[0].measures = [], {}


def _deterministic(results):
    results.figures = [figure for figure in results.figures if ".ratio" not in figure.name]
    results.policies[0].measures["floor"] = [0.0] * 4


def _no_labs_or_failures(results):
    results.data.labs = {}
    results.figures = [figure for figure in results.figures if figure.name != "error.failure"]


def _nothing_finite(results):
    results.figures = [figure(found.name, None) for found in results.figures]
    results.policies[0].measures = {name: [None] * 4 for name in results.policies[0].measures}


def _all_zero(results):
    results.figures = [figure(found.name, 0, 0, 0) for found in results.figures]
    results.policies[0].measures = {name: [0.0] * 4 for name in results.policies[0].measures}


@pytest.mark.parametrize(
    ("remove", "absent"),
    [
        (_only_closed_loop, "errors ratios checks effects phases labs guesses error outcomes data"),
        (_nothing_measured, "errors ratios effects phases labs guesses error outcomes"),
        (_deterministic, "ratios phases labs error"),
        (_no_labs_or_failures, "labs outcomes"),
        (_nothing_finite, "errors effects error"),
        (_all_zero, "error"),
    ],
)
def test_an_absent_part_leaves_no_empty_section(remove, absent):
    results = stored_run()
    remove(results)
    found = sections(results)
    assert set(EVERY_SECTION.split()) - found.keys() == {"states", *absent.split()}
    assert not re.search(r"\b(None|nan|inf)\b", " ".join([*found.values(), summary(results), states_table(results)]))


@pytest.mark.parametrize(("horizon", "shown"), [(15, [1, 8, 15]), (10, [1, 8, 10]), (8, [1, 8]), (4, [1, 4]), (1, [1])])
def test_errors_are_shown_over_the_steps_that_the_policy_has(horizon, shown):
    results = stored_run()
    results.policies[0].horizon = horizon
    text = sections(results, stored_examples(steps=horizon))["guesses"]
    assert list(map(int, re.findall(r"Over (\d+) step", text))) == shown


def test_the_worst_rule_is_a_lost_input_then_a_lost_move_then_the_one_most_margins_away():
    results = with_rules(stored_run())
    add_rule(results, "near", "fail", 0.9, margin=0.5)
    add_rule(results, "far", "fail", 0.6, margin=0.1)
    add_rule(results, "move", "fail", -0.95, margin=-0.25, measure="motion.joint_1")
    add_rule(results, "input", "fail", -0.95, margin=-0.5, measure="other_wrist.effect")
    found = sections(decided(results))
    for text in (found["header"], found["gate"]):
        assert re.findall(r"of gate\.(\w+)", text) == ["input", "move", "far", "near"]


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_users_measure_is_shown_without_its_probe(output):
    results = with_rules(stored_run(), passed=1)
    assert "roughness" not in output(results)
    results.policies[0].measures["roughness"] = [1, 2, 9, None]
    add_rule(results, "smooth", "pass", 0.07, measure="roughness")
    assert "mean 4, from 1 to 9 ✓ +7% since the baseline" in output(results).partition("roughness")[2]


def test_a_users_measure_has_a_curve_in_a_sweep():
    results = swept("best", "other")
    for policy, value in zip(results.policies, (3, 5), strict=True):
        policy.measures["roughness"] = [value] * 4
    plot = parts_of(section(results, "curves"), Plot)[-1]
    assert (plot.description.split(",")[0], parts_of(plot, Line)[0].ys) == ("roughness", [3, 5])


def test_motion_is_beside_the_demonstrations_own():
    results = with_motion(stored_run())
    assert "joint_2 0.5 up to 1.5 recorded 0.02, up to 1 0.25 up to" in sections(results)["motion"]
    assert "Lurch at a chunk's start: 0.5 in joint_2 (demonstrations 0.02)" in in_markdown(results)


def test_the_error_and_the_jump_are_drawn_against_the_steps_that_are_run():
    results = with_motion(stored_run())
    errors, jumps = parts_of(section(results, "motion"), Plot)[-2:]
    curves = [(line.xs, line.ys) for line in parts_of([errors, jumps], Line) if line.style != "threshold"]
    steps = [1, 4, 8, 15]
    assert curves == [(steps, [0.02, 0.08, 0.16, 0.3]), (steps, [0.05, 0.2, 0.4, 0.75]), (steps, [0.03] * 4)]
    assert [line.xs for line in parts_of(errors, Line) if line.style == "threshold"] == [(8, 8)]


def test_a_rule_on_outliers_marks_its_dimensions():
    results = with_rules(stored_run())
    results.policies[0].measures["error.joint_3"] = [0.1] * 4
    add_rule(results, "far_off", "fail", 0.3, 0.02, "worst_miss", in_points=True, dimensions=["joint_3"])
    assert "+30 points [+20, +40]" in sections(decided(results))["gate"]
    assert [row.style for row in section(results, "errors").blocks[-1].rows] == ["total", "faulty"]


def test_errors_over_different_steps_say_so():
    results = swept("long", "short")
    results.ranking[0].steps = results.ranking[1].steps = 30
    assert "over the first 30 steps of each chunk" in summary(results)
    results.ranking[1].steps = 4
    assert re.search(r"0.2 \(30 steps\).*0.4 \(4 steps\).*that both would run", summary(results), re.DOTALL)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """The folders that the earlier releases wrote."""
    folder = shutil.copytree(STORED, tmp_path_factory.mktemp("earlier") / "stored")
    with tarfile.open(folder / "second_release" / "stored.tar.xz") as archive:
        archive.extractall(folder, [member for member in archive if "cache" not in member.name], filter="data")
    return folder


@pytest.mark.parametrize("name", ["first_release", "format_1", "sampling", "deterministic", "study", "sheet", "sweep"])
def test_what_an_earlier_release_stored_is_shown_by_every_output(stored, name):
    results, beside = read(Results, stored / name / "results.json"), stored / name / "examples.json"
    examples = read(Examples, beside) if beside.exists() else Examples()
    found = sections(results, examples)
    assert ("states" in found, "episodes" in found) == (bool(examples.examples), bool(examples.traces))
    for text in (" ".join(found.values()), *(output(results) for output in OUTPUTS[:2])):
        assert results.policies[0].name in text
        assert re.search(rf"Exit (status )?{results.exit_status}\.", text)
        assert not re.search(r"\b(nan|inf)\b", text)


def test_a_deterministic_policys_page_does_not_speak_of_noise(stored):
    results = read(Results, stored / "deterministic" / "results.json")
    results.findings = []  # in the words of the release that stored them
    assert not re.findall(".{30}(?:noise|sampling)", " ".join(sections(results).values()))


@pytest.mark.parametrize(("arguments", "trained_on", "said"), [([], 0, False), ([], 2, True), (["--dataset"], 0, True)])
def test_held_out_episodes_are_not_said_to_be_remembered(arguments, trained_on, said):
    results = stored_run()
    results.arguments, results.policies[0].kind, results.policies[0].trained_on = arguments, "lerobot", trained_on
    assert ("remembers them" in sections(results)["limits"]) == said


def test_the_last_releases_ranking_keeps_its_cells(stored):
    old = pd.read_csv(stored / "sweep" / "ranking.csv")
    new = pd.read_csv(io.StringIO(ranking_table(read(Results, stored / "sweep" / "results.json"))))
    pd.testing.assert_frame_equal(new.iloc[:, : len(old.columns)], old)
