"""What every output opens with."""

import re
from pathlib import Path

import pytest
from stored_runs import (
    OUTPUTS,
    add_rule,
    decided,
    figure,
    finding,
    gated,
    in_markdown,
    in_the_terminal,
    outcome,
    sections,
    stored_run,
    swept,
    terminal,
    with_motion,
    with_rules,
    with_tolerances,
)

from probes.analysis.experiments import Errors
from probes.policies.protocol import Training
from probes.record import Examples, Figure, Finding, Reason
from probes.report.files import closing_lines, document_of
from probes.report.words import trained_on as advice


def header(results):
    return sections(results)["header"]


everywhere = pytest.mark.parametrize("output", OUTPUTS)


@pytest.mark.parametrize("output", [in_the_terminal, in_markdown, header])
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
    points, _, listed = text.partition("Failed rules")
    assert not re.search("gate.fail[012]", points)
    assert ("gate.fail0" in listed, "unclassified0" in text) == (output is in_markdown, False)


@everywhere
def test_undecided_rules_are_one_sentence_with_the_episodes_that_would_decide_them(output):
    text = output(with_rules(stored_run(), undecided=6, passed=19))
    assert text.count("Blocked: 6 of 25 rules could not be decided from 8 episodes. About 20 would decide them.") == 1


@pytest.mark.parametrize(
    ("episodes", "needs", "remedy"),
    [
        (8, [20, 900], "About 20 would decide 1 of them."),
        (16, [20, 15], "About 40 would decide them."),  # the rules rest on half of the episodes
        (8, [None, 900], "They lie near their margins"),
        (3, [20, 20], "A verdict takes at least 5."),
    ],
)
def test_more_episodes_are_promised_only_for_the_rules_that_they_would_decide(episodes, needs, remedy):
    results = with_rules(stored_run(), undecided=2)
    results.data.counts["data.episodes"], results.registration.content = episodes, {"study": {"min_units": 5}}
    for test, need in zip(results.tests[-2:], needs, strict=True):
        test.compared.episodes_to_decide = need
    assert remedy in header(results)


@everywhere
def test_a_rule_that_was_lost_is_not_blamed_on_the_episodes(output):
    results = with_rules(stored_run(), undecided=3)
    for test in results.tests[-3:]:
        test.figures, test.compared, test.detail = [], None, "It samples on its own"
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
    results.tests[0].blocks = bool(status)
    decided(results)
    assert words in output(results)
    assert not re.search("(?i)nothing blocks|0 fail", output(results))


@everywhere
@pytest.mark.parametrize("nature", ["weakness", "symptom"])
@pytest.mark.parametrize("failed", [0, 1])
def test_only_a_fault_is_called_one(output, nature, failed):
    results = with_rules(stored_run(), failed=failed, passed=1)
    results.findings = [finding(nature=nature)]
    assert ("The elbow moves" in output(results), "fault" in output(results).lower()) == (True, False)


@everywhere
def test_the_error_on_training_episodes_is_beside_the_held_out_one(output):
    results = stored_run()
    errors = {"held_out": 0.21, "training": 0.08, "still_held_out": 0.35, "still_training": 0.34}
    results.policies[0].errors = Errors(trained_on="data", training_episodes=12, **errors)
    assert "0.21 held out (standing still 0.35), and 0.08 on 12 training episodes (standing still 0.34)" in output(
        results
    )


@pytest.mark.parametrize("is_diagnosed", [False, True])
def test_a_broken_precondition_is_told_once(is_diagnosed):
    results = with_rules(stored_run(), failed=3)
    problem = results.policies[0].problem = "Its actions are not finite."
    for test in results.tests[-3:]:
        test.detail, test.precondition = f"Whatever. {problem}", True
    decided(results)
    results.findings = [finding(what=problem)] * is_diagnosed
    assert (in_the_terminal(results).count(problem), "1 fault was found" in in_the_terminal(results)) == (1, True)


def test_among_several_policies_the_one_at_fault_is_named():
    results = with_rules(stored_run(), failed=1)
    results.policies += stored_run("yours").policies
    results.findings = [finding("yours", explains=["gate.fail0"])]
    assert "Blocked: do not put yours on the robot" in header(results)
    points = document_of(results, Examples()).points
    assert [(point.policy, point.note) for point in points] == [("yours", ""), ("mine", "")]


@pytest.mark.parametrize("findings", [0, 1, 12])
def test_a_blocked_gate_takes_at_most_20_lines(findings):
    results = with_rules(stored_run(), failed=60, undecided=30, passed=10)
    results.findings = [finding(what=f"Fault {i}. " + "Long evidence. " * 15) for i in range(findings)]
    lines = terminal(results).splitlines()
    assert (1 + len(lines) <= 20, max(map(len, lines)) <= 100) == (True, True)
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


