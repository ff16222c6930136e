"""What a run comes to: its exit status, and why."""

from enum import StrEnum

from pydantic import BaseModel

PASSES, FAILS, BROKEN, UNDECIDED = 0, 1, 3, 10  # exit statuses


class Reason(StrEnum):
    TEST_RAISED = "test_raised"
    TEST_FAILED = "test_failed"  # one that blocks
    PRECONDITION = "precondition"  # a policy broke one
    OTHER_TEST_FAILED = "other_test_failed"  # a user's test that is about no policy
    TEST_UNDECIDED = "test_undecided"  # only unclassified tests block
    NO_RULE_DECIDED = "no_rule_decided"  # with a baseline, no rule of the gate that can block passed
    ALL_SKIPPED = "all_skipped"  # every test of some policy
    NO_TOLERANCE_DECIDED = "no_tolerance_decided"
    NONE_SOUND = "none_sound"  # of a sweep's checkpoints
    TOO_FEW_EPISODES = "too_few_episodes"  # for a sweep to choose
    RANKED = "ranked"
    RECORDED = "recorded"
    GATE_PASSED = "gate_passed"
    NOT_ALL_JUDGED = "not_all_judged"  # nothing changed in what could be judged of a recording
    NOTHING_BLOCKS = "nothing_blocks"


_STATUSES = {
    Reason.TEST_RAISED: BROKEN,
    Reason.TEST_FAILED: FAILS,
    Reason.PRECONDITION: FAILS,
    Reason.OTHER_TEST_FAILED: FAILS,
    Reason.NONE_SOUND: FAILS,
    Reason.TEST_UNDECIDED: UNDECIDED,
    Reason.NO_RULE_DECIDED: UNDECIDED,
    Reason.ALL_SKIPPED: UNDECIDED,
    Reason.NO_TOLERANCE_DECIDED: UNDECIDED,
    Reason.TOO_FEW_EPISODES: UNDECIDED,
    Reason.RANKED: PASSES,
    Reason.RECORDED: PASSES,
    Reason.GATE_PASSED: PASSES,
    Reason.NOT_ALL_JUDGED: PASSES,
    Reason.NOTHING_BLOCKS: PASSES,
}


class Decision(BaseModel):
    reason: Reason
    policies: list[str] = []  # those that the reason is about

    @property
    def exit_status(self) -> int:
        return _STATUSES[self.reason]
