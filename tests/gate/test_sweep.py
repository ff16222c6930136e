"""`probes sweep`: the ranking, and margins from checkpoints that are equally good."""

import csv
import shutil
import tomllib

import arm
import numpy as np
import pytest
from gating import baseline_of, gated, measured, recorded, swept
from studies import Studies

from benchmarks.faults import fault
from probes.gate.sweep import conclude_sweep
from probes.record.measurements import policy_record

POLICIES = ["arm:policy", "arm:second", "arm:third", "arm:fourth"]
NEGATED = fault("negated", dims=[arm.SHOULDER])


@pytest.fixture(scope="module")
def study(arm_study):
    def make(episodes=5, **settings):
        return arm_study((), episodes=episodes, **settings)

    return make


@pytest.fixture(scope="module")
def sound(study):
    return study()


def test_one_that_is_a_little_worse_is_not_tied_and_one_that_is_blind_fails_the_gate(study, sound):
    sweep = swept(worse=study(error=0.11), blind=study(error=0.105, side=0), sound=sound)
    assert [(name, place.tied_with_best, place.blocked) for name, place in sweep.places.items()] == [
        ("sound", True, False),
        ("worse", False, False),
        ("blind", False, True),
    ]
    assert (sweep.status, "other_side" in sweep.places["blind"].why) == (0, True)


def test_if_every_checkpoint_has_a_joint_negated_none_is_best_and_it_exits_1(study):
    sweep = swept(first=study(fault=NEGATED), second=study(seed=1, fault=NEGATED))
    assert (sweep.status, sweep.ranking.best, sweep.blocked) == (1, None, {"first", "second"})
    assert "shoulder.pos" in sweep.places["first"].why


@pytest.mark.parametrize("where", [{"steps": (27, 30)}, {"steps": (28, 29), "course": (0.4, 0.46)}])
def test_one_that_is_far_off_somewhere_is_neither_the_best_nor_the_yardstick(study, sound, where):
    wild = study(error=0.02, noise=0.02, fault=fault("pushed", halves=2, dims=[arm.ELBOW], **where))
    sweep = swept(wild=wild, sound=sound)
    assert (sweep.status, sweep.ranking.best, sweep.blocked) == (0, "sound", {"wild"})


def test_a_short_chunk_does_not_shorten_the_comparison_of_the_others(study, sound):
    late = study(error=0.05, fault=fault("pushed", halves=0.5, steps=(10, 30)))
    sweep = swept(short=study(horizon=4, seed=1), late=late, sound=sound)
    assert (sweep.ranking.best, sweep.blocked) == ("sound", {"late"})
    assert [sweep.places[name].steps for name in ("sound", "late", "short")] == [30, 30, 4]


def test_a_short_chunk_is_still_the_best_if_the_long_one_is_far_worse_on_its_steps(study):
    assert swept(long=study(error=0.2), short=study(horizon=8)).ranking.best == "short"


def test_no_checkpoint_is_blocked_over_a_joint_that_moves_by_less_than_its_error(tmp_path):
    def creeping(actions, step):
        """The wrist goes through its range once an episode, and so hardly at all in a second."""
        return np.where(
            np.arange(actions.shape[1]) == arm.WRIST, (step + np.arange(len(actions)))[:, None] / 90, actions
        )

    def recorded_so(columns):
        return columns | {key: creeping(columns[key], 0).astype("f4") for key in ("action", arm.STATE)}

    def study(off):
        as_recorded = fault(lambda call: creeping(call.actions, call.step))
        return studies((), episodes=5, fault=[as_recorded, fault("offset", by=off, dims=[arm.WRIST])], horizon=4)

    studies = Studies(arm.Policy, arm.write(tmp_path / "data", 5, recorded_so), tmp_path)
    near, further = study(0.03), study(0.045)
    assert "error_wrist.pos" in gated(further, baseline_of(near)).failed
    assert swept(near=near, further=further).blocked == set()


def test_three_episodes_tie_nothing_and_exit_10(study):
    sweep = swept(good=study(3, error=0.02), bad=study(3, error=0.34))
    assert (sweep.status, [place.tied_with_best for place in sweep.places.values()]) == (10, [False, False])