@pytest.mark.parametrize("reason", Reason)
def test_the_headline_follows_the_stored_decision_and_only_exit_0_sounds_like_one(reason):
    of_a_sweep = reason in (Reason.RANKED, Reason.NONE_SOUND, Reason.TOO_FEW_EPISODES)
    results = swept("best", "other") if of_a_sweep else with_rules(stored_run(), passed=3)
    results.registration.content = {"study": {"min_units": 5}}
    headline = terminal(decided(results, reason)).splitlines()[0]
    assert bool(re.match("Recorded|Nothing blocks|The gate passes|The best", headline)) == (results.exit_status == 0)


@everywhere
@pytest.mark.parametrize(("record", "opening"), [(True, "Recorded as a baseline."), (False, "Nothing blocks.")])
def test_a_run_that_does_not_block_counts_its_claims(output, record, opening):
    results = stored_run()
    results.tests += [
        outcome(f"h3.{i}", verdict) for i, verdict in enumerate(["pass"] * 9 + ["fail"] * 2 + ["skipped"])
    ]
    assert f"{opening} Of 12 claims, 9 pass, 2 fail and 1 is unclassified." in output(decided(results, record=record))


@everywhere
def test_rules_that_an_old_baseline_could_not_check_are_named_with_the_way_out(output):
    results = with_rules(stored_run(), passed=3)
    results.tests += [outcome(f"gate.{key}", "skipped", lacks="baseline") for key in ("lurch", "jump")]
    results.tests.append(outcome("gate.paraphrase", "skipped", lacks="data"))
    results.baseline.rules = [test.case for test in results.tests[2:]]
    text = output(decided(results))
    for part in (
        "But 2 rules could not be checked.",
        "did not check lurch, jump.",
        "--record",
    ):
        assert part in text


@everywhere
@pytest.mark.parametrize("run", [stored_run, lambda: swept("best", "other")])
def test_rules_added_since_the_lock_and_defects_of_the_data_are_warned_of(output, run):
    results = run()
    results.registration.added = ["gate.lurch", "gate.jump"]
    results.data.findings = [Finding(cause="copy", what="Episode 4 is a copy of 2.", check="Delete it.")]
    text = output(results)
    assert "2 rules that can block were added since the registration was locked: gate.lurch, gate.jump." in text
    assert "Episode 4 is a copy of 2. Delete it." in text


@everywhere
def test_a_checks_finding_is_told_with_what_to_check(output):
    results = stored_run()
    results.tests.append(outcome("agreement.copy", "fail", blocks=True, findings=[finding()]))
    text = output(decided(results))
    assert ("The elbow moves the wrong way. Check its sign." in text, "--record" in text) == (True, False)


@everywhere
@pytest.mark.parametrize(
    ("reason", "headline"),
    [
        (Reason.NONE_SOUND, "Put none of them on the robot"),
        (Reason.TOO_FEW_EPISODES, "No checkpoint can be chosen from 2 episodes. A verdict takes at least 5."),
        (Reason.TEST_RAISED, "No answer"),
    ],
)
def test_a_sweep_that_chose_nothing_recommends_nothing(output, reason, headline):
    results = swept("first", "second")
    assert "To run the best, give --policy first" in terminal(results)
    results.registration.content = {"study": {"min_units": 5}}
    text = output(decided(results, reason))
    assert headline in text
    assert not re.search(r"To run the best|The best is|0\.2 (\|  \| )?best", text)


@pytest.mark.parametrize("unsound", [True, False])
def test_why_a_checkpoint_is_blocked_is_told_once(unsound):
    results = swept("best", "broken")
    results.findings, results.ranking[1].unsound = [finding("broken")], unsound
    assert ("It fails the gate's error." in sections(results)["ranking"]) != unsound


@everywhere
@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"reliance": "weak"}, "barely used"),
        ({"reliance": "undecided"}, "2%"),
        ({"reliance": "undecided", "within": None}, "has too few episodes"),
        ({"reliance": "undecided", "within": None, "tried": []}, "record it again"),
    ],
)
def test_only_an_ignored_camera_is_called_ignored(output, fields, words):
    results = with_tolerances(stored_run())
    line = results.tolerances[0]
    results.tolerances = [line.model_validate(line.model_dump() | fields)]
    assert [words in output(results), "ignored" in output(results)] == [True, False]


