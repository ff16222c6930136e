"""A finding travels in a verdict as fields, whichever way a check hands it over."""

import copy
import json

from probes.analysis.findings import Cause, Problem
from probes.analysis.rules import decide, finds_nothing

LOOSE = Cause("loose", "Tighten it.", proven=True)


def test_a_finding_has_its_causes_name_and_advice_unless_it_knows_better():
    found = LOOSE.found("The elbow rattles.", ["elbow"], ["7"])
    assert (found.cause, found.check, found.proven) == ("loose", "Tighten it.", True)
    assert (found.about, found.episodes) == (["elbow"], ["7"])
    assert LOOSE.found("It fell off.", check="Find it.").check == "Find it."


def test_finds_nothing_takes_findings_and_strings_and_keeps_the_findings():
    elbow, knee = LOOSE.found("The elbow rattles."), LOOSE.found("the knee rattles")
    verdict = finds_nothing([elbow, "a plain string", Problem.of(knee), "another"])
    assert verdict.outcome == "fail"
    assert verdict.findings == (elbow, knee)
    assert verdict.detail == "The elbow rattles. Tighten it; a plain string; the knee rattles; and 1 more"


def test_a_rule_with_an_interval_says_its_findings_unless_it_has_a_detail():
    found = [LOOSE.found("The elbow rattles.")]
    assert decide(passes=False, fails=True, findings=found).detail == "The elbow rattles. Tighten it."
    assert decide(passes=False, fails=False, findings=found, detail="Hm").findings == tuple(found)


def test_a_problem_is_a_string_to_a_program_that_knows_no_findings():
    problems = [Problem.of(LOOSE.found("the knee rattles"))]
    assert problems == ["the knee rattles"]
    assert "knee" in " ".join(problems)
    assert json.dumps(problems) == '["the knee rattles"]'
    assert copy.deepcopy(problems)[0].finding.cause == "loose"