def test_an_unsound_checkpoints_first_finding_is_what_it_is_blocked_for(study):
    studies = {"it": study(side=0, fault=fault("reversed_motion", dims=[arm.ELBOW]))}
    results = conclude_sweep(recorded(studies["it"]), studies, with_margins=False)
    assert [finding.cause for finding in results.findings][:2] == ["reversed", "camera_ignored"]


def test_a_weaker_earlier_step_is_blocked_and_given_no_cause(study, sound):
    def causes(name):
        studies = {name: measured(study(error=0.2)), "run/200": measured(sound)}
        results = recorded(sound)
        results.policies = [policy_record(each).model_copy(update={"name": key}) for key, each in studies.items()]
        results = conclude_sweep(results, studies, with_margins=False)
        assert [place.blocked for place in results.ranking] == [False, True]
        return [finding.cause for finding in results.findings]

    assert causes("run/100") == [] != causes("other/100")


def test_no_margin_is_offered_that_admits_a_reversed_joint(study, sound):
    sweep = swept(sound=sound, other=study(seed=1), reversed=study(fault=fault("reversed_motion", dims=[arm.ELBOW])))
    assert {(spread.pairs, spread.offered == spread.margin) for spread in sweep.ranking.spreads()} == {(2, True)}


def sweep_command(command, each, *arguments):
    out = command.folder / "swept"
    run = command("sweep", *arguments, "--dataset", command.dataset, "--out", out, "--episodes", 5, out=out, each=each)
    return run, list(csv.DictReader((out / "ranking.csv").read_text().splitlines()))


def test_the_command_ranks_ties_first_then_the_blocked_and_then_the_damaged(on_the_arm):
    quick = {"noise": 0}
    each = [quick | {"fault": fault("scaled", times=1 / 57)}, {"fault": fault("raises")}, quick | {"seed": 1}, quick]
    (on_the_arm.folder / "half copied").mkdir()
    shutil.rmtree(on_the_arm.folder / "cache")  # which has other tests' states
    run, rows = sweep_command(on_the_arm, each, *POLICIES, "half copied", "run/300")
    assert run.status == 0, run.output
    assert {row["policy"] for row in rows[:2]} == {"arm:third", "arm:fourth"}
    assert [(row["rank"], row["tied_with_best"], row["blocked"]) for row in rows] == [
        *[("1", "True", "False"), ("2", "True", "False")],
        *[("3", "False", "True"), *[("", "False", "True")] * 3],
    ]
    assert ["preflight" in rows[2]["why"], "raised" in rows[3]["why"]] == [True, True]
    assert list(rows[0])[:9] == "policy rank tied_with_best blocked step error above_best why spec".split()  # noqa: SIM905
    assert float(rows[0]["route_error"]) <= float(rows[1]["route_error"]) < float(rows[2]["route_error"])
    assert run.output.count("Sampling episodes: 0/") == 1
    page = (run.folder / "report.html").read_bytes()
    assert (on_the_arm("report", run.folder).status, (run.folder / "report.html").read_bytes()) == (0, page)
    assert on_the_arm("sweep", "no/such/run").is_one_message("is not a folder")


def test_the_margins_that_are_offered_block_none_of_the_checkpoints(on_the_arm):
    each = [{"noise": 0}, {"noise": 0, "error": 0.14, "seed": 1, "side": 0.8}]
    run, _ = sweep_command(on_the_arm, each, *POLICIES[:2], "--margins")
    offered = "[claims.gate]" + run.output.partition("[claims.gate]")[2].partition("Exit")[0]
    assert {"error", "other_side"} <= tomllib.loads(offered)["claims"]["gate"].keys()
    (on_the_arm.folder / "wider.toml").write_text(offered)
    on_the_arm.count("load")
    again, _ = sweep_command(on_the_arm, each, *POLICIES[:2], "--margins", "--registration", "wider.toml")
    assert ("The registered margins block none of them." in again.output, on_the_arm.count("load")) == (True, 0)
