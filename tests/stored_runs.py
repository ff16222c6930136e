"""Small stored runs, written out, for the tests of the reports."""

import base64
import io
from datetime import UTC, datetime

from PIL import Image

from probes import record
from probes.record import Examples, Figure, Outcome, Results

FIGURES = {
    "camera_swap.ratio": (0.15, 0.12, 0.16),
    "camera_swap.ratio.early": (0.11, 0.1, 0.2),
    "camera_swap.ratio.middle": (0.13, 0.1, 0.2),
    "camera_swap.ratio.late": (0.19, 0.1, 0.2),
    "camera_swap.above_floor": (0.25, 0.1, 0.4),
    "error": (0.2, 0.1, 0.3),
    "error.steps_1": (0.1, 0.05, 0.2),
    "error.steps_8": (0.15, 0.1, 0.2),
    "error.success": (0.1, 0.05, 0.2),
    "error.failure": (0.4, 0.3, 0.5),
    "baseline.zero_velocity": (0.3, 0.2, 0.4),
}


def figure(name, value, low=None, high=None, policy="mine"):
    return Figure(name=name, policy=policy, value=value, low=low, high=high, states=200, episodes=40)


def outcome(case, verdict, policy="mine", **fields):
    defaults = {"title": f"Title of {case}", "claim": f"Claim of {case}.", "blocks": False, "reason": ""}
    markers = [case.partition(".")[0]]
    return Outcome(id=case, policy=policy, markers=markers, case=case, verdict=verdict, **defaults | fields)


def stored_run(policy="mine", lab="TRI", instruction="Pick up the cup"):
    labs = [lab, lab, "RAIL", "RAIL"]
    about = {"phase": "early", "instruction": instruction, "digest": "", "brightness": (0, 0)}
    states = [
        record.StateRecord(episode=f"{at}/1", step=i, lab=at, success=i < 2, **about) for i, at in enumerate(labs)
    ]
    counts = {"episodes": 2, "annotated": 2, "failed": 1, "states": 4, "annotated_states": 4}
    figures = FIGURES | {f"camera_swap.ratio.lab.{at}": (0.2, 0.1, 0.3) for at in labs}
    measures = {
        "floor": [0.1, 0.2, 0.3, 0.4],
        "error": [0.2, 0.1, 0.5, 0.6],
        "camera_swap.effect": [0.0, 0.01, 0.9, None],
        "camera_swap.error_change": [-0.5, 0.0, 0.25, None],
    }
    h1 = {"rule": "passes if it overlaps", "origin": "From a study.", "thresholds": {"band": [0.8, 1.25]}}
    return Results(
        created=datetime(2026, 12, 1, tzinfo=UTC),
        exit_status=0,
        arguments=["--policy", policy, "-m", "h1 or sanity"],
        versions={"numpy": "2.0"},
        registration=record.RegistrationRecord(path=None, sha256="ab" * 32, changed=None, content={}),
        baseline=None,
        tests=[
            outcome("h1.camera_swap", "unclassified", policy, figures=["camera_swap.ratio"], **h1),
            outcome("sanity.finite", "pass", policy),
        ],
        figures=[figure(name, *values, policy) for name, values in figures.items()],
        policies=[
            record.PolicyRecord(
                name=policy, kind="own", spec=policy, config=None, released=False, horizon=15, measures=measures
            )
        ],
        data=record.DataRecord(
            address="some/data",
            format="RLDS",
            name="some",
            total=2,
            is_droid_100=False,
            counts={f"data.{name}": count for name, count in counts.items()},
            labs={lab: 1, "RAIL": 1},
            notes=[f"One lab, {lab}, has half."],
            states=states,
        ),
    )


