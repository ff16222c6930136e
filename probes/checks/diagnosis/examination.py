"""The order in which causes are looked for. A gross one mimics subtler ones, so it comes first, and is worse."""

import numpy as np

from probes.analysis.blocks import Columns
from probes.analysis.measures import columns_of
from probes.analysis.study import Study
from probes.checks.diagnosis import inputs, noise, sizes, stillness, timing, wiring
from probes.checks.diagnosis.evidence import LEAST_EPISODES, Evidence
from probes.predictions.chunks import Chunks, Floor
from probes.record import Finding, PolicyRecord

_MOST_STATES = 1000  # whose chunks are read

_WHOLE = (wiring.other_units, stillness.barely_moves)
_GROSS = (wiring.exchanged, stillness.dead, wiring.reversed_signs, stillness.frozen, timing.backwards)
_SUBTLE = (
    sizes.stretched,
    noise.jitter,
    wiring.unrelated,
    noise.flicker,
    sizes.offset,
    timing.mistimed,
    sizes.scaled,
    stillness.does_not_start,
    noise.more_noise,
    wiring.driven_while_idle,
)


def examine(study: Study, baseline: PolicyRecord | None = None) -> list[Finding]:
    """What the predictions show, worst first. With a baseline, only what the baseline does not have."""
    sets, own = study.predictions.sets, study.predictions.horizon
    steps = (baseline and baseline.horizon) or own
    if study.problem or not sets or own < steps or len(study.sample.episodes) < LEAST_EPISODES:
        return []
    predicted = sets.get("unchanged") or sets["glance"]
    at = predicted.states[
        np.linspace(0, len(predicted.states) - 1, min(len(predicted.states), _MOST_STATES), dtype=int)
    ]
    chunks = Chunks(at, predicted.at(at)[:, :, :steps])
    if "unchanged" not in sets:
        columns = columns_of(study.sample, {"unchanged": chunks}, steps)
    else:
        columns = study.columns if steps == own else study.columns_over(steps)
    before = _comparable(baseline, study.predictions.floor) if baseline else None
    return findings_in(
        Evidence(study.predictor.source.name, study.sample, chunks, columns, before, study.predictions.floor)
    )


def _comparable(baseline: PolicyRecord, floor: Floor) -> Columns:
    """A floor of sampling says nothing of one of replanning."""
    is_alike = (baseline.floor or Floor.SAMPLING) is floor
    return {name: values for name, values in baseline.columns().items() if is_alike or not name.startswith("floor")}


@np.errstate(all="ignore")  # a statistic that is not finite is never clear
def findings_in(seen: Evidence) -> list[Finding]:
    """A policy that has lost an input goes wrong in many small ways, which are not listed."""
    whole = [finding for look in _WHOLE for finding in look(seen)]
    lost = list(inputs.lost(seen)) if seen.open(seen.robot.joints or seen.robot.moving) else []
    found = [*whole, *lost, *(finding for look in _GROSS for finding in look(seen))]
    if not lost:
        found += sizes.as_statistics(seen, [finding for look in _SUBTLE for finding in look(seen)])
    named = {finding.cause for finding in found}
    return found + [finding for finding in inputs.little_used(seen) if finding.cause not in named]
