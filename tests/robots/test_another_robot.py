"""The study, the gate and the commands on a robot that is not DROID, with no configuration."""

import arm
import numpy as np
import pytest
from command import Command

from probes import open_study
from probes.checks import preflight, properties


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, arm_dataset):
    command = Command(tmp_path_factory.mktemp("baseline"), arm_dataset, "arm:policy", columns=100)
    return command, command.run("--record")


def test_the_study_runs_and_the_results_describe_the_robot(recorded):
    run = recorded[1]
    assert run.status == 0, run.output
    dimensions = run.results["robot"]["dimensions"]
    assert [(each["name"], each["kind"], each["moves"]) for each in dimensions] == [
        (name, "position", name != "parked.pos") for name in arm.NAMES
    ]
    assert [each["scale"] for each in dimensions] == pytest.approx([40, 8, 0.3, 1, 50], rel=0.01)
    assert [run.figures[f"other_{name}.ratio"] for name in ("top", "side")] == pytest.approx([3, 2], rel=0.05)
    assert {run.verdicts[case] for case in ("scene.other_top", "scene.other_side", "open_loop.zero_velocity")} == {
        "pass"
    }
    assert (run.verdicts["h1.camera_swap"], run.verdicts["language_error.wrong_instruction"]) == ("skipped", "skipped")
    assert "Another scene&#39;s top image" in (run.folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("fault", "rule"),
    [
        ({"seed": 1}, None),
        ({"side": 0}, "other_side"),
        ({"output": "np.where(np.arange(5) == 1, 2 * state - actions, actions)"}, "error_elbow.pos"),
        ({"output": "np.where(np.arange(5) == 4, 100, actions)"}, "gripper.pos_acts"),
        ({"output": "np.where(np.arange(5) == 4, 100 - actions, actions)"}, "gripper.pos_returns"),
        ({"output": "actions + np.outer(np.arange(30) / 4, np.arange(5) == 3)"}, "idle_parked.pos"),
        ({"output": "actions if step % 19 else np.tile(state, (30, 1))"}, "frozen"),
    ],
)
def test_the_gate_passes_another_seed_and_names_a_fault(recorded, fault, rule):
    command, baseline = recorded
    run = command.run("-m", "gate", "--baseline", baseline.folder, **fault)
    assert run.status == (1 if rule else 0), run.output
    if rule:
        assert run.verdicts[f"gate.{rule}"] == "fail"
        (first, *_), lines = run.results["findings"], run.output.splitlines()
        assert f"gate.{rule}" in first["explains"]
        assert run.output.partition("\nFault: ")[2].startswith(first["what"][:40])
        assert (len(lines) <= 30, max(map(len, lines[:-2])) <= 100) == (True, True), run.output


@pytest.fixture
def study_on_the_arm(arm_dataset, recorded, tmp_path):
    def make(registration="", **settings):
        (tmp_path / "mine.toml").write_text(registration)
        cache = recorded[0].folder / "cache"
        return open_study(
            arm.Policy(**settings), arm_dataset, registration=tmp_path / "mine.toml", prediction_cache=cache
        )

    return make


@pytest.mark.parametrize(
    ("output", "words"),
    [
        ("actions", ""),
        ("np.where(np.arange(5) == 4, 99.9, actions)", ""),  # a stuck gripper is the gate's to find
        ("actions - np.append(state[:3], [0, 0])", "nearer zero than the joint positions"),
        ("np.radians(actions)", "not in the data's units"),
        ("(actions - [100, -20, 1, 0, 50]) / [40, 8, 0.3, 1, 50]", "not in the data's units"),
        ("actions / [1, 1, 1, 1, 100]", "gripper.pos are not in the data's units"),
        ("actions + [0, 0, 0, 30, 0]", "drives parked.pos"),
    ],
)
def test_preflight_catches_actions_in_other_units(study_on_the_arm, output, words):
    study = study_on_the_arm(output=output)
    found = " ".join(preflight.positions(study, 0.5) + preflight.other_units(study, 0.5))
    assert words in found if words else not found


def test_an_overlay_lists_instructions_and_interchangeable_cameras(study_on_the_arm):
    study = study_on_the_arm(
        'data = { wrong_instructions = ["wipe it"], paraphrases = ["pile the cups up"] }\n'
        'robot.interchangeable = ["top", "side"]'
    )
    ratios = [study.ratio_to_floor(name) for name in ("wrong_instruction", "paraphrase", "camera_swap")]
    assert [ratio.value for ratio in ratios] == pytest.approx([3, 0, 3], rel=0.05)
    assert [ratio.doubt for ratio in ratios] == [""] * 3


