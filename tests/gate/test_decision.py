"""Which verdicts block in each kind of run, and the decision that follows."""

from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probes.analysis.estimates import Estimate
from probes.analysis.rules import Verdict
from probes.gate.decision import Mode, blocks, decide_run
from probes.gate.outcomes import outcome_of
from probes.predictions.chunks import Floor
from probes.record import Reason
from probes.registration.schema import Case
from probes.support.errors import BrokenPolicyError, LostRuleError, NotApplicableError, NotRecordedError

MARKERS = {"h1", "closed_loop", "published", "gate", "agreement", "sanity", "preflight", "properties"}
VERDICTS = ("pass", "fail", "unclassified", "skipped", "error")
WITH_A_BASELINE = {"gate", "agreement", "sanity", "preflight", "properties"}


def case(**fields):
    return Case(name="it", claim="", rule="", origin="", **fields)


def blocking(verdict, advisory=False, **mode):
    return {marker for marker in MARKERS if blocks(verdict, {marker, "mine"}, case(advisory=advisory), Mode(**mode))}


@pytest.mark.parametrize(
    ("mode", "failed", "unclassified"),
    [
        ({}, MARKERS, {"gate", "agreement"}),
        ({"fail_unclassified": True}, MARKERS, MARKERS),
        ({"record": True}, {"sanity", "preflight"}, set()),
        ({"gated": True}, WITH_A_BASELINE, {"gate", "agreement"}),
        ({"gated": True, "fail_unclassified": True}, WITH_A_BASELINE, WITH_A_BASELINE),
        ({"advisory": True, "fail_unclassified": True}, set(), set()),
    ],
)
def test_what_blocks_in_each_kind_of_run(mode, failed, unclassified):
    assert [blocking(verdict, **mode) for verdict in VERDICTS] == [set(), failed, unclassified, set(), MARKERS]


@pytest.mark.parametrize(
    ("blockers", "others", "record", "other_test_failed", "reason", "status"),
    [
        ("", "pass fail unclassified skipped", False, False, Reason.NOTHING_BLOCKS, 0),
        ("unclassified", "pass fail", False, False, Reason.TEST_UNDECIDED, 10),
        ("unclassified fail", "pass", False, False, Reason.TEST_FAILED, 1),
        ("unclassified", "", False, True, Reason.OTHER_TEST_FAILED, 1),
        ("unclassified fail error", "", False, True, Reason.TEST_RAISED, 3),
        ("", "skipped skipped", False, False, Reason.ALL_SKIPPED, 10),
        ("", "skipped skipped", True, False, Reason.RECORDED, 0),
    ],
)
def test_the_gravest_blocker_decides(blockers, others, record, other_test_failed, reason, status):
    tests = [SimpleNamespace(verdict=verdict, policy="it", blocks=True) for verdict in blockers.split()]
    tests += [SimpleNamespace(verdict=verdict, policy="it", blocks=False) for verdict in others.split()]
    decision = decide_run(tests, Mode(record=record), other_test_failed=other_test_failed)
    assert (decision.reason, decision.exit_status) == (reason, status)


def test_a_broken_precondition_or_a_blank_sheet_is_no_pass_though_no_test_says_so():
    passed = [SimpleNamespace(verdict="pass", policy="it", blocks=False)]
    broken, blank = SimpleNamespace(name="it", problem="NaN"), SimpleNamespace(policy="it", is_decided=False)
    assert decide_run(passed, Mode(record=True), [broken]).exit_status == 1
    assert decide_run(passed, Mode(), tolerances=[blank]).exit_status == 10


@pytest.mark.parametrize(
    ("when", "margin", "blocking_at"),
    [
        ("always", 0.3, [None, -0.4, 0.2, 0.4]),
        ("past_margin", 0.3, [None, 0.4]),
        ("past_margin", -0.3, [None, -0.4]),
        ("never", 0.3, []),
    ],
)
def test_an_undecided_rule_may_block_only_past_its_margin_or_never(when, margin, blocking_at):
    rule, mode = case(margin=margin, undecided_blocks=when), Mode(gated=True)
    found = [at for at in (None, -0.4, 0.2, 0.4) if blocks("unclassified", {"gate"}, rule, mode, at)]
    assert (found, blocks("fail", {"gate"}, rule, mode, 0)) == (blocking_at, True)


@pytest.mark.parametrize(
    ("marker", "fields", "expected"), [("scene", {}, False), ("scene", {"advisory": False}, True), ("gate", {}, True)]
)
def test_a_claim_on_the_replanning_floor_is_advice_unless_it_is_asked_to_block(marker, fields, expected):
    failed = Verdict("fail", (Estimate("", 0, 0, 0, 50, 10, floor=Floor.REPLANNING),))
    assert outcome_of(failed, case(**fields), Mode(), test_id="", policy="it", markers={marker}).blocks is expected


def estimated(outcome, value, doubt=""):
    return Verdict(outcome, (Estimate("", value, value, value, 50, 10, doubt),))


# Each way in which a test may end, with the settings of `undecided_blocks` under which a gate may still pass.
EVER = ("always", "past_margin", "never")
ENDINGS = [
    *[(estimated("pass", 0), EVER)] * 8,
    (NotApplicableError("no camera"), EVER),
    (NotRecordedError("an old baseline"), EVER),
    (estimated("unclassified", 0.1), ("past_margin", "never")),
    (estimated("unclassified", 0.3), ("never",)),
    (estimated("unclassified", 0.1, doubt="too few"), ("never",)),
    (estimated("fail", 0.9), ()),
    (LostRuleError("lost"), ()),
    (BrokenPolicyError("NaN"), ()),
    (KeyError("a bug in a probe"), ()),
]
TESTS = st.tuples(
    st.sampled_from(["first", "first", "second"]),
    st.sampled_from(["gate", "gate", "gate", "preflight", "h2"]),
    st.sampled_from(ENDINGS),
    st.sampled_from(EVER),
    st.sampled_from([False, False, False, True]),
)


@settings(max_examples=600)
@given(st.lists(TESTS, min_size=1, max_size=5), st.booleans())
def test_a_gate_exits_0_exactly_if_nothing_stands_against_any_policy_and_a_rule_speaks_for_each(drawn, is_strict):
    mode, tests, against, passed = Mode(gated=True, fail_unclassified=is_strict), [], False, set()
    for policy, marker, (ending, allowed), when, advisory in drawn:
        rule = case(margin=0.2, undecided_blocks=when, advisory=advisory)
        tests.append(outcome_of(ending, rule, mode, test_id="", policy=policy, markers={marker}))
        is_undecided = tests[-1].verdict == "unclassified"
        if isinstance(ending, BrokenPolicyError | KeyError):
            against = True
        elif advisory or marker == "h2":
            continue
        elif is_undecided and is_strict:
            against |= when != "never" or isinstance(ending, LostRuleError)
        elif not (is_undecided and marker == "preflight"):
            against |= when not in allowed
        if marker == "gate" and tests[-1].verdict == "pass":
            passed.add(policy)
    is_true = not against and passed == {policy for policy, *_ in drawn}
    assert (decide_run(tests, mode).exit_status == 0) == is_true
