"""What pytest itself prints under `probes run`."""

import re

import pytest

RULE = "Rule: passes if"


def test_a_claim_is_left_to_the_closing_lines_and_junit_but_a_users_own_failures_show(probes):
    (probes.folder / "preregistration.toml").touch()
    (probes.folder / "probe_mine.py").write_text(
        "def test_mine_plain(): assert 1 + 1 == 3\ndef test_mine_raises(study): raise KeyError('my own bug')"
    )
    run = probes.run("-k", "mine or as_large_as", "--episodes", 5, swap=3)
    shown = [words in run.output for words in ("assert 1 + 1 == 3", "raise KeyError('my own bug')", RULE, "rootdir")]
    assert shown == [True, True, False, False], run.output
    assert run.output.splitlines()[-1].startswith("Exit 3.")
    assert not re.search(r"\[100%\]|deselected|skipped|\d failed", run.output), run.output
    assert [RULE in message for tag, message, _ in run.junit.values() if tag == "failure"].count(True) == 1


def test_a_plain_assert_in_a_probe_shows_its_values(probes):
    (probes.folder / "preregistration.toml").touch()
    (probes.folder / "probe_mine.py").write_text("def test_mine(robot): assert len(robot.dimensions) == 99")
    assert "assert 8 == 99" in probes.run("-k", "mine", "--episodes", 5).output


@pytest.mark.parametrize(
    ("option", "words"), [("-v", "FAILED [100%]"), ("-rf", "short test summary"), ("--tb=auto", RULE)]
)
def test_a_user_who_asks_pytest_for_more_gets_it(probes, option, words):
    run = probes.run("-m", "h1", "--episodes", 5, option, swap=3)
    assert ["= FAILURES =" in run.output, words in run.output] == [True, True], run.output