def test_one_key_overrides_that_key_alone(study_on_the_arm):
    usual = study_on_the_arm().sample.robot
    robot = study_on_the_arm('robot = { grippers = [], dimensions."elbow.pos".kind = "command" }').sample.robot
    assert ([each.kind.value for each in robot.dimensions][:3], robot.grippers) == (
        ["position", "command", "position"],
        [],
    )
    assert (robot.cameras, robot.state, robot.dimensions[0]) == (usual.cameras, usual.state, usual.dimensions[0])


def test_a_condition_changes_every_frame_of_a_history(study_on_the_arm):
    seen = []
    study = study_on_the_arm(history=3)
    policy, infer = study.predictor.policy, study.predictor.policy.infer
    policy.infer = lambda obs, noise: (seen.append(obs), infer(obs, noise=noise))[1]
    assert study.ratio_to_floor("other_top").value == pytest.approx(3, rel=0.05)
    frames, states = np.array([o[arm.TOP][:, -1, -1] for o in seen]), np.array([o[arm.STATE][:, -2:] for o in seen])
    assert (np.diff(frames[..., 2]) == 1).all()
    assert (np.diff(states[..., 1]) == 1).all()
    assert {tuple(own) for own in frames[..., 0] == states[..., 0]} == {(True,) * 3, (False,) * 3}


def test_init_writes_a_short_registration_whose_claims_can_be_turned_off(on_the_arm):
    assert on_the_arm("init", "--dataset", on_the_arm.dataset).status == 0
    file = on_the_arm.folder / "preregistration.toml"
    assert len(file.read_text().splitlines()) <= 35
    assert 'grippers = ["gripper.pos"]' in file.read_text()
    file.write_text(
        file.read_text() + "[claims.open_loop]\nenabled = false\n[claims.scene.other_side]\nenabled = false"
    )
    run = on_the_arm.run("-m", "lighting or scene or open_loop", side=0, output="actions + 99 * (step == 9)")
    assert (run.status, run.verdicts["scene.other_top"], run.verdicts["lighting.dim_lights"]) == (0, "pass", "fail")
    assert {run.verdicts[case] for case in ("scene.other_side", "open_loop.mean_action")} == {"skipped"}


def test_a_rule_for_a_dimension_that_the_robot_lacks_is_refused(on_the_arm):
    (on_the_arm.folder / "preregistration.toml").write_text("claims.gate.error_knee.margin = 0.5")
    assert on_the_arm.run().is_one_message("has no claims.gate.error_knee", "error_elbow.pos")


def test_inspect_shows_what_was_understood_and_why(on_the_arm):
    shown = " ".join(on_the_arm("inspect", on_the_arm.dataset).output.split())
    for words in ("30 steps a second", "Camera side (8x6)", "parked.pos position idle", "Not used observation.effort"):
        assert words in shown


def test_a_robot_with_no_camera_has_a_study_too(on_the_arm):
    (on_the_arm.folder / "preregistration.toml").write_text("robot.cameras = []")
    run = on_the_arm.run(input="obs | dict.fromkeys([TOP, SIDE], np.zeros((1, 1, 3)))", top=0, side=0)
    assert (run.status, run.verdicts["scene"], run.verdicts["open_loop.mean_action"]) == (0, "skipped", "pass"), (
        run.output
    )


def test_closed_loop_runs_a_plain_environment_within_its_action_space(on_the_arm):
    checked = "actions if obs['prompt'] == 'stack the cups' else 1 / 0"
    run = on_the_arm.run("-m", "closed_loop", "--environment", "arm:Environment", output=checked)
    assert (run.status, run.figures["closed_loop.success.trained"]) == (0, 1), run.output
    assert [run.verdicts[case] for case in ("closed_loop_view.unseen", "closed_loop_task.named")] == ["skipped"] * 2
    assert not all(map(arm.Environment.action_space.contains, arm.recorded(1)[:20]))  # so they were clipped


def test_properties_draw_this_robots_inputs(study_on_the_arm):
    robot = study_on_the_arm().sample.robot
    assert properties.implausible_actions(arm.Policy(), 3, 20, robot) == []
    (found,) = properties.implausible_actions(arm.Policy(output="actions * (1 if obs[TOP].any() else 9)"), 3, 50, robot)
    assert "Example(top='black').actions(policy, study.sample.robot)" in found
