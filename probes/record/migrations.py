"""What earlier releases did not store, worked out from what they did."""

from typing import TYPE_CHECKING, Any

from probes.analysis.jackknife import episodes_to_decide
from probes.analysis.measures import Expressed, Key
from probes.analysis.reliance import Reliance
from probes.record.decision import BROKEN, FAILS, UNDECIDED, Decision, Reason
from probes.record.figures import Compared, Figure
from probes.robots import presets
from probes.robots.assembly import with_ranges

if TYPE_CHECKING:
    from probes.record.schema import Outcome, Results


def corrected(stored: dict[str, Any]) -> dict[str, Any]:
    """A run before it is read. A sheet without reliances said `ignored` of an undecided camera too."""
    lines = stored.get("tolerances")
    if not isinstance(lines, list):
        return stored
    corrected_lines = []
    for line in lines:
        if isinstance(line, dict) and line.get("ignored") and "reliance" not in line:
            line = line | {"reliance": Reliance.UNDECIDED}
        corrected_lines.append(line)
    return stored | {"tolerances": corrected_lines}


def complete(results: "Results") -> None:
    """Fill in, in place, each field that the file lacks."""
    if "robot" not in results.model_fields_set:  # the first release had one robot, and its ranges in the registration
        results.robot = with_ranges(presets.named("droid").robot, results.registration.content.get("actions", {}))
    if "decision" not in results.model_fields_set:
        results.decision = Decision(reason=_reason(results))
        for test in results.tests:
            _complete_test(test, results)
        for spread in results.spreads or ():
            spread.in_points = _is_in_points(spread.measure)


def _complete_test(test: "Outcome", results: "Results") -> None:
    """These sentences are those of files that will not change."""
    test.precondition = test.detail.startswith("A precondition is broken.")
    if test.verdict == "skipped" and "recorded without this rule" in test.detail:
        test.lacks = "baseline"
    group, _, name = test.case.partition(".")
    claim = results.registration.content.get("claims", {}).get(group, {}).get(name, {})
    test.measure, test.condition = claim.get("measure"), claim.get("condition")
    if test.verdict == "skipped" and test.condition and test.detail.startswith("no "):
        test.lacks = "data"
    figure = results.figure(test.figures[0], test.policy) if test.figures else None
    if "gate" in test.markers and figure and "margin" in test.thresholds:
        test.compared = _compared(figure, test)


def _compared(figure: Figure, test: "Outcome") -> Compared:
    measure = figure.name.removeprefix("gate.")
    compared = Compared(measure=measure, in_points=_is_in_points(measure))
    if test.verdict == "unclassified" and not (figure.value is None or figure.low is None or figure.high is None):
        margin = test.thresholds["margin"]
        compared.episodes_to_decide = episodes_to_decide(figure.value, figure.low, figure.high, figure.episodes, margin)
    return compared


def _is_in_points(measure: str) -> bool:
    key = Key.parse(measure)
    return key is not None and key.measure.expressed is Expressed.POINTS


def _reason(results: "Results") -> Reason:
    """The one that gives the stored exit status."""
    blocking = {test.verdict for test in results.tests if test.blocks}
    if results.exit_status == BROKEN:
        return Reason.TEST_RAISED
    if results.ranking:
        return Reason.NONE_SOUND if results.exit_status == FAILS else Reason.RANKED
    if results.exit_status == FAILS:
        if any(policy.problem for policy in results.policies):
            return Reason.PRECONDITION
        return Reason.TEST_FAILED if "fail" in blocking else Reason.OTHER_TEST_FAILED
    if results.exit_status == UNDECIDED:
        if blocking:
            return Reason.TEST_UNDECIDED
        if results.baseline:
            return Reason.NO_RULE_DECIDED
        return Reason.NO_TOLERANCE_DECIDED if results.tolerances else Reason.ALL_SKIPPED
    if "--record" in results.arguments:
        return Reason.RECORDED
    return Reason.GATE_PASSED if results.baseline else Reason.NOTHING_BLOCKS
