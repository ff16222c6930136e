"""The study, the gate and the commands on a robot that is not DROID, with no configuration."""

import arm
import numpy as np
import pytest
from command import Command
from gating import baseline_of, gated

from benchmarks.faults import fault
from probes import open_study
from probes.checks import preflight, properties
from probes.commands.dispatch import main


def with_blank_images(call):
    return call.given(dict.fromkeys([arm.TOP, arm.SIDE], np.zeros((1, 1, 3))))


def needs_the_task(call):
    assert call.obs["prompt"] == "stack the cups"
    return call.actions


def wild_in_the_dark(call):
    return call.actions * (1 if call.obs[arm.TOP].any() else 9)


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


@pytest.fixture(scope="module")
def baseline(arm_study):
    return baseline_of(arm_study())


@pytest.mark.parametrize(
    ("settings", "rule"),
    [
        ({"seed": 1}, None),
        ({"side": 0}, "other_side"),
        ({"fault": fault("constant", value=100, dims=[arm.GRIPPER])}, "gripper.pos_acts"),
        ({"fault": fault("inverted", dims=[arm.GRIPPER])}, "gripper.pos_returns"),
        ({"fault": fault("drifting", by=7, dims=[arm.PARKED])}, "idle_parked.pos"),
        ({"fault": fault("frozen", at=[arm.LENGTH // 2])}, "frozen"),
    ],
)
def test_the_gate_passes_another_seed_and_fails_a_fault_by_its_rule(arm_study, baseline, settings, rule):
    result = gated(arm_study(**settings), baseline, [rule] if rule else None)
    assert (result.status, result.failed) == ((1, {rule}) if rule else (0, set())), result.blocking


def test_the_command_names_a_fault_briefly(recorded):
    command, baseline = recorded
    run = command.run("-m", "gate", "--baseline", baseline.folder, fault=fault("reversed_motion", dims=[arm.ELBOW]))
    assert (run.status, run.verdicts["gate.error_elbow.pos"]) == (1, "fail"), run.output
    (first, *_), lines = run.results["findings"], run.output.splitlines()
    assert "gate.error_elbow.pos" in first["explains"]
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
    ("injected", "words"),
    [
        (None, ""),
        (fault("constant", value=99.9, dims=[arm.GRIPPER]), ""),  # a stuck gripper is the gate's to find
        (fault("relative", dims=arm.JOINTS), "nearer zero than the joint positions"),
        (fault("scaled", times=np.pi / 180), "not in the data's units"),
        (fault("normalised"), "not in the data's units"),
        (fault("scaled", times=0.01, dims=[arm.GRIPPER]), "gripper.pos are not in the data's units"),
        (fault("offset", by=30, dims=[arm.PARKED]), "drives parked.pos"),
    ],
)
def test_preflight_catches_actions_in_other_units(arm_study, injected, words):
    study = arm_study([], fault=injected)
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
    run = on_the_arm.run("-m", "lighting or scene or open_loop", side=0, fault=fault("offset", by=99, at=[9]))
    assert (run.status, run.verdicts["scene.other_top"], run.verdicts["lighting.dim_lights"]) == (0, "pass", "fail")
    assert {run.verdicts[case] for case in ("scene.other_side", "open_loop.mean_action")} == {"skipped"}


def test_a_rule_for_a_dimension_that_the_robot_lacks_is_refused(on_the_arm):
    (on_the_arm.folder / "preregistration.toml").write_text("claims.gate.error_knee.margin = 0.5")
    assert on_the_arm.run().is_one_message("has no claims.gate.error_knee", "error_elbow.pos")


def test_inspect_shows_what_was_understood_and_why(arm_dataset, recorded, capsys):
    assert main(["inspect", str(arm_dataset), "--prediction-cache", str(recorded[0].folder / "cache")]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    for words in ("30 steps a second", "Camera side (8x6)", "parked.pos position idle", "Not used observation.effort"):
        assert words in shown


def test_a_robot_with_no_camera_has_a_study_too(on_the_arm):
    (on_the_arm.folder / "preregistration.toml").write_text("robot.cameras = []")
    run = on_the_arm.run(fault=fault(with_blank_images), top=0, side=0)
    assert (run.status, run.verdicts["scene"], run.verdicts["open_loop.mean_action"]) == (0, "skipped", "pass"), (
        run.output
    )


def test_closed_loop_runs_a_plain_environment_within_its_action_space(on_the_arm):
    run = on_the_arm.run("-m", "closed_loop", "--environment", "arm:Environment", fault=fault(needs_the_task))
    assert (run.status, run.figures["closed_loop.success.trained"]) == (0, 1), run.output
    assert [run.verdicts[case] for case in ("closed_loop_view.unseen", "closed_loop_task.named")] == ["skipped"] * 2
    assert not all(map(arm.Environment.action_space.contains, arm.recorded(1)[:20]))  # so they were clipped


def test_properties_draw_this_robots_inputs(study_on_the_arm):
    robot = study_on_the_arm().sample.robot
    assert properties.implausible_actions(arm.Policy(), 3, 20, robot) == []
    (found,) = properties.implausible_actions(arm.Policy(fault=fault(wild_in_the_dark)), 3, 50, robot)
    assert "Example(top='black').actions(policy, study.sample.robot)" in found
