"""Which verdicts block in each kind of run, and the exit status that follows."""

from argparse import Namespace
from types import SimpleNamespace

import pytest

from probes.fixtures.blocking import blocks, exit_status
from probes.registration.schema import Case

MARKERS = {"h1", "closed_loop", "published", "gate", "agreement", "sanity", "preflight", "properties"}
VERDICTS = ("pass", "fail", "unclassified", "skipped", "error")
WITH_A_BASELINE = {"gate", "agreement", "sanity", "preflight", "properties"}


def options(**given):
    return Namespace(**{"record": False, "baseline": None, "fail_unclassified": False} | given)


def blocking(verdict, advisory=False, **given):
    case = Case(name="", claim="", rule="", origin="", advisory=advisory)
    return {marker for marker in MARKERS if blocks(verdict, {marker, "mine"}, case, options(**given))}


@pytest.mark.parametrize(
    ("given", "failed", "unclassified"),
    [
        ({}, MARKERS, {"gate", "agreement"}),
        ({"fail_unclassified": True}, MARKERS, MARKERS),
        ({"record": True}, {"sanity", "preflight"}, set()),
        ({"baseline": "good"}, WITH_A_BASELINE, {"gate", "agreement"}),
        ({"baseline": "good", "fail_unclassified": True}, WITH_A_BASELINE, WITH_A_BASELINE),
        ({"advisory": True, "fail_unclassified": True}, set(), set()),
    ],
)
def test_what_blocks_in_each_kind_of_run(given, failed, unclassified):
    assert [blocking(verdict, **given) for verdict in VERDICTS] == [set(), failed, unclassified, set(), MARKERS]


@pytest.mark.parametrize(
    ("blockers", "others", "record", "failed_otherwise", "status"),
    [
        ("", "pass fail unclassified skipped", False, False, 0),
        ("unclassified", "pass fail", False, False, 10),
        ("unclassified fail", "pass", False, False, 1),
        ("unclassified", "", False, True, 1),
        ("unclassified fail error", "", False, True, 3),
        ("", "skipped skipped", False, False, 10),
        ("", "skipped skipped", True, False, 0),
    ],
)
def test_the_gravest_blocker_gives_the_exit_status(blockers, others, record, failed_otherwise, status):
    outcomes = [SimpleNamespace(verdict=verdict, policy="it", blocks=True) for verdict in blockers.split()]
    outcomes += [SimpleNamespace(verdict=verdict, policy="it", blocks=False) for verdict in others.split()]
    assert exit_status(outcomes, options(record=record), failed_otherwise=failed_otherwise) == status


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
    case = Case(name="", claim="", rule="", origin="", margin=margin, undecided_blocks=when)
    found = [at for at in (None, -0.4, 0.2, 0.4) if blocks("unclassified", {"gate"}, case, options(baseline="b"), at)]
    assert (found, blocks("fail", {"gate"}, case, options(baseline="b"), 0)) == (blocking_at, True)