@pytest.mark.parametrize(
    ("ratio", "doubtful", "warnings"),
    [
        ((0.01, 0, 0.02), False, ["ignores"]),
        ((0.01, 0, 0.02), True, ["may not use"]),
        ((0.5, 0.4, 0.6), False, ["makes little use of"]),
        ((0.05, 0, 8), False, []),
        ((3, 2, 4), True, []),
    ],
)
def test_a_baseline_is_said_to_ignore_a_camera_only_if_that_is_clear(ratio, doubtful, warnings):
    results = stored_run()
    results.arguments.append("--record")
    results.figures.append(figure("other_wrist.ratio", *ratio, doubtful=doubtful))
    assert re.findall("This baseline (.*?) the wrist camera", header(results)) == warnings


@pytest.mark.parametrize(
    ("arguments", "test_id", "told"), [([], "h2", False), (["-m", "h1 or h2"], "h2", True), ([], "probe_a.py::b", True)]
)
def test_the_terminal_tells_of_a_skipped_test_only_if_the_user_selected_or_wrote_it(arguments, test_id, told):
    results = stored_run()
    results.arguments = arguments
    results.tests.append(outcome("h2.words", "skipped", detail="there is one task", lacks="data"))
    results.tests[-1].id = test_id
    assert ["there is one task" in output(results) for output in OUTPUTS] == [told, True, True]


@pytest.mark.parametrize("trained_on", [0, 8])
def test_a_passing_gate_takes_at_most_8_lines_whatever_else_was_measured(trained_on):
    results = with_motion(with_rules(stored_run(), passed=50))
    add_rule(results, "error", "pass", 0.04)
    results.tests += [outcome(f"gate.other{i}", "skipped", detail="no camera", lacks="data") for i in range(9)]
    results.registration.path, results.policies[0].engine = "preregistration.toml", "staged"
    results.policies[0].trained_on = trained_on
    lines = closing_lines(decided(results), Path("out"), 80, colour=False).splitlines()
    assert (1 + len(lines) <= 8, "no camera" in " ".join(lines)) == (True, False), lines
    assert ("Next: try it on the robot." in lines, "memorising" in " ".join(lines)) == (True, bool(trained_on))
    assert ("51 of 51 rules pass. 9 more were skipped. The error changed by +4% [-6, +14]." in lines) or trained_on


def test_a_policy_that_passes_the_gate_and_is_no_better_than_standing_still_is_not_sent_to_the_robot():
    results = with_rules(stored_run(), passed=3)
    name, policy = "baseline.zero_velocity.difference", results.policies[0].name
    results.figures = [Figure(name=name, policy=policy, value=0.1, low=0, high=0.2, states=50, episodes=10)]
    lines = closing_lines(decided(results), Path("out"), 80, colour=False)
    assert ("gate passes" in lines, "try it on the robot" in lines, "standing still" in lines) == (True, False, True)


@pytest.mark.parametrize("least", [5, 10])
def test_the_split_that_is_advised_holds_out_enough_episodes_for_a_verdict(least):
    for total in range(1, 300):
        split = re.search(r"eval_split=([\d.]+\d)", advice(total, total, total, least))
        assert bool(split) == (total >= 2 * least)
        if split:
            trained = Training(None, held_out=float(split[1])).trained_on(dict.fromkeys(range(total), "task"))
            assert least <= total - len(trained) <= 0.6 * total


def _with_an_unclassified_camera(doubtful):
    results = stored_run()
    results.arguments.append("--record")
    results.figures.append(figure("other_wrist.ratio", 0.5, 0.4, 0.6, doubtful=doubtful))
    results.tests.append(outcome("scene.other_wrist", "unclassified", figures=["other_wrist.ratio"]))
    return decided(results, record=True)


@pytest.mark.parametrize("doubtful", [False, True])
def test_a_camera_whose_claim_is_unclassified_is_not_said_to_be_neglected(doubtful):
    assert "This baseline may not use the wrist camera" in in_the_terminal(_with_an_unclassified_camera(doubtful))


def test_a_finding_about_a_camera_is_not_contradicted_by_its_undecided_claim():
    results = _with_an_unclassified_camera(doubtful=True)
    results.findings = [finding(what="It ignores the wrist.", about=["wrist"], explains=["scene.other_wrist"])]
    assert not re.search("Title of scene|may not use", in_the_terminal(results))
    assert "0.5 (see the finding at the top)" in sections(results)["reliance"]


def test_many_defects_of_the_data_are_counted_and_the_page_lists_them():
    results = stored_run()
    results.data.findings = [Finding(cause="glitch", what=f"Glitch {i}.") for i in range(40)]
    assert (terminal(results).count("Glitch"), "38 more defects" in terminal(results)) == (2, True)
    assert " ".join(sections(results).values()).count("Glitch") == 40
