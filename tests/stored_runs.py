"""Small stored runs, written out, and what each output shows of them."""

import base64
import io
import re
from datetime import UTC, datetime
from html import unescape
from pathlib import Path

from PIL import Image

from probes import record
from probes.gate.decision import Mode, decide_run
from probes.record import Compared, Decision, Examples, Figure, Outcome, Reason, Results
from probes.record.schema import BySteps, Motion
from probes.report.as_html import as_html
from probes.report.as_markdown import as_markdown
from probes.report.files import closing_lines, document_of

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


def page(results, examples=None):
    return as_html(document_of(results, examples or Examples()))


def summary(results):
    return as_markdown(document_of(results, Examples()), "report.html")


def terminal(results):
    return closing_lines(results, Path("out"), 100, colour=False)


def sections(results, examples=None):
    """The text of each of the page's, in order."""
    found = re.findall(r'<(?:header|section id="(\w+)")>(.*?)</(?:header|section)>', page(results, examples), re.DOTALL)
    return {name or "header": " ".join(unescape(re.sub("<[^>]*>", " ", body)).split()) for name, body in found}


def in_the_terminal(results):
    return " ".join(terminal(results).split())


def in_markdown(results):
    return re.sub("[`*]", "", summary(results))


def on_the_page(results):
    return " ".join(sections(results).values())


OUTPUTS = [in_the_terminal, in_markdown, on_the_page]


def parts_of(thing, kind):
    """Every part of a document that is of this type, in order."""
    if isinstance(thing, kind):
        return [thing]
    children = thing if isinstance(thing, list | tuple) else getattr(thing, "__dict__", {}).values()
    return [part for child in children for part in parts_of(child, kind)]


def section(results, name, examples=None):
    return next(each for each in document_of(results, examples or Examples()).sections if each.name == name)


def decided(results, reason=None, **mode):
    """With this reason, or with the decision that its tests come to."""
    if reason:
        results.decision = Decision(reason=reason)
    else:
        mode = Mode(gated=bool(results.baseline), **mode)
        results.decision = decide_run(results.tests, mode, results.policies, results.tolerances)
    results.exit_status = results.decision.exit_status
    return results


def figure(name, value, low=None, high=None, policy="mine", **fields):
    fields = {"states": 200, "episodes": 40} | fields
    return Figure(name=name, policy=policy, value=value, low=low, high=high, **fields)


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


def add_rule(results, key, verdict, value, margin=0.2, measure=None, **compared):
    """A rule of the gate for the first policy, whose interval reaches 0.1 either way."""
    policy, measure = results.policies[0].name, measure or key
    compared = {"in_points": False, "explanation": f"Why {measure} moved.", "worst": ["7", "3"]} | compared
    fields = {"figures": [f"gate.{measure}"], "thresholds": {"margin": margin}, "detail": "For pytest."}
    fields["compared"] = Compared(measure=measure, **compared)
    results.tests.append(outcome(f"gate.{key}", verdict, policy, blocks=verdict != "pass", **fields))
    episodes = results.data.counts["data.episodes"]
    results.figures.append(figure(f"gate.{measure}", value, value - 0.1, value + 0.1, policy, episodes=episodes))


def gated(results, verdict):
    policy = results.policies[0].name
    changed = record.ChangedVerdict(policy=policy, case="h1.camera_swap", before="pass", after="unclassified")
    results.baseline = record.BaselineRecord(path="old", policy="older", changed=[changed])
    add_rule(results, "gripper.closes", "pass", 0.5, -0.25, in_points=True)
    add_rule(results, "error", verdict, 0.5)
    return decided(results)


def with_rules(results, failed=0, undecided=0, passed=0):
    """A gate on 8 episodes, with a margin of 0.2."""
    results.baseline = record.BaselineRecord(path="old", policy="older", changed=[])
    results.data.counts["data.episodes"] = 8
    for verdict, count, value in (("fail", failed, 0.9), ("unclassified", undecided, 0.15), ("pass", passed, 0)):
        for index in range(count):
            add_rule(results, f"{verdict}{index}", verdict, value, episodes_to_decide=20)
    return decided(results)


def with_motion(results):
    """Joint 2 lurches by half its scale. Joint 1 has larger numbers, but so have its demonstrations."""
    policy, names = results.policies[0], [dimension.name for dimension in results.robot.dimensions]
    for measure, times in (("lurch", 1), ("jump", 0.5), ("largest_step", 0.1)):
        for name, mean, recorded in ((names[0], 0.9, 0.85), (names[1], 0.5, 0.02)):
            numbers = {"mean": times * mean, "largest": 1.5, "recorded_mean": times * recorded, "recorded_largest": 1}
            policy.motion.append(Motion(measure=measure, dimension=name, **numbers))
    policy.run_steps = 8
    policy.by_steps = [BySteps(steps=n, error=n / 50, jump=n / 20, recorded_jump=0.03) for n in (1, 4, 8, 15)]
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
    return decided(results, Reason.RANKED)


def with_tolerances(results, camera="top", needed=None):
    policy, name = results.policies[0].name, f"{camera}.shift"
    tried = [
        record.Dosed(dose=dose, ratio=figure("ratio", 40 * dose, 35 * dose, 45 * dose, policy)) for dose in (0.02, 0.04)
    ]
    shared = {"policy": policy, "unit": "%"}
    results.tolerances = [
        record.ToleranceRecord(name=name, within=0.02, beyond=0.04, needed=needed, tried=tried, **shared),
        record.ToleranceRecord(name="side.shift", within=None, beyond=None, reliance="ignored", **shared),
    ]
    verdict, fields = "fail" if needed else "pass", {"figures": [f"tolerance.{name}"], "blocks": bool(needed)}
    results.tests = [outcome("tolerance.shift", verdict, policy, **fields)]
    return decided(results)
