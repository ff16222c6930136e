"""What every output opens with."""

import re
from html import unescape
from pathlib import Path

import pytest
from stored_runs import figure, finding, gated, outcome, stored_run, swept, with_rules, with_tolerances

from probes.record import Examples
from probes.report import answer
from probes.report.page import page
from probes.report.summary import summary
from probes.report.terminal import closing_lines


def terminal(results):
    return closing_lines(results, Path("out"), 100, colour=False)


def in_words(results):
    return " ".join(terminal(results).split())


def markdown(results):
    return summary(results).replace("`", "")


def html(results):
    return " ".join(unescape(re.sub("<[^>]*>", " ", page(results, Examples()).partition("<body>")[2])).split())


def header(results):
    return html(results).partition("Exit status")[0]


everywhere = pytest.mark.parametrize("output", [in_words, markdown, html])


@pytest.mark.parametrize("output", [in_words, markdown, header])
def test_a_finding_comes_first_and_counts_the_rules_that_it_explains(output):
    results = with_rules(stored_run(), failed=4, undecided=5, passed=16)
    results.findings = [finding(explains=["gate.fail0", "gate.fail1", "gate.fail2", "gate.unclassified0"])]
    text = output(results)
    parts = [
        "Blocked: do not put it on the robot yet. 1 fault was found.",
        "The elbow moves the wrong way.",
        "Check its sign.",
        "This explains 3 failed and 1 undecided tests.",
        "Title of gate.fail3",
        "4 of 25 rules could not be decided from 8 episodes.",
    ]
    assert sorted(parts, key=text.index) == parts
    points, _, listed = text.partition("Rules that failed")
    assert not re.search("gate.fail[012]", points)
    assert ("gate.fail0" in listed, "unclassified0" in text) == (output is markdown, False)


@everywhere
def test_undecided_rules_are_one_sentence_with_the_episodes_that_would_decide_them(output):
    text = output(with_rules(stored_run(), undecided=6, passed=19))
    assert text.count("Blocked: 6 of 25 rules could not be decided from 8 episodes. About 20 would decide them.") == 1


@pytest.mark.parametrize(
    ("episodes", "values", "remedy"),
    [
        (8, [0.1, 0.199], "About 20 would decide 1 of them."),
        (8, [0.2, 0.199], "They lie near their margins"),
        (3, [0.1, 0.1], "A verdict takes at least 5."),
    ],
)
def test_more_episodes_are_promised_only_for_the_rules_that_they_would_decide(episodes, values, remedy):
    results = with_rules(stored_run(), undecided=2)
    results.data.counts["data.episodes"], results.registration.content = episodes, {"study": {"min_units": 5}}
    results.figures = [figure(f"gate.unclassified{i}", v, v - 0.12, v + 0.12) for i, v in enumerate(values)]
    assert remedy in answer.conclusion(results)


@everywhere
def test_a_rule_that_was_lost_is_not_blamed_on_the_episodes(output):
    results = with_rules(stored_run(), undecided=3)
    for test in results.tests[-3:]:
        test.figures, test.detail = [], "It samples on its own"
    text = output(results)
    assert "Blocked: 3 of 3 rules could not be decided." in text
    assert "It samples on its own. The same goes for 2 more tests." in text


@everywhere
@pytest.mark.parametrize("run", [stored_run, lambda: gated(stored_run(), "pass")])
def test_exit_0_with_a_finding_is_no_all_clear(output, run):
    results = run()
    results.findings = [finding()]
    text = output(results)
    assert "Check it before it goes on the robot: 1 fault was found." in text
    assert not re.search("Nothing blocks|gate passes", text)


@everywhere
@pytest.mark.parametrize(
    ("verdicts", "status", "words"),
    [
        (("skipped", "skipped"), 0, "Nothing was decided: every test was skipped."),
        (("skipped", "pass"), 0, "No claim was decided: all of them were skipped."),
        (("unclassified", "pass"), 0, "No claim was decided from 2 episodes."),
        (("error", "pass"), 3, "No answer: a test raised an error."),
    ],
)
def test_a_run_that_decided_nothing_says_so(output, verdicts, status, words):
    results = stored_run()
    results.tests[0].verdict, results.tests[1].verdict = verdicts
    results.exit_status, results.tests[0].blocks = status, bool(status)
    assert words in output(results)
    assert not re.search("(?i)nothing blocks|0 fail", output(results))


@pytest.mark.parametrize("is_diagnosed", [False, True])
def test_a_broken_precondition_is_told_once(is_diagnosed):
    results = with_rules(stored_run(), failed=3)
    problem = results.policies[0].problem = "Its actions are not finite."
    for test in results.tests[-3:]:
        test.detail = f"A precondition is broken. {problem}"
    results.findings = [finding(what=problem)] * is_diagnosed
    assert (in_words(results).count(problem), "1 fault was found" in in_words(results)) == (1, True)


def test_among_several_policies_the_one_at_fault_is_named():
    results = with_rules(stored_run(), failed=1)
    results.policies += stored_run("yours").policies
    results.findings = [finding("yours", explains=["gate.fail0"])]
    assert answer.conclusion(results).startswith("Blocked: do not put yours on the robot")
    assert [(point.policy, point.explains) for point in answer.points(results)] == [("yours", ""), ("mine", "")]


@pytest.mark.parametrize("findings", [0, 1, 12])
def test_a_gate_with_many_faults_leaves_pytest_a_third_of_30_lines(findings):
    results = with_rules(stored_run(), failed=60, undecided=30, passed=10)
    results.findings = [finding(what=f"Fault {i}. " + "Long evidence. " * 15) for i in range(findings)]
    lines = terminal(results).splitlines()
    assert (len(lines) <= 20, max(map(len, lines)) <= 100) == (True, True)
    assert lines[1].startswith("Fault: Fault 0." if findings else "Failed: Title of gate.fail")
    shown = sum(line.startswith(("Fault:", "Failed:")) for line in lines)
    assert f"The report has {60 + findings - shown} more." in lines


@everywhere
def test_a_sweep_shows_the_findings_of_the_blocked_and_of_the_best(output):
    results = swept("best", "broken")
    results.findings = [finding("broken")]
    assert "The elbow moves the wrong way. Check its sign." in output(results)
    assert "The best is best: try it on the robot first." in output(results)
    results.findings.append(finding("best", what="It barely moves."))
    assert ["but it has a fault" in output(results), "It barely moves." in output(results)] == [True, True]


@everywhere
def test_the_sheet_takes_the_place_of_its_tests(output):
    text = output(with_tolerances(stored_run()))
    assert ["2%" in text, "is ignored" in text, "Title of tolerance" in text] == [True, True, False]
    needy = output(with_tolerances(stored_run(), needed=0.04))
    assert ["Blocked" in needy, "top.shift needs 4%." in needy] == [True, True]


@everywhere
def test_the_word_baseline_is_kept_for_the_stored_run(output):
    results = stored_run()
    results.tests.append(outcome("open_loop.still", "pass", figures=["baseline.zero_velocity.difference"]))
    results.figures.append(figure("baseline.zero_velocity.difference", -0.1, -0.2, -0.05))
    assert ["-0.1 [-0.2, -0.05]" in output(results), "baseline" in output(results)] == [True, False]