def stored_examples(policy="mine", instruction="Pick up the cup", steps=15):
    image = io.BytesIO()
    Image.new("RGB", (32, 18), "teal").save(image, "JPEG")
    frames = dict.fromkeys(("exterior", "wrist"), base64.b64encode(image.getvalue()).decode())
    chunk = [[0.0] * 8] * steps
    before, after = (record.Shown(**frames, prompt=text, actions=[chunk] * 2) for text in (instruction, "Wipe it"))
    shared = {"policy": policy, "episode": "TRI/1", "step": 3, "effect": 0.9, "floor": 0, "recorded": chunk[:4]}
    return Examples(
        examples=[
            record.Example(condition=condition, changes=[changed], before=before, after=after, **shared)
            for condition, changed in (("camera_swap", "exterior"), ("wrong_instruction", "prompt"))
        ]
    )


def gated(results, verdict):
    policy = results.policies[0].name
    changed = record.ChangedVerdict(policy=policy, case="h1.camera_swap", before="pass", after="unclassified")
    results.baseline = record.BaselineRecord(path="old", policy="older", changed=[changed])
    for measure, margin, its_verdict in (("gripper.closes", -0.25, "pass"), ("error", 0.2, verdict)):
        fields = {"figures": [f"gate.{measure}"], "thresholds": {"margin": margin}, "detail": f"Why {measure} moved."}
        results.tests.append(outcome(f"gate.{measure}", its_verdict, policy, blocks=its_verdict != "pass", **fields))
        results.figures.append(figure(f"gate.{measure}", 0.5, 0.4, 0.6, policy))
    results.exit_status = int(verdict != "pass")
    return results


def with_rules(results, failed=0, undecided=0, passed=0):
    """A gate on 8 episodes, with a margin of 0.2."""
    results.baseline = record.BaselineRecord(path="old", policy="older", changed=[])
    results.data.counts["data.episodes"] = 8
    for verdict, count, value in (("fail", failed, 0.9), ("unclassified", undecided, 0.1), ("pass", passed, 0)):
        for name in (f"gate.{verdict}{i}" for i in range(count)):
            fields = {"figures": [name], "thresholds": {"margin": 0.2}, "detail": "It rose."}
            results.tests.append(outcome(name, verdict, blocks=verdict != "pass", **fields))
            results.figures.append(figure(name, value, value - 0.12, value + 0.12))
    results.exit_status = 1 if failed else 10 if undecided else 0
    return results


def finding(policy="mine", what="The elbow moves the wrong way.", **fields):
    return record.Finding(policy=policy, cause="reversed", what=what, check="Check its sign.", **fields)


def stored_traces(policy="mine", instruction="Pick up the cup"):
    """The recording stands at 0, and one chunk closes the gripper half way through."""
    frames = stored_examples().examples[0].before.images
    actions = [[[0.0] * 7 + [1.0]] * 15] * 2
    chunk = record.PredictedChunk(step=50, error=0.7, prompt=instruction, actions=actions, frames=frames)
    episode = record.EpisodeTrace(
        episode="TRI/1", steps=100, error=0.5, stride=1, recorded=[[0.0] * 8] * 100, chunks=[chunk]
    )
    return record.Traces(policy=policy, standing_still=[0.3] * 8, episodes=[episode])


def swept(best, blocked):
    results = stored_run(best)
    results.policies += stored_run(blocked).policies
    results.ranking = [
        record.Ranked(policy=best, rank=1, error=0.2),
        record.Ranked(policy=blocked, rank=2, error=0.4, blocked=True, why="It fails the gate's error."),
    ]
    return results


def with_tolerances(results, camera="top", needed=None):
    policy, name = results.policies[0].name, f"{camera}.shift"
    tried = [
        record.Dosed(dose=dose, ratio=figure("ratio", 40 * dose, 35 * dose, 45 * dose, policy)) for dose in (0.02, 0.04)
    ]
    shared = {"policy": policy, "unit": "%"}
    results.tolerances = [
        record.ToleranceRecord(name=name, within=0.02, beyond=0.04, needed=needed, tried=tried, **shared),
        record.ToleranceRecord(name="side.shift", within=None, beyond=None, ignored=True, **shared),
    ]
    verdict, fields = "fail" if needed else "pass", {"figures": [f"tolerance.{name}"], "blocks": bool(needed)}
    results.tests, results.exit_status = [outcome("tolerance.shift", verdict, policy, **fields)], int(bool(needed))
    return results
