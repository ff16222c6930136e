"""The reports, from stored runs that are written out here."""

import base64
import io
import re
import shlex
import subprocess
import sys
from datetime import UTC, datetime
from html import unescape

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from PIL import Image

from probes import record
from probes.record import Examples, Figure, Outcome, Results
from probes.report import intervals, write_reports
from probes.report.axes import Axis
from probes.report.page import page
from probes.report.states import states_table
from probes.report.summary import summary
from probes.text import printable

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
EVERY_SECTION = "claims ratios checks effects phases labs baselines error outcomes states data limits again"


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


def sections(results, examples=None):
    """The text of each, in order."""
    html = page(results, examples or Examples())
    found = re.findall(r'<(?:header|section id="(\w+)")>(.*?)</(?:header|section)>', html, re.DOTALL)
    return {name or "header": " ".join(unescape(re.sub("<[^>]*>", " ", body)).split()) for name, body in found}


def test_three_files_are_written(tmp_path):
    write_reports(stored_run(), stored_examples(), tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"report.html", "summary.md", "states.csv"}


def test_the_report_opens_with_each_claim_in_full():
    found = sections(stored_run(), stored_examples())
    assert list(found) == ["header", *EVERY_SECTION.split()]
    for part in ("Claim of h1", "unclassified", "0.15 [0.12, 0.16]", "passes if it overlaps", "From a study."):
        assert part in found["claims"]
    assert "Pick up the cup Changed: prompt Wipe it" in found["states"]


def test_the_command_can_be_pasted_into_a_shell():
    results = stored_run(policy="it's mine")
    command = unescape(re.search("<pre>(.*)</pre>", page(results, Examples()))[1])
    assert shlex.split(command) == ["probes", "run", *results.arguments]


def test_a_ratio_gets_a_line_for_each_rule_that_rests_on_it():
    results = stored_run()
    results.tests.append(outcome("view.swap", "pass", figures=["camera_swap.ratio"], thresholds={"pass_below": 2}))
    chart = intervals.ratios(results)
    assert [line.passing for line in chart.lines] == [(0.8, 1.25), (-float("inf"), 2)]
    assert chart.axis.low < 0.12 < chart.reference == 1 < 2 < chart.axis.high


def test_an_axis_places_values_and_keeps_strays_on_its_ends():
    assert [Axis(0.1, 10, log=True).at(value) for value in (0, 0.1, 1, 10, 99)] == [0, 0, 50, 100, 100]
    assert Axis(-0.5, 0.5, percent=True).ticks[1:4] == [(30, "-20%"), (50, "0"), (70, "+20%")]


@pytest.mark.parametrize("report", [summary, lambda results: sections(results)["header"]], ids=["summary", "page"])
def test_what_undermines_a_result_is_said_first(report):
    results = stored_run()
    results.policies[0].kind, results.policies[0].problem = "demo", "It ignores its noise."
    results.registration.changed = ["study.seed"]
    opening = report(results).partition("| Claim")[0]
    for part in ("the simulated demo", "It ignores its noise.", "CHANGED since it was locked: study.seed"):
        assert part in opening


@pytest.mark.parametrize(("verdict", "first"), [("fail", "gate"), ("unclassified", "gate"), ("pass", "claims")])
def test_the_gate_comes_first_when_it_blocks(verdict, first):
    results = gated(stored_run(), verdict)
    found = sections(results)
    assert list(found)[1] == first
    for part in ("+50% [+40, +60]", "+50 points", "Why error moved.", "pass → ? unclassified Title of h1"):
        assert part in found["gate"]
    assert (found["gate"].index("Why error") < found["gate"].index("Why gripper")) == (first == "gate")
    assert ("Why error moved." in summary(results)) == (first == "gate")
    assert "pass → **unclassified**" in summary(results)


def test_policies_are_side_by_side():
    results, other = stored_run(), stored_run("yours")
    other.tests[0].verdict, other.tests[0].blocks = "fail", True
    del other.policies[0].measures["error"]
    for field in ("tests", "figures", "policies"):
        getattr(results, field).extend(getattr(other, field))
    assert re.search(r"Claim of h1\S+ mine \? unclassified .* yours ✗ fail", sections(results)["claims"])
    assert "| ? unclassified 0.15 [0.12, 0.16] | ✗ **fail** (blocks) 0.15 [0.12, 0.16] |" in summary(results)
    table = pd.read_csv(io.StringIO(states_table(results)))
    assert table.groupby("policy")["error"].count().to_dict() == {"mine": 4, "yours": 0}


def test_skipped_tests_are_grouped_by_reason():
    results = stored_run()
    results.tests = [outcome(f"{group}.{i}", "skipped", detail="no wrist") for group in ("h2", "sanity") for i in "abc"]
    results.exit_status = 10
    found = sections(results)
    assert found["claims"].count("no wrist") == found["checks"].count("no wrist") == 1
    assert "every test was skipped" in found["header"]
    assert "3 tests, because no wrist" in summary(results)


@pytest.mark.parametrize(("released", "is_droid_100"), [(True, False), (False, True)])
def test_published_figures_need_the_released_checkpoint_on_droid_100(released, is_droid_100):
    results = stored_run()
    results.policies[0].released, results.data.is_droid_100 = released, is_droid_100
    assert "published" not in sections(results)


