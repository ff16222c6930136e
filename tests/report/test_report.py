"""What the reports show of a stored run, and in what order."""

import io
import re
import shlex
from html import unescape

import pandas as pd
import pytest
from stored_runs import figure, gated, outcome, stored_examples, stored_run

from probes.record import Examples
from probes.report import intervals
from probes.report.axes import Axis
from probes.report.files import write_reports
from probes.report.page import page
from probes.report.states import states_table
from probes.report.summary import summary

EVERY_SECTION = "claims errors checks ratios effects phases labs guesses error outcomes states data again limits"


def sections(results, examples=None):
    """The text of each, in order."""
    html = page(results, examples or Examples())
    found = re.findall(r'<(?:header|section id="(\w+)")>(.*?)</(?:header|section)>', html, re.DOTALL)
    return {name or "header": " ".join(unescape(re.sub("<[^>]*>", " ", body)).split()) for name, body in found}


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
    command = unescape(re.search("<pre>(.*)</pre>", page(results, Examples()))[1])
    assert shlex.split(command) == ["probes", "run", *results.arguments]


def test_a_ratio_gets_a_line_for_each_rule_that_rests_on_it():
    results = stored_run()
    results.tests.append(outcome("view.swap", "pass", figures=["camera_swap.ratio"], thresholds={"pass_below": 2}))
    chart = intervals.ratios(results)
    assert [line.passing for line in chart.lines] == [(0.8, 1.25), (-float("inf"), 2)]
    assert chart.axis.low < 0.12 < chart.reference == 1 < 2 < chart.axis.high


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
    assert [(words or ", but") in text for text in shown] == [bool(words)] * len(shown)


def test_an_axis_places_values_and_keeps_strays_on_its_ends():
    assert [Axis(0.1, 10, log=True).at(value) for value in (0, 0.1, 1, 10, 99)] == [0, 0, 50, 100, 100]
    assert Axis(-0.5, 0.5, percent=True).ticks[1:4] == [(30, "-20%"), (50, "0"), (70, "+20%")]


@pytest.mark.parametrize("report", [summary, lambda results: sections(results)["header"]], ids=["summary", "page"])
def test_what_undermines_a_result_is_said_first(report):
    results = stored_run()
    results.policies[0].kind, results.policies[0].problem = "demo", "It ignores its noise."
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
    assert ["Why error moved." in text for text in (found["gate"], summary(results))] == [verdict != "pass"] * 2
    assert "pass → **unclassified**" in summary(results)


def test_policies_are_side_by_side():
    results, other = stored_run(), stored_run("yours")
    other.tests[0].verdict, other.tests[0].blocks = "fail", True
    del other.policies[0].measures["error"]
    for field in ("tests", "figures", "policies"):
        getattr(results, field).extend(getattr(other, field))
    assert re.search(r"Claim of h1\S+ mine \? unclassified .* yours ✗ fail", sections(results)["claims"])
    assert "| ? unclassified ratio 0.15 [0.12, 0.16] | ✗ **fail** (blocks) ratio 0.15 [0.12, 0.16] |" in summary(
        results
    )
    table = pd.read_csv(io.StringIO(states_table(results)))
    assert table.groupby("policy")["error"].count().to_dict() == {"mine": 4, "yours": 0}


def test_skipped_tests_are_grouped_by_reason():
    results = stored_run()
    results.tests = [outcome(f"{group}.{i}", "skipped", detail="no wrist") for group in ("h2", "sanity") for i in "abc"]
    results.exit_status = 10
    found = sections(results)
    assert found["claims"].count("no wrist") == found["checks"].count("no wrist") == 1
    assert "every test was skipped" in found["header"]
    assert "3 tests, because no wrist" in summary(results)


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
