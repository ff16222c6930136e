"""`probes sweep`: the ranking, and margins from checkpoints that are equally good."""

import csv
import tomllib

import pytest
from command import Command

POLICIES = ["arm:policy", "arm:second", "arm:third", "arm:fourth"]


@pytest.fixture(scope="module")
def command(tmp_path_factory, arm_dataset):
    return Command(tmp_path_factory.mktemp("sweeps"), arm_dataset)


def sweep(command, each, *options):
    command.runs += 1
    out = command.folder / f"sweep{command.runs}"
    given = ("--dataset", command.dataset, "--out", out, "--episodes", 5, *options)
    run = command("sweep", *POLICIES[: len(each)], *given, out=out, each=each)
    return run, list(csv.DictReader((out / "ranking.csv").read_text().splitlines())) if out.exists() else []


def test_checkpoints_are_ranked_with_ties_the_blocked_last_and_the_damaged_unranked(command):
    each = [{"error": 0.05, "top": 0, "output": "actions / 57"}, {"output": "1 / 0"}, {"seed": 1}, {"seed": 2}]
    run, rows = sweep(command, each)
    assert run.status == 0, run.output
    assert {row["policy"] for row in rows[:2]} == {"arm:third", "arm:fourth"}
    assert [(row["rank"], row["tied_with_best"], row["blocked"]) for row in rows] == [
        *[("1", "True", "False"), ("2", "True", "False")],
        *[("3", "False", "True"), ("", "False", "True")],
    ]
    assert ["preflight" in rows[2]["why"], "ZeroDivisionError" in rows[3]["why"]] == [True, True]
    assert run.output.count("Sampling episodes: 0/") == 1
    command.count("load")
    again, same = sweep(command, each)
    assert (same, command.count("load")) == (rows, 1)  # only the one that gave nothing
    page = (again.folder / "report.html").read_bytes()
    assert (command("report", again.folder).status, (again.folder / "report.html").read_bytes()) == (0, page)


def test_one_that_is_a_little_worse_is_not_tied_and_one_that_is_blind_fails_the_gate(command):
    _, rows = sweep(command, [{"error": 0.11}, {"error": 0.105, "side": 0}, {}])
    assert [(row["policy"], row["tied_with_best"], row["blocked"]) for row in rows] == [
        ("arm:third", "True", "False"),
        ("arm:policy", "False", "False"),
        ("arm:second", "False", "True"),
    ]
    assert "other_side" in rows[2]["why"]


def test_it_exits_1_if_none_is_sound_and_4_for_a_mistyped_name(command):
    assert sweep(command, [{"output": "actions * np.nan"}, {"output": "actions / 57"}])[0].status == 1
    assert command("sweep", "no/such/run").is_one_message("is not a folder")


def test_the_margins_that_are_offered_block_none_of_the_checkpoints(command):
    each = [{}, {"error": 0.15, "seed": 1, "side": 0.8}]
    run, _ = sweep(command, each, "--margins")
    offered = "[claims.gate]" + run.output.partition("[claims.gate]")[2].partition("Exit")[0]
    assert {"error", "other_side"} <= tomllib.loads(offered)["claims"]["gate"].keys()
    (command.folder / "wider.toml").write_text(offered)
    again, _ = sweep(command, each, "--margins", "--registration", "wider.toml")
    assert "The registered margins block none of them." in again.output


def test_a_folder_that_is_damaged_or_a_step_that_has_gone_does_not_stop_the_rest(command):
    (command.folder / "half copied").mkdir()
    out = command.folder / "rest"
    run = command(
        "sweep", "half copied", "run/300", "arm:policy", "--dataset", command.dataset, "--episodes", 2, "--out", out
    )
    rows = csv.DictReader((out / "ranking.csv").read_text().splitlines())
    assert [(row["policy"], row["rank"]) for row in rows] == [("arm:policy", "1"), ("half copied", ""), ("run/300", "")]
    assert run.status == 0


def test_a_deterministic_checkpoint_is_not_told_to_check_its_sampler(on_the_arm):
    each = [{"noise": 0, "error": 0.1}, {"noise": 0, "error": 0.135, "seed": 1}]
    done = on_the_arm("sweep", "arm:policy", "arm:second", "--dataset", on_the_arm.dataset, each=each)
    (finding,) = [each for each in done.results["findings"] if each["policy"] == "arm:second"]
    assert finding["what"].endswith("times as much as in the best one.")
    assert "sampler" not in finding["check"]