def test_published_figures_are_beside_ours():
    results = stored_run()
    results.policies[0].released = results.data.is_droid_100 = True
    table = sections(results)["published"]
    for part in ("The 2026 study", "0.185 [0.156, 0.217] 0.2 [0.1, 0.3]", "0.10 to 0.18 0.11 to 0.19", "not measured"):
        assert part in table


def _only_closed_loop(results):
    results.data, results.policies[0].measures, results.policies[0].horizon = None, {}, None
    results.tests = [outcome("closed_loop.task", "pass", figures=["closed_loop.named_task"])]
    results.figures = [figure("closed_loop.named_task", 0.9, 0.8, 1)]


def _nothing_measured(results):
    results.figures, results.policies[0].measures = [], {}


def _deterministic(results):
    results.figures = [figure for figure in results.figures if ".ratio" not in figure.name]
    results.policies[0].measures["floor"] = [0.0] * 4


def _no_labs_or_failures(results):
    results.data.labs = {}
    results.figures = [figure for figure in results.figures if figure.name != "error.failure"]


def _nothing_finite(results):
    results.figures = [figure(found.name, None) for found in results.figures]
    results.policies[0].measures = {name: [None] * 4 for name in results.policies[0].measures}


def _all_zero(results):
    results.figures = [figure(found.name, 0, 0, 0) for found in results.figures]
    results.policies[0].measures = {name: [0.0] * 4 for name in results.policies[0].measures}


@pytest.mark.parametrize(
    ("remove", "absent"),
    [
        (_only_closed_loop, "ratios checks effects phases labs baselines error outcomes data"),
        (_nothing_measured, "ratios effects phases labs baselines error outcomes"),
        (_deterministic, "ratios phases labs error"),
        (_no_labs_or_failures, "labs outcomes"),
        (_nothing_finite, "effects error"),
        (_all_zero, "error"),
    ],
)
def test_an_absent_part_leaves_no_empty_section(remove, absent):
    results = stored_run()
    remove(results)
    found = sections(results)
    assert set(EVERY_SECTION.split()) - found.keys() == {"states", *absent.split()}
    assert not re.search(r"\b(None|nan|inf)\b", " ".join([*found.values(), summary(results), states_table(results)]))


@pytest.mark.parametrize(("horizon", "shown"), [(15, [1, 8, 15]), (10, [1, 8, 10]), (8, [1, 8]), (4, [1, 4]), (1, [1])])
def test_errors_are_shown_over_the_steps_that_the_policy_has(horizon, shown):
    results = stored_run()
    results.policies[0].horizon = horizon
    text = sections(results, stored_examples(steps=horizon))["baselines"]
    assert list(map(int, re.findall(r"Over (\d+) step", text))) == shown


@pytest.mark.parametrize(
    "text",
    [
        "a | b",
        r"a \| b \\",
        "`a`` b",
        "<img src=x> <!-- &amp;",
        "[a](b) ![a](b) *a* _a_ ~~a~~ $a$",
        "@someone #12 GH-12 :smile: me@example.invalid www.example.invalid https://example.invalid",
        "a\n\n# b\r\x1b[31m\u202e",
    ],
)
def test_users_text_stays_text_in_markdown(text):
    def parsed(text):
        results = gated(stored_run(policy=text), "fail")
        results.data.address = results.policies[0].problem = results.baseline.policy = text
        results.tests[0].title, results.tests[-1].detail, results.registration.changed = text, f"Why {text}", [text]
        tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(summary(results))
        return [part for token in tokens for part in token.children or [token] if part.content or part.type != "text"]

    def markup(tokens):
        return [token.type for token in tokens if token.type not in ("text", "code_inline")]

    tokens = parsed(text)
    assert markup(tokens) == markup(parsed("plain"))
    assert not re.search("@|#|:smile|www|https|GH-", "".join(t.content for t in tokens if t.type == "text"))
    shown, expected = ("".join(token.content for token in found) for found in (tokens, parsed("plain")))
    assert shown == expected.replace("plain", printable(text))


def test_the_summary_is_bounded_and_keeps_its_ending():
    results = stored_run()
    long = {"title": "é" * 9000, "detail": "`" * 9000, "blocks": True}
    results.tests = [outcome(f"h1.{i}", "fail", **long) for i in range(100)]
    text = summary(results)
    assert len(text.encode()) < 32_000
    for part in ("and 90 more", "The rest is in", "abababababab", "do not show task success"):
        assert part in text


def test_pandas_reads_the_states():
    table = pd.read_csv(io.StringIO(states_table(stored_run(instruction='Say "a, b"\nnow'))))
    assert list(table.columns[:8]) == ["policy", "episode", "step", "phase", "lab", "success", "instruction", "floor"]
    assert table["camera_swap.error_change"].fillna(9).tolist() == [-0.5, 0, 0.25, 9]
    assert table["success"].tolist() == [True, True, False, False]
    assert set(table["instruction"]) == {r'Say "a, b"\nnow'}


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1", "@SUM(A1)", " =1"])
def test_a_formula_stays_text(formula):
    first = pd.read_csv(io.StringIO(states_table(stored_run(formula, formula, formula)))).iloc[0]
    assert first[["policy", "lab", "instruction", "episode"]].tolist() == [f"'{formula}"] * 3 + [f"'{formula}/1"]


def test_without_data_the_table_is_its_header():
    results = stored_run()
    _only_closed_loop(results)
    assert states_table(results) == "policy,episode,step,phase,lab,success,instruction\n"


def test_reports_import_no_model_and_no_pytest():
    code = "import sys, probes.report; print(*{'jax', 'pytest', 'probes.fixtures'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
