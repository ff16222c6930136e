"""`probes init`, `inspect` and `report`, and the probes that users write."""

import constructed

from benchmarks.faults import fault


def off_in_dim_light(call):
    return call.actions + 0.5 * (call.obs[constructed.WRIST][0, 0, 1] == 1)


def test_the_example_probe_gets_the_cache_a_verdict_and_the_report(probes):
    assert probes("init").status == 0
    dimmed = fault(off_in_dim_light)
    run = probes.run("-m", "lighting or sanity", "-n", 2, "--episodes", 10, fault=dimmed)
    assert (run.verdicts["lighting.dim_lights"], run.verdicts["sanity_conditions.inputs"]) == ("fail", "pass")
    assert run.tests["lighting.dim_lights"]["id"].startswith("probe_dim_lights.py::")
    assert "Dimming the lights" in (run.folder / "report.html").read_text()
    probes.count("load")
    assert probes.run("-m", "lighting", "--episodes", 10, fault=dimmed).figures["dim_lights.ratio"] > 5
    assert probes.count("load") == 0
    assert probes("init").status == 4


def test_a_probe_cannot_pass_by_accident_and_its_own_bug_is_no_verdict(probes):
    (probes.folder / "preregistration.toml").touch()
    (probes.folder / "probe_mine.py").write_text(
        "from probes.fixtures import decide\n"
        "def test_mine_unasserted(study): decide(passes=False, fails=True)\n"
        "def test_mine_buggy(study): {}['key']\n"
    )
    run = probes.run("-k", "mine")
    assert (run.status, run.verdicts) == (3, {"test_mine_unasserted": "fail", "test_mine_buggy": "error"})


def test_inspect_says_which_tests_cannot_run_and_why(probes, dataset_of):
    shown = probes("inspect", dataset_of(constructed.episodes(8, cameras=("exterior_1", "wrist")))).output
    assert (
        "h1.camera_swap, view.camera_swap, gate.camera_swap: will be skipped: no episode has two distinct views"
        in shown
    )
    assert "scene.other_wrist, h2.wrong_instruction" in shown
    assert "will be unclassified: 4 pairs" in shown
    assert "open_loop.mean_action" in shown.partition("Can run")[2].partition("Gate rules")[0]


def test_the_report_is_made_again_with_no_model_and_no_dataset(probes):
    folder = probes.run("-m", "h1").folder
    page = (folder / "report.html").read_bytes()
    (folder / "report.html").unlink()
    assert probes("report", folder).status == 0
    assert (folder / "report.html").read_bytes() == page


def test_help_is_about_this_program_unless_more_is_asked_for(probes):
    ours, whole = probes("run", "--help"), probes("run", "-v", "--help")
    assert (ours.status, ours.output.split()[:3], "--baseline" in ours.output) == (0, ["usage:", "probes", "run"], True)
    assert ["--maxfail" in each.output for each in (ours, whole)] == [False, True]
