"""A camera, the state or the instruction that the policy does not use, as `Reliance` defines it."""

from collections.abc import Iterator, Sequence

import numpy as np

from probes.analysis.estimates import Estimate
from probes.analysis.reliance import LOST, NEGLIGIBLE, Input, Reliance, has_effect, inputs_of, reliance_of
from probes.checks.diagnosis.evidence import Earlier, Evidence, Symptom
from probes.checks.diagnosis.limits import LIMITS


def lost_cameras(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    """The cameras that the baseline uses and this policy does not. Without one, those that have no effect at all."""
    if evidence.baseline is not None:
        yield from _lost(evidence, _cameras(evidence))
        return
    shares = {}
    for camera, ratio in _ignored(evidence, _cameras(evidence)).items():
        if ratio.below(LIMITS.no_effect):
            shares[camera] = ratio
    yield from _symptom(shares, "its floor")


def lost_state(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    """Many good policies take no state, so only a baseline can show that it is missed."""
    return _lost(evidence, _named(evidence, "state"))


def lost_instruction(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    return _lost(evidence, _named(evidence, "prompt"))


def ignored_cameras(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    if evidence.baseline is None and not earlier.of("camera_ignored"):
        yield from _symptom(_ignored(evidence, _cameras(evidence)), "its floor")


def ignored_instruction(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    if evidence.baseline is None:
        yield from _symptom(_ignored(evidence, _named(evidence, "prompt")), "its floor")


def _cameras(evidence: Evidence) -> list[Input]:
    return [each for each in inputs_of(evidence.robot) if each.is_camera]


def _named(evidence: Evidence, name: str) -> list[Input]:
    return [each for each in inputs_of(evidence.robot) if each.name == name]


def _ignored(evidence: Evidence, inputs: Sequence[Input]) -> dict[Input, Estimate]:
    """The inputs that the policy ignores, each with its effect over the floor."""
    ignored = {}
    for each in inputs:
        ratio = evidence.of_means(np.divide, evidence.measure(f"{each.condition}.effect"), evidence.measure("floor"))
        if reliance_of(ratio) is Reliance.IGNORED:
            ignored[each] = ratio
    return ignored


def _lost(evidence: Evidence, inputs: Sequence[Input]) -> Iterator[Symptom]:
    """The inputs that have clearly lost most of the effect that they have in the baseline."""
    baseline_floor = evidence.baseline_measure("floor")
    # A policy that moves less has a lower floor, and smaller effects too.
    shrinkage = np.fmin(1, evidence.of_means(np.divide, evidence.measure("floor"), baseline_floor).value)
    shares = {}
    for each in inputs:
        effect = evidence.measure(f"{each.condition}.effect")
        baseline_effect = evidence.baseline_measure(f"{each.condition}.effect")
        baseline_ratio = evidence.of_means(np.divide, baseline_effect, baseline_floor).value
        had_effect = np.isnan(baseline_ratio) or has_effect(baseline_ratio, floor=1)  # NaN where it has no floor
        share = evidence.of_means(np.divide, effect, baseline_effect)
        if had_effect and share.below(LOST * shrinkage):
            shares[each] = share
    return _symptom(shares, f"in {evidence.baseline_name}")


def _symptom(shares: dict[Input, Estimate], yardstick: str) -> Iterator[Symptom]:
    """One symptom for all of these inputs, if there are any. Each has its effect as a share of the yardstick."""
    if not shares:
        return
    names = [each.name for each in shares]
    values = [share.value for share in shares.values()]
    verb = "ignores" if max(values) < NEGLIGIBLE else "makes less use of"
    if len(names) == 1:
        subject = f"{next(iter(shares)).label}: changing it"
    else:
        subject = f"{len(names)} cameras ({', '.join(names)}): changing one"
    what = f"The policy {verb} {subject} moves the actions {max(values):.0%} as far as {yardstick}."
    yield Symptom(what, inputs=names, rank=min(values), is_beyond_weakness=max(values) < LIMITS.no_effect)
